"""Choosing the frames of a video that are a game's steps, when their rates differ."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from craftzoo.recordings.episode import Episode

_SAME_RATE = 0.05  # as a share of the game's


class Steps(NamedTuple):
    """The frames that are steps, how many of them make a second, and what a user should know."""

    frames: NDArray[np.int64]
    fps: float
    warnings: tuple[str, ...] = ()


def choose_steps(video: Episode, fps: float | None, *, resample: bool) -> Steps:
    """Where a video is faster, take the frame nearest in time to each step. Elsewhere take all."""
    every = np.arange(len(video))
    if fps is None or not resample:
        return Steps(every, fps or video.fps)
    times, gaps = video.times[:-1] - video.times[0], np.diff(video.times)
    steady = np.ptp(gaps) <= np.median(gaps) / 3
    # Only ticks next to a frame are made, so a long pause in the timestamps costs nothing.
    ticks = np.unique(np.rint(times * fps)) / fps
    frames = np.unique(np.rint(np.interp(ticks, times, every))).astype(np.int64)
    rate = f"{video.fps:.4g} frames a second" + " on average" * (not steady)
    rates = f"it has {rate} and the IDM was made for {fps:g}"
    if len(video) <= (1 + _SAME_RATE) * len(frames):  # Hardly any frame is spare.
        if video.fps >= (1 - _SAME_RATE) * fps:
            return Steps(every, fps)
        effect = "so each frame is labelled as one step, though more happened in it."
        return Steps(every, video.fps, (f"{rates}, {effect}",))
    effect = (
        f"so {len(frames):,} of its {len(video):,} frames are steps. If each frame is one of the "
        "game's steps and the rate is wrong, set `resample=False`."
    )
    return Steps(frames, fps, (f"{rates}, {effect}",))
