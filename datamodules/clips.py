"""The frames that stand for a segment's goal, in training and in a prompt alike."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from craftzoo.recordings.resize import Image

CLIP_LENGTH = 16  # for a model that does not say


def clip_steps(first: int, last: int, length: int, count: int) -> list[int]:
    """At most `count` steps, spread evenly from `first` to the step after `last`.

    That frame shows what the last action did. A recording of `length` steps may end before it.
    """
    end = min(last + 1, length - 1)
    count = min(count, end - first + 1)
    if count == 1:
        return [end]
    return [first + round(place * (end - first) / (count - 1)) for place in range(count)]


def padded_clips(clips: Sequence[Image]) -> dict[str, Any]:
    """A batch's `clip` `(B, K, H, W, 3)`, padded to the longest clip, and its `clip_mask`."""
    lengths = np.array([len(clip) for clip in clips])
    mask = np.arange(lengths.max()) < lengths[:, None]
    frames = np.zeros((*mask.shape, *clips[0].shape[1:]), np.uint8)
    for row, clip in enumerate(clips):
        frames[row, : len(clip)] = clip
    return {"clip": frames, "clip_mask": mask}
