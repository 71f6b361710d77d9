"""The frames that stand for a segment's goal, in training and in a prompt alike."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from craftzoo.recordings.observations import Observations, any_part, each

CLIP_LENGTH = 16  # for a model that does not say
_KEYS = {"frames": "clip", "state": "clip_state"}


def clip_steps(first: int, last: int, length: int, count: int) -> list[int]:
    """At most `count` steps, spread evenly from `first` to the step after `last`.

    That frame shows what the last action did. A recording of `length` steps may end before it.
    """
    end = min(last + 1, length - 1)
    count = min(count, end - first + 1)
    if count == 1:
        return [end]
    return [first + round(place * (end - first) / (count - 1)) for place in range(count)]


def padded_clips(clips: Sequence[Observations]) -> dict[str, Any]:
    """A batch's `clip`, `clip_state` or both, padded to the longest clip, and its `clip_mask`."""
    lengths = np.array([len(any_part(clip)) for clip in clips])
    mask = np.arange(lengths.max()) < lengths[:, None]

    def pad(*parts: NDArray[Any]) -> NDArray[Any]:
        padded = np.zeros((*mask.shape, *parts[0].shape[1:]), parts[0].dtype)
        for row, part in enumerate(parts):
            padded[row, : len(part)] = part
        return padded

    padded = each(pad, *clips)
    parts = padded if isinstance(padded, dict) else {"frames": padded}
    return {_KEYS[name]: part for name, part in parts.items()} | {"clip_mask": mask}
