"""Giving each row of a log its frame of the video."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from craftzoo.errors import InputError
from craftzoo.recordings.frames import Frames, PickedFrames
from craftzoo.recordings.video import VideoFrames

_MOST_TRIMMED = 60  # frames. Copies that people trimmed differ from their logs by up to 34.
MOST_ROUNDED = 2  # steps. Any more, and nothing shows that the two start together.
_STAMP_ERROR = 0.001  # seconds. Matroska rounds to these.


def fitting_lengths(video: VideoFrames, rate: float) -> tuple[int, int]:
    """The rows of a log with one for each frame, and of one with `rate` for each second."""
    return len(video), round(len(video) / video.fps * rate)


def pair(
    video: VideoFrames, rows: int, rate: float, log: Path, *, placed: bool
) -> tuple[Frames, tuple[str, ...]]:
    """A frame for each of the log's `rows`, and any warnings.

    Row t takes frame t, whatever the video says of its rate. But a video that fits better by its
    duration was captured at, or converted to, another rate than the log's, and is paired by time.
    A log may be one row longer than its video, or shorter if its rows are known to be `placed`.
    """
    frames, steps = fitting_lengths(video, rate)
    by_place, by_time = abs(frames - rows), abs(steps - rows)
    if by_place == 0:
        return video, ()
    counts = f"{video.path}: the video has {frames} frames and its log {rows} lines"
    if steps and by_time < by_place and by_time <= MOST_ROUNDED:
        picks = _on_show(video.timestamps[:-1] - video.timestamps[0], min(steps, rows), rate)
        repeats = np.count_nonzero(np.diff(picks) == 0)
        picked = PickedFrames(video, picks)
        picked.timestamps = None  # The steps are on the game's clock.
        return picked, (
            f"{counts}, but they last equally long, so each line takes the frame of its time. "
            f"Frames are counted as the lines are, {rate:g} a second."
            + f" {repeats:,} line(s) have the frame of the one before."
            * bool(repeats),
        )
    if by_time < by_place and not video.steady:
        raise InputError(
            f"{counts}. Its frames are unevenly spaced, as if some were dropped, and it lasts as "
            f"long as {steps} lines, so neither count places the lines of {log}. Trim both to the "
            "same span."
        )
    timed = f" (at {video.fps:.4g} frames a second, it lasts as long as {steps} lines)"
    counts += timed * (steps != frames and by_place > 1)
    if by_place > min(_MOST_TRIMMED, max(2, frames // 4)):
        raise InputError(
            f"{counts}, so {log} belongs to another recording or one of them is cut short. Fetch "
            "the matching pair, or trim both to the same span."
        )
    # At another rate, a log that lost its end could as well belong to the frames by time.
    by_either = by_place > 1 and abs(steps - frames) > 1 and rows <= steps + MOST_ROUNDED
    if rows > frames + 1 or (rows < frames and (by_either or not placed)):
        raise InputError(
            f"{counts}. Nothing shows where the {'frames' if rows > frames else 'lines'} were "
            f"lost, so the actions of {log} could miss their frames. Copy both again, trim them "
            "to the same span, or put `{}` in place of each lost line."
        )
    if by_place > 1:
        effect = f"By its ticks the log lost its end, so the last {by_place} frames are left out."
    else:
        effect = f"Using the first {min(frames, rows)} of each."
    return _Start(video, min(frames, rows)), (f"{counts}. {effect}",)


def _on_show(times: NDArray[np.float64], steps: int, rate: float) -> NDArray[np.int64]:
    """The frame nearest to each step. Through a pause in the frames, the one before it stays."""
    spacing = float(np.median(np.diff(times))) if len(times) > 1 else 0.0
    early = min(spacing, 1 / rate) / 2 + _STAMP_ERROR
    return times.searchsorted(np.arange(steps) / rate + early).astype(np.int64) - 1


class _Start(PickedFrames):
    """A video's first frames, which keep their numbers and so their kept features."""

    def __init__(self, video: VideoFrames, length: int) -> None:
        super().__init__(video, np.arange(length, dtype=np.int64))

    @property
    def fingerprint(self) -> str:
        return self._source.fingerprint
