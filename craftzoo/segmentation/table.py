"""Segment tables: rows that point into recordings."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar
from unicodedata import normalize

from craftzoo.errors import InputError
from craftzoo.io.documents import UNREADABLE, check_format, expecting, parse_json, text_lines
from craftzoo.io.files import write_json_lines
from craftzoo.io.urls import without_secrets
from craftzoo.limits import FRAMES, check_limit
from craftzoo.recordings.episode import Episode
from craftzoo.recordings.identity import Identity

__all__ = ["Segment", "read_table"]

FORMAT = 1
TABLE_NAME = "segments.jsonl"
BOUNDARIES_NAME = "boundaries.jsonl"
CORRECTIONS_NAME = "corrections.jsonl"
TRUTH_NAME = "truth.jsonl"
SUCCESSES_NAME = "successes.jsonl"
_ROW = "Each line needs `file`, and either `first` and `last` or `boundaries`."
_OPTIONAL: dict[str, type | tuple[type, ...]] = {
    "reason": str,
    "surprise": (int, float),
    "events": (list, tuple),
    "label": str,
    "confidence": (int, float),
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
        confidence: How sure the method is of the cut that ends it, from 0 to 1.
    """

    first: int
    last: int
    reason: str | None = None
    surprise: float | None = None
    events: tuple[str, ...] = ()
    label: str | None = None
    confidence: float | None = None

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
        optional: dict[str, Any] = {name: row.get(name) for name in _OPTIONAL} | {"events": events}
        return cls(first, last, **optional)


def _whole(number: object) -> object:
    """pandas writes the whole numbers of some columns with a point."""
    return int(number) if isinstance(number, float) and number.is_integer() else number


Table = Mapping[str, Sequence[Segment]]
"""The segments of each recording, by its name."""

Identities = Mapping[str, Identity]
"""What is known of the recordings that a table was made from, by name."""

_Value = TypeVar("_Value")


def write_table(path: Path, table: Table, identities: Identities | None = None) -> None:
    """Write a row for each segment. A recording's last row ends with its identity, if known."""

    def rows() -> Iterator[dict[str, Any]]:
        for file, segments in table.items():
            identity = (identities or {}).get(file)
            for number, segment in enumerate(segments, start=1):
                row = {"format": FORMAT, "file": file, **segment.to_json()}
                if identity and number == len(segments):
                    row["recording"] = identity.to_json()
                yield row

    write_json_lines(path, rows())


def write_boundaries(path: Path, table: Table) -> None:
    """Write a row for each recording, in the form that the SBD authors publish."""
    rows = (
        {"file": file, "boundaries": [[segment.first, segment.last] for segment in segments]}
        for file, segments in table.items()
    )
    write_json_lines(path, rows)


def read_table(path: str | Path) -> dict[str, list[Segment]]:
    """Read a `segments.jsonl`, a `boundaries.jsonl`, or the folder that `segment` wrote them to.

    If the run was corrected with `craftzoo review`, this is the corrected table.
    """
    if corrections_file(path := table_file(path)):
        from craftzoo.segmentation.corrections import Corrections  # It imports this module.

        return Corrections(path.parent).table()
    return read_uncorrected(path)[0]


def corrections_file(table: Path) -> Path | None:
    """The journal of corrections that applies to the file `table`, if there is one."""
    journal, is_of_run = (
        table.parent / CORRECTIONS_NAME,
        table.name in (TABLE_NAME, BOUNDARIES_NAME),
    )
    return journal if is_of_run and journal.is_file() and table.is_file() else None


def read_identities(path: str | Path) -> dict[str, Identity]:
    """What a table tells of the recordings that it was made from.

    Without a stored identity, a segment whose reason is `end` still gives the recording's length.
    A `boundaries.jsonl` holds neither, so the `segments.jsonl` beside it is used where they agree.
    """
    table, identities = read_uncorrected(path := table_file(path))
    by_predictor = any(s.surprise is not None for segments in table.values() for s in segments)
    for file, segments in table.items():
        final = max(segments, key=lambda segment: segment.last, default=None)
        if final and final.reason == "end":
            identities.setdefault(file, Identity(final.last + 1, None if by_predictor else 0))
    if path.name == BOUNDARIES_NAME and (beside := path.with_name(TABLE_NAME)).is_file():
        with suppress(InputError):
            fuller = read_uncorrected(beside)[0]
            for file, identity in read_identities(beside).items():
                if table.get(file) == [Segment(s.first, s.last) for s in fuller[file]]:
                    identities[file] = identity
    return identities


