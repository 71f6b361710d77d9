"""Segments from a spreadsheet, the form in which people write down what a video shows."""

import re
from collections.abc import Mapping
from math import inf
from pathlib import Path

from craftzoo.errors import InputError
from craftzoo.limits import FRAMES
from craftzoo.recordings.sheets import Sheet
from craftzoo.segmentation.table import Segment, refuse_repeats

_FRAMES, _SECONDS = ("first", "last"), ("start", "end")
_COLUMNS = "It needs the columns file and either first and last (frames) or start and end (seconds)"
_NUMBER = r"\+?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d{1,2})?"
_GROUPED = re.compile(r"[1-9]\d{0,2}[.,]\d{3}")
_TIME = re.compile(rf"(\d+:){{0,2}}{_NUMBER}")
_LONGEST_NUMBER = 40  # characters


def read_timings(path: Path, fps: float | None = None) -> dict[str, list[Segment]]:
    """Read a CSV of `file`, `first` and `last` or `start` and `end`, and perhaps `label`.

    Frames are inclusive. A time is seconds, `M:SS` or `H:MM:SS`, and `end` is exclusive, so one
    segment may end when the next starts.
    """
    sheet = Sheet(path, ("file", *_FRAMES, *_SECONDS, "label"))
    span = next((ends for ends in (_FRAMES, _SECONDS) if {"file", *ends} <= set(sheet.places)), ())
    if not span:
        raise InputError(f"{path}: its header does not name the columns. {_COLUMNS}.")
    if span == _SECONDS and not 0 < (fps or 0) < inf:
        raise InputError(f"{path}: its times are in seconds. Give the videos' rate as --fps.")
    table: dict[str, list[Segment]] = {}
    for line, fields in sheet.rows():
        cells = {name: fields[at].strip() for name, at in sheet.places.items() if at < len(fields)}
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
            segment = _segment(cells, fps if span == _SECONDS else None)
        except ValueError as error:
            raise InputError(f"{path}, line {line}: {error}.") from error
        table.setdefault(cells["file"], []).append(segment)
    refuse_repeats(table, path)
    return {file: sorted(found, key=lambda one: one.first) for file, found in table.items()}


def _segment(cells: Mapping[str, str], fps: float | None) -> Segment:
    if fps is None:
        first, last = (_frame(name, cells[name]) for name in _FRAMES)
    else:
        start, end = (_seconds(name, cells[name]) for name in _SECONDS)
        first, last = round(start * fps), round(end * fps) - 1
    if first > last:
        ends = ", ".join(cells[name] for name in (_SECONDS if fps else _FRAMES))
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
    if len(text) > _LONGEST_NUMBER or not _TIME.fullmatch(text):
        raise ValueError(f"its {column} is {text!r:.50}. Give seconds, M:SS or H:MM:SS")
    parts = reversed(text.replace(",", ".").split(":"))
    return float(sum(float(part) * 60**place for place, part in enumerate(parts)))
