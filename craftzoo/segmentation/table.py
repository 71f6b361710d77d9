"""Segment tables: rows that point into recordings (docs/formats.md)."""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from craftzoo.errors import InputError
from craftzoo.files import write_json_lines

__all__ = ["Segment", "read_table"]

FORMAT = 1
TABLE_NAME = "segments.jsonl"
BOUNDARIES_NAME = "boundaries.jsonl"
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
        first, last = row["first"], row["last"]
        if not (type(first) is int and type(last) is int and 0 <= first <= last):
            raise ValueError(f"[{first!r}, {last!r}] is not a range of frames")
        for name, kind in _OPTIONAL.items():
            if row.get(name) is not None and not isinstance(row[name], kind):
                raise ValueError(f"its {name} is {row[name]!r}")
        events = tuple(map(str, row.get("events") or ()))
        return cls(first, last, row.get("reason"), row.get("surprise"), events, row.get("label"))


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
    table: dict[str, list[Segment]] = {}
    try:
        with path.open(encoding="utf-8-sig", errors="replace") as lines:
            for number, line in enumerate(lines, start=1):
                if line.strip():
                    file, segments = _parse(line, f"{path}, line {number}")
                    table.setdefault(file, []).extend(segments)
    except OSError as error:
        raise InputError(
            f"{path}: cannot read this segment table ({error.strerror}). "
            "Make one with `craftzoo segment`."
        ) from error
    for file, segments in table.items():
        if len({(segment.first, segment.last) for segment in segments}) < len(segments):
            raise InputError(f"{path}: it lists a segment of {file} twice. Remove the repeats.")
    return table


def _parse(line: str, where: str) -> tuple[str, list[Segment]]:
    try:
        row = json.loads(line)
        if row.get("format", FORMAT) <= FORMAT:
            if not isinstance(row["file"], str):
                raise ValueError(f"its file is {row['file']!r}")
            return row["file"], [Segment.from_json(entry) for entry in _entries(row)]
    except (ValueError, TypeError, KeyError, AttributeError, RecursionError) as error:
        cause = f"it has no {error}" if isinstance(error, KeyError) else error
        raise InputError(
            f"{where}: not a row of a segment table ({cause}). Each line needs `file`, and either "
            "`first` and `last` or `boundaries`."
        ) from error
    raise InputError(
        f"{where}: the table has format {row['format']}, and this craftzoo reads up to {FORMAT}. "
        "Upgrade craftzoo."
    )


def _entries(row: Mapping[str, Any]) -> Iterator[Mapping[str, Any]]:
    if "boundaries" in row:
        yield from ({"first": first, "last": last} for first, last in row["boundaries"])
    else:
        yield row
