"""Giving each row of a log its frame of the video."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from craftzoo.errors import InputError
from craftzoo.recordings.frames import Frames, PickedFrames
from craftzoo.recordings.video import VideoFrames

_MOST_TRIMMED = 60  # frames. Copies that people trimmed differ from their logs by up to 34.
_MOST_ROUNDED = 2  # steps. Any more, and nothing shows that the two start together.
_STAMP_ERROR = 0.001  # seconds. Matroska rounds to these.


def fitting_lengths(video: VideoFrames, rate: float) -> tuple[int, int]:
    """The rows of a log with one for each frame, and of one with `rate` for each second."""
    return len(video), round(len(video) / video.fps * rate)


def pair(video: VideoFrames, rows: int, rate: float, log: Path) -> tuple[Frames, tuple[str, ...]]:
    """A frame for each of the log's `rows`, up to the shorter of the two, and any warnings.

    Row t takes frame t, whatever the video says of its rate. But a video that fits better by its
    duration was captured at, or converted to, another rate than the log's, and is paired by time.
    """
    frames, steps = fitting_lengths(video, rate)
    by_place, by_time = abs(frames - rows), abs(steps - rows)
    if by_place == 0:
        return video, ()
    counts = f"{video.path}: the video has {frames} frames and its log {rows} lines"
    if steps and by_time < by_place and by_time <= _MOST_ROUNDED:
        picks = _on_show(video.times(), min(steps, rows), rate)
        repeats = np.count_nonzero(np.diff(picks) == 0)
        return PickedFrames(video, picks), (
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
    if by_place > min(_MOST_TRIMMED, max(2, frames // 4)):
        timed = f" (at {video.fps:.4g} frames a second, it lasts as long as {steps} lines)"
        raise InputError(
            f"{counts}{timed * (steps != frames)}, so {log} belongs to another recording or one of "
            "them is cut short. Fetch the matching pair, or trim both to the same span."
        )
    length = min(frames, rows)
    return _Start(video, length), (f"{counts}. Using the first {length} of each.",)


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
