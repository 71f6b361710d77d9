"""From seconds to a recording's frames, and the file that keeps each recording's timestamps."""

from bisect import bisect_right
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from math import inf
from pathlib import Path

import numpy as np

from craftzoo.io.documents import check_format, expecting, parse_json, text_lines
from craftzoo.io.files import write_json_lines
from craftzoo.limits import FRAMES
from craftzoo.recordings.episode import Episode

FORMAT = 1
TIMES_NAME = "times.jsonl"
_SLACK = 0.00099  # seconds. A frame's time that was written to the millisecond means that frame.
_DECIMALS = 6  # Timestamps are kept to the microsecond.


@dataclass(frozen=True, eq=False)
class Clock:
    """When a recording shows its frames.

    Attributes:
        fps: Its frames per second, on average.
        times: If its rate varies, the second at which each frame is shown, and last its end.
    """

    fps: float
    times: Sequence[float] | None = None

    @classmethod
    def of(cls, episode: Episode) -> "Clock":
        times = episode.times
        if np.allclose(times, np.arange(len(times)) / episode.fps, rtol=0, atol=10**-_DECIMALS):
            return cls(episode.fps)
        return cls(episode.fps, times.round(_DECIMALS).tolist())

    def frames_during(self, start: float, end: float) -> tuple[int, int]:
        """The first and the last frame on screen from the second `start` until just before `end`.

        After the recording's end, frames are counted at its average rate, up to `FRAMES`.
        """
        slack = min(_SLACK, 0.25 / self.fps)
        first = self._frame_at(start + slack)
        return first, max(first, self._frame_at(end - slack))

    def _frame_at(self, second: float) -> int:
        times = self.times or [0.0]
        beyond = max(second - times[-1], 0) * self.fps
        return int(min(max(bisect_right(times, second) - 1, 0) + beyond, FRAMES))


def write_clocks(path: Path, clocks: Mapping[str, Clock]) -> None:
    rows = ({"format": FORMAT, "file": file, **vars(clock)} for file, clock in clocks.items())
    write_json_lines(path, rows)


def read_clocks(path: Path) -> dict[str, Clock]:
    """The clock of each recording in a `times.jsonl`, by its name."""
    clocks = {}
    for number, line in text_lines(path):
        where = f"{path}, line {number}"
        with expecting(where, "a recording's timestamps", "Run `craftzoo segment` again."):
            row = dict(parse_json(line))
            check_format(row, FORMAT, where)
            if not 0 < (fps := float(row["fps"])) < inf:
                raise ValueError(f"its fps is {fps}")
            times = None if row["times"] is None else list(map(float, row["times"]))
            if times is not None and not (0 <= times[0] <= sum(times) < inf):
                raise ValueError("its times are not seconds from 0")
            if times and times != sorted(times):
                raise ValueError("its times are out of order")
            clocks[str(row["file"])] = Clock(fps, times)
    return clocks
