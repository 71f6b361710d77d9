"""Segment tables: rows that point into recordings (docs/formats.md)."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from unicodedata import normalize

from craftzoo.documents import check_format, expecting, parse_json, text_lines
from craftzoo.errors import InputError
from craftzoo.files import write_json_lines
from craftzoo.limits import FRAMES, check_limit

__all__ = ["Segment", "read_table"]

FORMAT = 1
TABLE_NAME = "segments.jsonl"
BOUNDARIES_NAME = "boundaries.jsonl"
_ROW = "Each line needs `file`, and either `first` and `last` or `boundaries`."
_OPTIONAL: dict[str, type | tuple[type, ...]] = {
    "reason": str,
    "surprise": (int, float),
    "events": (list, tuple),
    "label": str,
}


@dataclass(frozen=True, slots=True)
class Segment:
    """A run of frames in one recording.

    Attributes:
        first: Its first frame.
        last: Its last frame, inclusive.
        reason: Why it ends, such as `surprise`, `event`, `length`, or `end` of the recording.
        surprise: How far the loss stood above its running mean at the cut that ends it, in nats.
        events: What its actions brought about, in order, with repeats.
        label: The name of its skill, where that is known.
    """

    first: int
    last: int
    reason: str | None = None
    surprise: float | None = None
    events: tuple[str, ...] = ()
    label: str | None = None

    def __len__(self) -> int:
        return self.last - self.first + 1

    def to_json(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self.__dataclass_fields__}

    @classmethod
    def from_json(cls, row: Mapping[str, Any]) -> "Segment":
        first, last = _whole(row["first"]), _whole(row["last"])
        if not (type(first) is int and type(last) is int and 0 <= first <= last):
            raise ValueError(f"[{first!r}, {last!r}] is not a range of frames")
        for name, kind in _OPTIONAL.items():
            if row.get(name) is not None and not isinstance(row[name], kind):
                raise ValueError(f"its {name} is {row[name]!r}")
        events = tuple(map(str, row.get("events") or ()))
        return cls(first, last, row.get("reason"), row.get("surprise"), events, row.get("label"))


def _whole(number: object) -> object:
    """pandas writes the whole numbers of some columns with a point."""
    return int(number) if isinstance(number, float) and number.is_integer() else number


Table = Mapping[str, Sequence[Segment]]
"""The segments of each recording, by its name."""


def write_table(path: Path, table: Table) -> None:
    """Write a row for each segment."""
    rows = (
        {"format": FORMAT, "file": file, **segment.to_json()}
        for file, segments in table.items()
        for segment in segments
    )
    write_json_lines(path, rows)


def write_boundaries(path: Path, table: Table) -> None:
    """Write a row for each recording, in the form that the SBD authors publish."""
    rows = (
        {"file": file, "boundaries": [[segment.first, segment.last] for segment in segments]}
        for file, segments in table.items()
    )
    write_json_lines(path, rows)


def read_table(path: str | Path) -> dict[str, list[Segment]]:
    """Read a `segments.jsonl`, a `boundaries.jsonl`, or the folder that `segment` wrote them to."""
    path = Path(path).expanduser()
    path = path / TABLE_NAME if path.is_dir() else path
    if not path.exists():
        raise InputError(
            f"{path}: there is no such segment table. Make one with `craftzoo segment`."
        )
    table: dict[str, list[Segment]] = {}
    for number, line in text_lines(path):
        where = f"{path}, line {number}"
        with expecting(where, "a row of a segment table", _ROW):
            if not isinstance(row := parse_json(line), dict):
                raise ValueError("it is no JSON object")
            check_format({"format": FORMAT} | row, FORMAT, where)
            if not isinstance(row["file"], str):
                raise ValueError(f"its file is {row['file']!r}")
            if "\ufffd" in line and "\ufffd" in row["file"]:
                raise InputError(f"{where}: {row['file']!r} is not UTF-8. Save the table as UTF-8.")
            segments = [Segment.from_json(entry) for entry in _entries(row)]
            check_limit("its last frame", max((s.last for s in segments), default=0), FRAMES, where)
            table.setdefault(row["file"], []).extend(segments)
    refuse_repeats(table, path)
    return table


def refuse_repeats(table: Table, path: Path) -> None:
    for file, segments in table.items():
        if len({(segment.first, segment.last) for segment in segments}) < len(segments):
            raise InputError(f"{path}: it lists a segment of {file} twice. Remove the repeats.")


def spelt_as(table: Table, names: Iterable[str]) -> dict[str, list[Segment]]:
    """`table`, with accents spelt as in `names`. macOS makes each a character of its own."""
    known = set(names)
    unlisted = {normalize("NFC", name): name for name in known - table.keys()}
    return {
        file if file in known else unlisted.pop(normalize("NFC", file), file): list(segments)
        for file, segments in table.items()
    }


def _entries(row: Mapping[str, Any]) -> Iterator[Mapping[str, Any]]:
    if "boundaries" in row:
        yield from ({"first": first, "last": last} for first, last in row["boundaries"])
    else:
        yield row
