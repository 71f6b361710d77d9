"""An episode's frames within a video that may hold many episodes, or have a rate of its own."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import lru_cache
from pathlib import Path
from typing import ClassVar

import numpy as np
from numpy.typing import NDArray

from craftzoo.errors import InputError
from craftzoo.recordings.datasets.sources import reading, stamp_or_none
from craftzoo.recordings.frames import Frames, PickedFrames
from craftzoo.recordings.video import VideoFrames
from craftzoo.recordings.video.frames import Opened


def frames_at(path: Path, times: NDArray[np.float64], where: str, end: float = np.inf) -> Frames:
    """The frames nearest to `times`, in seconds, among those that start before `end`."""
    with reading(f"{where}: its video {path}"):
        path.stat()
    if isinstance(video := _video(path, stamp_or_none(path)), str):
        raise InputError(f"{where}: {video}")
    if not (len(times) and times[0] >= 0 and np.all(np.diff(times) >= 0)):
        raise InputError(f"{where}: its timestamps are missing or out of order. Fix them.")
    starts, half = video.timestamps[:-1], 0.5 / video.fps
    starts = starts[: max(int(starts.searchsorted(end - half)), 1)]
    if times[-1] > starts[-1] + 1.01 * half:
        raise InputError(
            f"{where}: its last step is at {times[-1]:.3f} s of {path}, but its last frame is at "
            f"{starts[-1]:.3f} s. Copy the video again, or leave the episode out."
        )
    after = starts.searchsorted(times).clip(max=len(starts) - 1)
    before = (after - 1).clip(min=0)
    picks = np.where(times - starts[before] <= starts[after] - times, before, after)
    frames = PickedFrames(video, picks.astype(np.int64))
    frames.timestamps = None  # The episode's clock starts at 0, and not where the file's is.
    return frames


class _SharedVideo(VideoFrames):
    """Opening an MP4 reads its whole index, so each process keeps the latest one open."""

    _idle: ClassVar[dict[int, tuple[str, ExitStack, Opened]]] = {}

    @contextmanager
    def _opened_for(self, start: int) -> Iterator[Opened]:
        fingerprint, stack, opened = self._idle.pop(os.getpid(), (None, ExitStack(), None))
        with stack:  # An error closes the file.
            if opened and start and fingerprint == self.fingerprint:
                opened[1].codec_context.flush_buffers()
            else:
                stack.close()
                opened = stack.enter_context(super()._opened_for(start))
            try:
                yield opened
            except GeneratorExit:  # The reader has all the frames that it asked for.
                self._idle[os.getpid()] = self.fingerprint, stack.pop_all(), opened
                raise


@lru_cache(maxsize=4)
def _video(path: Path, stamp: str | None) -> VideoFrames | str:
    """A file is scanned once for all of its episodes, also if the result is a message."""
    try:
        return _SharedVideo(path)
    except InputError as error:
        return str(error)
