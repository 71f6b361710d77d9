"""The names that a user gave to a library's segments, which outlast a new build."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from craftzoo.io.documents import check_format, expecting, read_json
from craftzoo.io.files import write_json
from craftzoo.segmentation.names import given_name
from craftzoo.segmentation.table import Segment, Table
from craftzoo.skills.stored import Row

FORMAT = 1
NAMES_NAME = "names.json"


def record_rename(library: Path, rows: Iterable[Row], new: str) -> None:
    """Note that each of `rows`, which has its old name, is now named `new`."""
    had = _read_names(library)
    for file, segment in rows:
        span = file, segment.first, segment.last
        had[span] = [*sorted({*had.get(span, ()), str(segment.label)} - {new}), new]
    stored = [[*span, had[span]] for span in sorted(had)]
    write_json(library / NAMES_NAME, {"format": FORMAT, "segments": stored})


def with_earlier_names(table: Table, library: Path) -> dict[str, list[Segment]]:
    """`table`, with the names that `rename_skill` gave to the same segments of `library`.

    A segment that has got yet another name in `table` since then keeps that one.
    """
    earlier = _read_names(library)

    def renamed(file: str, segment: Segment) -> Segment:
        had = earlier.get((file, segment.first, segment.last))
        is_newer = had and given_name(segment) not in (None, *had)
        return replace(segment, label=had[-1]) if had and not is_newer else segment

    return {file: [renamed(file, segment) for segment in table[file]] for file in table}


def _read_names(library: Path) -> dict[tuple[str, int, int], list[str]]:
    """Every name that each renamed segment has had, the present one last."""
    if not (path := library / NAMES_NAME).exists():
        return {}
    with expecting(path, "a list of names", "Restore the file, or delete it."):
        check_format(stored := read_json(path), FORMAT, path)
        return {(f, int(a), int(b)): [*map(str, had)] for f, a, b, had in stored["segments"]}
