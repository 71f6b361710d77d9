"""The key-value cache that makes single steps of a Transformer-XL fast."""

import torch
from torch import Tensor

_ROOM = 32  # spare steps. The window is copied each time they run out.


class KVCache:
    """One block's past keys and values, with spare room so that a new step needs no copy.

    Entries are never overwritten, so an earlier `Memory` stays valid. Continuing from one only
    costs a copy.
    """

    def __init__(self) -> None:
        self._buffer = torch.empty(0)
        self._latest: Tensor | None = None
        self._end = 0

    def extend(self, past: Tensor, step: Tensor) -> tuple[Tensor, Tensor]:
        """Append `step` to `past` `(B, 2, h, W - 1, e)`. Returns that window, and the next past."""
        kept = past.shape[3]
        if past is not self._latest or not self._has_room_for(step):
            self._buffer = step.new_empty(*step.shape[:3], kept + _ROOM, step.shape[4])
            self._buffer[:, :, :, :kept] = past
            self._end = kept
        self._buffer[:, :, :, self._end : self._end + 1] = step
        self._end += 1
        seen = self._buffer[:, :, :, self._end - 1 - kept : self._end]
        self._latest = seen[:, :, :, 1:]
        return seen, self._latest

    def _has_room_for(self, step: Tensor) -> bool:
        return (
            self._end < self._buffer.shape[3]
            and self._buffer.dtype == step.dtype
            and self._buffer.is_inference() == step.is_inference()
        )