def check_made_from(
    path: str | Path, name: str, known: Identity | None, found: Identity, location: object
) -> None:
    """Refuse the recording `name` in `location` if the table `path` knows another by that name."""
    if known is None or (difference := known.difference(found)) is None:
        return
    by_hand = ' If you shortened its last segment yourself, delete that row\'s "reason".'
    raise InputError(
        f"{path}: the table was made from another {name}. The one in "
        f"{without_secrets(str(location))} has {difference}. Give the recordings that were "
        "segmented, or segment these."
        + (by_hand if not known.is_complete and found.frames > known.frames else "")
    )


def check_events(
    path: str | Path, name: str, segments: Sequence[Segment], episode: Episode, location: object
) -> None:
    """Refuse `episode` if it lacks the events that most of the table's `segments` list.

    This is the check for a table without identities. A minority of rows may disagree, because a
    user who moves a boundary does not move the events with it.
    """
    if episode.action_space is None or episode.labelled_by:  # It has no log to compare with.
        return

    def agrees(segment: Segment) -> bool:
        frames = range(segment.first, segment.last + 3)  # An event is logged up to 2 frames late.
        logged = Counter(event for frame in frames for event in episode.events.get(frame, ()))
        return Counter(segment.events) <= logged

    listing = [segment for segment in segments if segment.events]
    wrong = [segment for segment in listing if not agrees(segment)]
    if 2 * len(wrong) > len(listing):
        raise InputError(
            f"{path}: the table was made from another {name}. The one in "
            f"{without_secrets(str(location))} has other events, such as in frames "
            f"{wrong[0].first:,} to {wrong[0].last:,}. Give the recordings that were segmented, or "
            'segment these. If you changed the rows yourself, delete their "events".'
        )


def table_file(path: str | Path) -> Path:
    """`path`, or the table in it if it is a folder."""
    path = Path(path).expanduser()
    return path / TABLE_NAME if path.is_dir() else path


def read_uncorrected(path: Path) -> tuple[dict[str, list[Segment]], dict[str, Identity]]:
    """The rows of one file, and the identities that they store."""
    if not path.exists():
        raise InputError(
            f"{path}: there is no such segment table. Make one with `craftzoo segment`."
        )
    table: dict[str, list[Segment]] = {}
    identities: dict[str, Identity] = {}
    for number, line in text_lines(path):
        where = f"{path}, line {number}"
        with expecting(where, "a row of a segment table", _ROW):
            if not isinstance(row := parse_json(line), dict):
                raise ValueError("it is no JSON object")
            check_format({"format": FORMAT} | row, FORMAT, where)
            if not isinstance(row["file"], str):
                raise ValueError(f"its file is {row['file']!r}")
            if UNREADABLE in line:
                raise InputError(f"{where}: it is not UTF-8. Save the table as UTF-8.")
            segments = [Segment.from_json(entry) for entry in _entries(row)]
            check_limit("its last frame", max((s.last for s in segments), default=0), FRAMES, where)
            table.setdefault(row["file"], []).extend(segments)
            if isinstance(known := row.get("recording"), dict) and "thumbnails" in known:
                identity = Identity.from_json(known)
                if identities.setdefault(row["file"], identity).difference(identity):
                    raise InputError(
                        f"{where}: earlier rows are of another recording named {row['file']}. "
                        "Keep the rows of one of them."
                    )
    refuse_repeats(table, path)
    return table, identities


def refuse_repeats(table: Table, path: Path) -> None:
    for file, segments in table.items():
        if len({(segment.first, segment.last) for segment in segments}) < len(segments):
            raise InputError(f"{path}: it lists a segment of {file} twice. Remove the repeats.")


def spelt_as(table: Mapping[str, _Value], names: Iterable[str]) -> dict[str, _Value]:
    """`table`, with accents spelt as in `names`. macOS makes each a character of its own."""
    known = set(names)
    unlisted = {normalize("NFC", name): name for name in known - table.keys()}
    return {
        file if file in known else unlisted.pop(normalize("NFC", file), file): value
        for file, value in table.items()
    }


def _entries(row: Mapping[str, Any]) -> Iterator[Mapping[str, Any]]:
    if "boundaries" in row:
        yield from ({"first": first, "last": last} for first, last in row["boundaries"])
    else:
        yield row
