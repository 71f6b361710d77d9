"""VPT's image encoder: IMPALA's residual network (Espeholt et al. 2018) with normalisation."""

from collections.abc import Iterable, Sequence
from itertools import pairwise
from math import ceil
from typing import cast

import torch
from torch import Tensor, nn
from torch.nn import functional

from craftzoo.zoo.layers.encoder import FrameEncoder
from craftzoo.zoo.layers.film import Modulation, modulate
from craftzoo.zoo.layers.linear import LinearUnit, init_rows, runs_eagerly_on_cpu

_FEWEST_CHANNELS = 32  # With fewer, Winograd's transforms cost more than they save.


class MapNorm(nn.GroupNorm):
    """GroupNorm with one group.

    PyTorch's CUDA kernel copies a channels-last map to the other layout and back, which takes
    longer than the convolutions do. Inference on a GPU therefore normalises without that copy.
    """

    def __init__(self, channels: int) -> None:
        super().__init__(1, channels)

    def forward(self, x: Tensor) -> Tensor:
        if x.is_cuda and not x.is_contiguous() and not torch.is_grad_enabled():
            return self.channels_last(x)
        return super().forward(x)

    def channels_last(self, x: Tensor) -> Tensor:
        values = x.permute(0, 2, 3, 1).flatten(1)
        mean = values.mean(dim=1, keepdim=True, dtype=torch.float32)
        norm = torch.linalg.vector_norm(values, dim=1, keepdim=True, dtype=torch.float32)
        variance = (norm**2 / values.shape[1] - mean**2).clamp(min=0)
        scale = self.weight * (variance + self.eps).rsqrt()  # (N, C)
        shift = self.bias - mean * scale
        return torch.addcmul(shift.to(x)[..., None, None], x, scale.to(x)[..., None, None])


class Conv(nn.Module):
    """GroupNorm with one group, then a 3x3 convolution. Without the norm, it has a bias."""

    def __init__(self, inputs: int, outputs: int, init_norm: float, *, norm: bool = True) -> None:
        super().__init__()
        self.norm = MapNorm(inputs) if norm else nn.Identity()
        self.layer = nn.Conv2d(inputs, outputs, 3, padding=1, bias=not norm)
        init_rows(self.layer, init_norm)

    def forward(self, x: Tensor) -> Tensor:
        convolved: Tensor = self.layer(self.norm(x))
        return convolved


class Residual(nn.Module):
    def __init__(self, channels: int) -> None:
        super().__init__()
        self.conv0 = Conv(channels, channels, 1.5**0.25)
        self.conv1 = Conv(channels, channels, 1.5**0.25)

    def forward(self, x: Tensor) -> Tensor:
        inner = functional.relu(self.conv0(x), inplace=True)
        return x + functional.relu(self.conv1(inner), inplace=True)


class Stack(nn.Module):
    """A convolution, max pooling that halves the resolution, and two residual blocks."""

    def __init__(self, inputs: int, outputs: int, *, takes_pixels: bool) -> None:
        super().__init__()
        self.widen = Conv(inputs, outputs, 1.0, norm=not takes_pixels)
        self.norm = MapNorm(outputs)
        self.blocks = nn.Sequential(Residual(outputs), Residual(outputs))

    def forward(self, x: Tensor) -> Tensor:
        refined: Tensor = self.blocks(self.shrink(x))
        return refined

    def shrink(self, x: Tensor) -> Tensor:
        # ReLU commutes with the maximum, and after pooling it has a quarter of the work.
        pooled = functional.max_pool2d(self.widen(x), 3, stride=2, padding=1)
        normalised: Tensor = self.norm(functional.relu(pooled))
        return normalised


class ImpalaEncoder(FrameEncoder):
    """Stacks of convolutions, then one dense layer.

    On a CPU, when no gradient is needed, wide stacks use Winograd's faster convolution.

    Args:
        size: The frames' height and width.
        channels: The width of each stack. VPT 1x has these, and 2x and 3x their multiples.
        features: The length of the output.
        inputs: The channels that `encode` takes, if a layer comes before it. Null is RGB.
    """

    def __init__(
        self,
        *,
        size: Sequence[int] = (128, 128),
        channels: Sequence[int] = (64, 128, 128),
        features: int = 256,
        inputs: int | None = None,
    ) -> None:
        super().__init__()
        height, width = size
        self.size, self.shape = (height, width), (features,)
        self.stacks = nn.Sequential(
            *(
                Stack(*pair, takes_pixels=place == 0 and inputs is None)
                for place, pair in enumerate(pairwise((inputs or 3, *channels)))
            )
        )
        self.block_channels = tuple(count for count in channels for _ in range(2))
        shrink = 2 ** len(channels)
        area = ceil(height / shrink) * ceil(width / shrink)
        self.dense = LinearUnit(channels[-1] * area, features, 1.4)

    def encode(self, images: Tensor) -> Tensor:
        if self.suits_winograd and self._may_skip_modules(images):
            from craftzoo.zoo.kernels.winograd import run_stacks  # Numba takes a while to load.

            maps = run_stacks(list(self.stacks), images)
        else:
            maps = self.stacks(images)
        features: Tensor = self.dense(maps.flatten(1))
        return features

    @property
    def suits_winograd(self) -> bool:
        """Whether its widths suit the faster kernels. Nothing is timed, so all runs agree."""
        return all(count >= _FEWEST_CHANNELS and not count % 16 for count in self.block_channels)

    def _may_skip_modules(self, images: Tensor) -> bool:
        if not runs_eagerly_on_cpu(images) or images.dtype not in (torch.float32, torch.bfloat16):
            return False
        tensors = (images, *self.stacks.parameters())
        learns = torch.is_grad_enabled() and any(one.requires_grad for one in tensors)
        is_hooked = any(m._forward_hooks or m._forward_pre_hooks for m in self.stacks.modules())
        return len(images) > 0 and not learns and not is_hooked

    def modulated(self, frames: Tensor, modulation: Modulation) -> Tensor:
        x, films = self.images(frames), iter(modulation)
        for stack in cast(Iterable[Stack], self.stacks):
            x = stack.shrink(x)
            for block in stack.blocks:
                x = modulate(block(x), *next(films))
        features: Tensor = self.dense(x.flatten(1))
        return features.reshape(*frames.shape[:-3], *self.shape)
