"""The seam between pixels and features."""

from torch import Tensor, nn

from craftzoo.recordings.resize import Size


class FrameEncoder(nn.Module):
    """Maps each frame to features on its own. With no memory, its output can be batched and kept.

    Attributes:
        size: The height and width of the frames that it takes.
        shape: The shape of one frame's features.
    """

    size: Size
    shape: tuple[int, ...]

    def forward(self, frames: Tensor) -> Tensor:
        """Encode uint8 frames `(..., H, W, 3)` as `(..., *shape)`."""
        flat = frames.reshape(-1, *frames.shape[-3:])
        # Permuting leaves the channels last in memory, which is the faster layout to convolve.
        images = flat.permute(0, 3, 1, 2).to(next(self.parameters()).dtype) / 255
        return self.encode(images).reshape(*frames.shape[:-3], *self.shape)

    def encode(self, images: Tensor) -> Tensor:
        """Encode `(N, 3, H, W)` in [0, 1] as `(N, *shape)`."""
        raise NotImplementedError
