"""Segments from a spreadsheet, the form in which people write down what a video shows."""

import csv
from collections.abc import Mapping
from math import inf
from pathlib import Path

from craftzoo.errors import InputError
from craftzoo.segmentation.table import Segment

_COLUMNS = "It needs the columns file and either first and last (frames) or start and end (seconds)"


def read_timings(path: Path, fps: float | None = None) -> dict[str, list[Segment]]:
    """Read a CSV of `file`, `first` and `last` or `start` and `end`, and perhaps `label`.

    Frames are inclusive. A time is seconds, `M:SS` or `H:MM:SS`, and `end` is exclusive, so one
    segment may end when the next starts. Commas, semicolons or tabs divide the cells.
    """
    try:
        text = path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}. Check the path.") from error
    except UnicodeError as error:
        raise InputError(f"{path}: it is not in UTF-8. Save it as CSV in UTF-8.") from error
    lines = text.lstrip().splitlines(keepends=True) or [""]
    rows = csv.reader(lines, delimiter=max(",;\t", key=lines[0].count))
    table: dict[str, list[Segment]] = {}
    try:
        header = [name.strip().lower() for name in next(rows, [])]
        in_frames = {"file", "first", "last"} <= set(header)
        if not (in_frames or {"file", "start", "end"} <= set(header)):
            raise ValueError("the first line does not name the columns")
        if not in_frames and not 0 < (fps or 0) < inf:
            raise InputError(f"{path}: its times are in seconds. Give the videos' rate as --fps.")
        for cells in rows:
            if any(cell.strip() for cell in cells):
                if "".join(cells[len(header) :]).strip():
                    raise ValueError("it has more cells than the first line")
                pairs = zip(header, map(str.strip, cells), strict=False)
                row = {name: cell for name, cell in pairs if cell}
                table.setdefault(row["file"], []).append(_segment(row, None if in_frames else fps))
    except InputError:
        raise
    except (ValueError, KeyError, OverflowError, csv.Error) as error:
        cause = f"it has no {error}" if isinstance(error, KeyError) else error
        raise InputError(f"{path}, line {rows.line_num}: {cause}. {_COLUMNS}.") from error
    for file, segments in table.items():
        if len({(segment.first, segment.last) for segment in segments}) < len(segments):
            raise InputError(f"{path}: it lists a segment of {file} twice. Remove the repeats.")
        segments.sort(key=lambda segment: segment.first)
    return table


def _segment(row: Mapping[str, str], fps: float | None) -> Segment:
    if fps is None:
        first, last = int(row["first"]), int(row["last"])
    else:
        first, last = round(_seconds(row["start"]) * fps), round(_seconds(row["end"]) * fps) - 1
    return Segment.from_json({"first": first, "last": last, "label": row.get("label")})


def _seconds(text: str) -> float:
    parts = reversed(text.replace(",", ".").split(":"))
    return float(sum(float(part) * 60**place for place, part in enumerate(parts)))
