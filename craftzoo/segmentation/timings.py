"""Segments from a spreadsheet, the form in which people write down what a video shows."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise
from pathlib import Path

from craftzoo.errors import InputError
from craftzoo.io.files import from_text_cell
from craftzoo.limits import FRAMES
from craftzoo.recordings.game.sheets import Sheet
from craftzoo.segmentation.clock import Clock
from craftzoo.segmentation.table import (
    Identities,
    Segment,
    Table,
    read_identities,
    read_table,
    refuse_repeats,
)

_FRAMES, _SECONDS = ("first", "last"), ("start", "end")
_COLUMNS = "It needs the columns file and either first and last (frames) or start and end (seconds)"
_NUMBER = r"\+?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d{1,2})?"
_GROUPED = re.compile(r"[1-9]\d{0,2}[.,]\d{3}")
_TIME = re.compile(rf"(\d+:){{0,2}}{_NUMBER}")
_NO_FRAME = "holds no frame apart from that of the segment before it"
_LONGEST_NUMBER = 40  # characters
_MOST_SECONDS = 10**9
_MICROSECONDS = 10**6


@dataclass(frozen=True)
class Timings:
    """The segments in the file `path`.

    Attributes:
        in_time: Whether `table` counts microseconds, and not frames.
        identities: The identities of its recordings, if it stores them.
    """

    path: Path
    table: Table
    in_time: bool
    identities: Identities = field(default_factory=dict)

    def in_frames(self, file: str, clock: Clock | None) -> list[Segment]:
        """The segments of one recording, in order and in frames.

        A segment in seconds gets every frame that is on screen during it. A frame in which one
        segment ends and the next starts goes to the later, unless the earlier has no other.
        """
        given = sorted(self.table[file], key=lambda one: one.first)
        if not self.in_time:
            return given
        if clock is None:
            raise InputError(
                f"{self.path}: its times are in seconds, and the timestamps of {file} are not "
                "known. Give the folder that `craftzoo segment` wrote, or the videos' `fps`."
            )
        found: list[Segment] = []
        for before, one in pairwise([None, *given]):
            assert one is not None
            start, end = one.first / _MICROSECONDS, (one.last + 1) / _MICROSECONDS
            first, last = clock.frames_during(start, end)
            if before is not None and before.last < one.first and first <= found[-1].last:
                first = max(first, found[-1].first + 1)
                found[-1] = replace(found[-1], last=first - 1)
            if not first <= last < FRAMES:
                fault = f"ends after frame {FRAMES:,}" if last >= FRAMES else _NO_FRAME
                raise InputError(
                    f"{self.path}: the segment of {file} from {start:g} to {end:g} seconds "
                    f"{fault}, at {clock.fps:g} frames a second. Correct the row or the rate."
                )
            found.append(replace(one, first=first, last=last))
        refuse_repeats({file: found}, self.path)
        return found


def read_segments(path: Path) -> Timings:
    """Read a CSV file of timings, a segment table, or the folder that holds one."""
    if path.suffix.lower() in (".csv", ".tsv"):
        return read_sheet(path)
    identities = {name: one for name, one in read_identities(path).items() if one.is_complete}
    return Timings(path, read_table(path), in_time=False, identities=identities)


def read_sheet(path: Path) -> Timings:
    """Read a CSV of `file`, `first` and `last` or `start` and `end`, and perhaps `label`.

    Frames are inclusive. A time is seconds, `M:SS` or `H:MM:SS`, and `end` is exclusive, so one
    segment may end when the next starts.
    """
    sheet = Sheet(path, ("file", *_FRAMES, *_SECONDS, "label"))
    span = next((ends for ends in (_FRAMES, _SECONDS) if {"file", *ends} <= set(sheet.places)), ())
    if not span:
        raise InputError(f"{path}: its header does not name the columns. {_COLUMNS}.")
    table: dict[str, list[Segment]] = {}
    for line, fields in sheet.rows():
        cells = {name: fields[at].strip() for name, at in sheet.places.items() if at < len(fields)}
        cells = {name: from_text_cell(cell) for name, cell in cells.items()}
        sheet.refuse_thousands(line, {name: cells.get(name, "") for name in span})
        try:
            if "".join(fields[len(sheet.names) :]).strip():
                raise ValueError(
                    "it has more cells than the header. Put any with a comma in quotes"
                )
            if missing := [name for name in ("file", *span) if not cells.get(name)]:
                raise ValueError(f"it has no {missing[0]!r}. Fill that in, or delete the row")
            if any("\ufffd" in cell for cell in cells.values()):
                raise ValueError("it is not in UTF-8. Save it as CSV in UTF-8")
            segment = _segment(cells, span)
        except ValueError as error:
            raise InputError(f"{path}, line {line}: {error}.") from error
        table.setdefault(cells["file"], []).append(segment)
    refuse_repeats(table, path)
    table = {file: sorted(found, key=lambda one: one.first) for file, found in table.items()}
    return Timings(path, table, in_time=span == _SECONDS)


def _segment(cells: Mapping[str, str], span: Sequence[str]) -> Segment:
    if span == _FRAMES:
        first, last = (_frame(name, cells[name]) for name in span)
    else:
        first, stop = (round(_seconds(name, cells[name]) * _MICROSECONDS) for name in span)
        last = stop - 1
    if first > last:
        ends = ", ".join(cells[name] for name in span)
        raise ValueError(f"[{ends}] is not a range with a frame in it. Correct it")
    return Segment(first, last, label=" ".join(cells.get("label", "").split()) or None)


def _frame(column: str, text: str) -> int:
    if (
        len(text) <= _LONGEST_NUMBER
        and re.fullmatch(_NUMBER, text)
        and not _GROUPED.fullmatch(text)
    ):
        number = float(text.replace(",", "."))
        if number.is_integer() and number <= FRAMES:
            return int(number)
    raise ValueError(
        f"its {column} is {text!r:.50}. Give a frame's number up to {FRAMES}, in digits alone"
    )


def _seconds(column: str, text: str) -> float:
    if len(text) <= _LONGEST_NUMBER and _TIME.fullmatch(text):
        parts = reversed(text.replace(",", ".").split(":"))
        seconds = float(sum(float(part) * 60**place for place, part in enumerate(parts)))
        if seconds <= _MOST_SECONDS:
            return seconds
    raise ValueError(
        f"its {column} is {text!r:.50}. Give the time since the video's start, as seconds, M:SS or "
        "H:MM:SS"
    )
