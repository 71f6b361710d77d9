"""The base class of frame encoders."""

from collections.abc import Mapping

import numpy as np
import torch
from torch import Tensor

from craftzoo.errors import InputError
from craftzoo.recordings.observations import Observations, ObservationSpace
from craftzoo.recordings.resize import Size, resize
from craftzoo.zoo.layers.film import Modulation
from craftzoo.zoo.layers.gradient_checkpointing import GradientCheckpointing
from craftzoo.zoo.layers.resizing import resize_frames


def checked_frames(frames: Observations) -> Tensor:
    """`frames` as a tensor, if they are uint8 `(B, T, H, W, 3)` and there are some."""
    if isinstance(frames, Mapping) and (frames := frames.get("frames")) is None:
        raise InputError("This model takes frames, and was given none.")
    if isinstance(frames, np.ndarray):  # A tensor cannot view one such as `bgr[..., ::-1]`.
        frames = np.ascontiguousarray(frames)
    return _checked(torch.as_tensor(frames))


def _checked(frames: Tensor) -> Tensor:
    if frames.dtype != torch.uint8 or frames.ndim != 5 or frames.shape[-1] != 3:
        raise InputError(
            f"Frames must be uint8 with shape (B, T, H, W, 3), not {frames.dtype} with shape "
            f"{tuple(frames.shape)}."
        )
    if not frames.numel():
        raise InputError(f"There are no frames in a video of shape {tuple(frames.shape)}.")
    return frames


class FrameEncoder(GradientCheckpointing):
    """Maps each frame to features, independently of other frames, so the output can be cached.

    A subclass sets `size` and `shape`, and implements `encode`.

    Attributes:
        size: The height and width of the frames that it takes.
        shape: The shape of one frame's features.
        block_channels: The width of each residual block, if it has any that a goal can modulate.
    """

    size: Size
    shape: tuple[int, ...]
    block_channels: tuple[int, ...] = ()

    @property
    def observations(self) -> ObservationSpace:
        """What it takes."""
        return ObservationSpace(self.size)

    @property
    def frame_encoder(self) -> "FrameEncoder | None":
        """The part that encodes frames, whose output is worth caching."""
        return self

    def join(self, features: Tensor | None, state: Tensor | None) -> Tensor:
        """Its output, given that of `frame_encoder`, and the state if it takes any."""
        assert features is not None
        return features

    def forward(self, frames: Tensor) -> Tensor:
        """Encode uint8 frames `(..., H, W, 3)` as `(..., *shape)`."""
        features = self.checkpointed_in_chunks(self.encode, self.images(frames))
        return features.reshape(*frames.shape[:-3], *self.shape)

    def images(self, frames: Tensor) -> Tensor:
        """Convert uint8 frames `(..., H, W, 3)` to the input of `encode`."""
        flat = frames.reshape(-1, *frames.shape[-3:])
        # Permuting leaves the channels last in memory, which is the faster layout to convolve.
        return flat.permute(0, 3, 1, 2).to(next(self.parameters()).dtype) / 255

    def prepare(self, frames: Observations) -> Observations:
        """Check `(B, T, H, W, 3)` frames, and give them this encoder's size."""
        frames = checked_frames(frames)
        if frames.shape[2:4] == self.size:
            return frames
        flat = frames.flatten(0, 1)
        if frames.is_cpu:  # NumPy's form is the faster there.
            flat = torch.from_numpy(np.stack([resize(image, self.size) for image in flat.numpy()]))
        else:
            flat = resize_frames(flat, self.size)
        return flat.view(*frames.shape[:2], *flat.shape[1:])

    def encode(self, images: Tensor) -> Tensor:
        """Encode `(N, 3, H, W)` in [0, 1] as `(N, *shape)`."""
        raise NotImplementedError

    def modulated(self, frames: Tensor, modulation: Modulation) -> Tensor:
        """As `forward`, with a scale and a shift after each residual block."""
        raise NotImplementedError
