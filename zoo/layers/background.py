"""Background subtraction, for screens that hardly change."""

import torch
from torch import Tensor, nn

from craftzoo.recordings.resize import Size

SPREAD = 48.0  # roughly the standard deviation of a foreground pixel
_BATCHES = 50


class Background(nn.Module):
    """Subtracts the mean of the first batches of training, pixel by pixel.

    On a screen that hardly changes, such as a menu, only the cursor and the items are then left.
    """

    mean: Tensor
    batches: Tensor

    def __init__(self, size: Size) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(*size, 3))
        self.register_buffer("batches", torch.zeros((), dtype=torch.int64))

    def forward(self, frames: Tensor) -> Tensor:
        """Map uint8 `(N, H, W, 3)` to `(N, 3, H, W)`, with the channels last in memory."""
        self.observe(frames)
        return frames.to(self.mean.dtype).sub_(self.mean).div_(SPREAD).permute(0, 3, 1, 2)

    def observe(self, frames: Tensor) -> None:
        """Count `frames` towards the mean, if this is one of the first batches of training."""
        if self.training and self.batches < _BATCHES:
            self.batches += 1
            self.mean += (frames.to(self.mean.dtype).mean(dim=0) - self.mean) / self.batches
