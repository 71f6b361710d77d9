"""`recordings.resize` for a batch of frames on any device, with the same pixels."""

import torch
from torch import Tensor

from craftzoo.recordings.resize import Size, taps

_FRAMES_AT_ONCE = 256  # The sums take 30 times the memory of the result.


def resize_frames(frames: Tensor, size: Size) -> Tensor:
    """Resize uint8 `(N, H, W, 3)` to `size`."""
    rows, down, columns, across = (
        torch.from_numpy(part).to(frames.device)
        for axis in (0, 1)
        for part in taps(frames.shape[1 + axis], size[axis], snap_edges=axis == 1)
    )

    def resized(some: Tensor) -> Tensor:
        left, right = (some[:, :, columns[side]] * across[side, :, None] for side in (0, 1))
        wide = (left + right) >> 4
        above, below = (wide[:, rows[side]] * down[side, :, None, None] >> 16 for side in (0, 1))
        return ((above + below + 2) >> 2).to(torch.uint8)

    return torch.cat([resized(some) for some in torch.split(frames, _FRAMES_AT_ONCE)])
