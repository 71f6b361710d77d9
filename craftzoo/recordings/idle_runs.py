"""Noticing a log that stopped taking input while the game went on."""

from collections import deque
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from craftzoo.errors import InputError
from craftzoo.recordings.episode import Episode
from craftzoo.recordings.frames import Frames

LONGEST_IDLE = 999  # steps

_STRIDE = 97  # steps between the frames that are compared. A prime misses no looping animation.
_COMPARISONS = 10  # in a row, of which half must show a change
_SIZE = (256, 256)
_CHANGE = 24  # of 255 levels, which is above a codec's noise
_CONTRAST = 64  # levels, which is above the noise at a sharp edge too
_PART, _VIEW = 0.003, 0.25  # shares of the pixels: more than a caret, and more than scenery


def check_idle_runs(
    episode: Episode, log: Path, remedy: str | None, longest: int = LONGEST_IDLE
) -> Episode:
    """The episode, with a warning for each run of over `longest` idle steps in a moving picture.

    Frames are decoded only within such a run. Water or a passing animal moves a part of the
    picture while a player is away, but the whole view hardly moves unless someone is playing.

    Args:
        remedy: For the refusal. None for actions that craftzoo stored, which always open.

    Raises:
        InputError: The whole view moves during such a run.
    """
    if episode.idle is None:
        return episode
    runs = np.flatnonzero(np.diff(episode.idle, prepend=False, append=False)).reshape(-1, 2)
    warnings = list(episode.warnings)
    for first, end in runs[runs[:, 1] - runs[:, 0] > max(longest, _STRIDE)].tolist():
        if not episode.has_frames:
            break
        share, travels = _motion(episode.frames, range(first, end, _STRIDE))
        problem = f"{log}: the {end - first:,} steps from {first} to {end - 1} are all idle while"
        if share > _VIEW and remedy:
            raise InputError(f"{problem} the picture moves, so the log is broken. {remedy}")
        if share > _PART or travels:
            warnings.append(f"{problem} the picture moves. Check that no input was lost there.")
    return replace(episode, warnings=tuple(warnings))


def _motion(frames: Frames, steps: range) -> tuple[float, bool]:
    """The largest share of the pixels that keeps changing, and whether something travels.

    A sprite may be no larger than a caret or a clock. But those change in one place, and a sprite
    changes other pixels each time.
    """
    recent = deque[NDArray[np.int16]](maxlen=min(_COMPARISONS, len(steps) - 1))
    share, travels = 0.0, False
    for before, after in pairwise(frames.read(steps, _SIZE)):
        recent.append(np.abs(after.astype(np.int16) - before).max(axis=-1))
        if len(recent) == recent.maxlen:
            changes = np.stack(recent)  # (comparisons, H, W)
            share = max(share, float(np.median((changes > _CHANGE).mean(axis=(1, 2)))))
            counts = (changes > _CONTRAST).sum(axis=(1, 2))
            visited = (changes > _CONTRAST).any(axis=0).sum()
            travels |= bool(np.median(counts) > 0 and visited >= 2 * counts.max())
    return share, travels
