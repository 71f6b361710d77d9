"""Keys and values that stay where they are while a policy acts."""

import torch
from torch import Tensor

_ROOM = 32  # steps; the window is copied once in as many


class KVCache:
    """A buffer with room after one block's past, so that a step is written and the rest not moved.

    Nothing on it is ever overwritten. An earlier `Memory` therefore stays valid, and going on from
    one only costs a copy.
    """

    def __init__(self) -> None:
        self._buffer = torch.empty(0)
        self._latest: Tensor | None = None
        self._end = 0

    def extend(self, past: Tensor, step: Tensor) -> tuple[Tensor, Tensor]:
        """`past` `(B, 2, h, W - 1, e)` with one `step` after it, and that without its oldest."""
        kept = past.shape[3]
        if past is not self._latest or not self._takes(step):
            self._buffer = step.new_empty(*step.shape[:3], kept + _ROOM, step.shape[4])
            self._buffer[:, :, :, :kept] = past
            self._end = kept
        self._buffer[:, :, :, self._end : self._end + 1] = step
        self._end += 1
        seen = self._buffer[:, :, :, self._end - 1 - kept : self._end]
        self._latest = seen[:, :, :, 1:]
        return seen, self._latest

    def _takes(self, step: Tensor) -> bool:
        return (
            self._end < self._buffer.shape[3]
            and self._buffer.dtype == step.dtype
            and self._buffer.is_inference() == step.is_inference()
        )
