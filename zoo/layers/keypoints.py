"""A frame encoder for menus, where what matters is where a few small things are."""

from collections.abc import Sequence
from math import prod
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from craftzoo.zoo.layers.encoder import FrameEncoder
from craftzoo.zoo.layers.film import Modulation
from craftzoo.zoo.layers.foreground import COLOURS, Foreground
from craftzoo.zoo.layers.settings import check_at_least

# Adam moves all weights at the same rate, so these factors decide what is learnt first.
_SHARPNESS, _WHERE, _WHAT, _MAP = 2.0, 4.0, 0.3, 0.3


class Attended(NamedTuple):
    """The encoder's output, and where its steered keypoints look in each of the N frames.

    Attributes:
        scores: `(N, steered, kept)`, each keypoint's logits over the patches.
        places: `(N, kept, 2)`, the patches' centres, down and across, from -1 to 1.
    """

    features: Tensor
    scores: Tensor
    places: Tensor


class _Residual(nn.Module):
    def __init__(self, channels: int) -> None:
        super().__init__()
        self.first, self.second = nn.Linear(channels, channels), nn.Linear(channels, channels)

    def forward(self, x: Tensor) -> Tensor:
        refined = x + self.second(functional.relu(self.first(x), inplace=True))
        return functional.layer_norm(refined, x.shape[-1:])


class KeypointEncoder(FrameEncoder):
    """Residual blocks on each patch of a frame, then a spatial soft argmax (Levine et al. 2016).

    Only the patches that differ most from the mean frame are read: their pixels, and their counts
    of colours, which tell icons apart wherever the patches happen to cut them. The output combines
    each keypoint's position, the features at the `plain` keypoints, and a coarse foreground map.

    Args:
        size: The frames' height and width.
        patch: A patch's, which must divide them.
        kept: How many patches of each frame are read.
        channels: The length of a patch's features.
        blocks: How many residual blocks refine them.
        plain: The number of keypoints that do not depend on the goal.
        steered: The number of keypoints that do.
        features: The length of the output.
    """

    usual_scale: Tensor

    def __init__(
        self,
        *,
        size: Sequence[int] = (128, 128),
        patch: Sequence[int] = (8, 8),
        kept: int = 40,
        channels: int = 48,
        blocks: int = 1,
        plain: int = 4,
        steered: int = 4,
        features: int = 128,
    ) -> None:
        super().__init__()
        check_at_least(1, channels=channels, blocks=blocks, plain=plain, steered=steered)
        check_at_least(1, features=features)
        (height, width), (down, across) = size, patch
        self.size, self.shape = (height, width), (features,)
        self.block_channels = (channels,) * blocks
        self.foreground = Foreground(self.size, (down, across), kept)
        self.pixels = nn.Linear(3 * down * across, channels)
        self.colours = nn.Linear(COLOURS, channels, bias=False)
        self.blocks = nn.ModuleList(_Residual(channels) for _ in range(blocks))
        self.plain = nn.Linear(channels, plain, bias=False)
        self.steered = nn.Linear(channels, steered, bias=False)
        self.where = nn.Linear(2 * (plain + steered), features)
        self.what = nn.Linear(channels * plain, features, bias=False)
        self.map = nn.Linear(prod(self.foreground.grid), features, bias=False)
        self.register_buffer("usual_scale", torch.ones(channels))
        nn.init.zeros_(self.plain.weight)
        nn.init.normal_(self.colours.weight, std=0.3)

    def forward(self, frames: Tensor) -> Tensor:
        one = self.plain.weight.new_ones(1, self.block_channels[0])
        return self.modulated(frames, [(one, 0 * one)] * len(self.blocks))

    def modulated(self, frames: Tensor, modulation: Modulation) -> Tensor:
        return self.attend(frames, modulation).features

    def attend(self, frames: Tensor, modulation: Modulation) -> Attended:
        """As `modulated`, and also where the steered keypoints look."""
        pixels, colours, places, change = self.foreground(frames.reshape(-1, *frames.shape[-3:]))
        x = functional.relu(self.pixels(pixels) + self.colours(colours.sqrt()), inplace=True)
        refined = [self.blocks[0](x)]
        for block, (scale, shift) in zip(self.blocks[1:], modulation[:-1], strict=True):
            refined.append(block(torch.addcmul(shift[:, None], refined[-1], scale[:, None])))
        # Before any training, each keypoint is the centre of all that differs from the mean frame.
        mass = (colours.sum(dim=-1, keepdim=True) + 0.5).log()
        # The last shift is the same for every patch, so a soft argmax would not see it.
        asked = refined[-1] * self._unusual(modulation[-1][0])[:, None]
        heats = _SHARPNESS * torch.cat([self.plain(refined[0]), self.steered(asked)], dim=-1)
        scores = (heats + mass).mT  # (N, keypoints, kept)
        attention = scores.softmax(dim=-1)
        where = (attention @ places).flatten(1)
        what = (attention[:, : self.plain.out_features] @ refined[0]).flatten(1)
        features = self.where(_WHERE * where) + self.what(_WHAT * what) + self.map(_MAP * change)
        features = functional.relu(features).reshape(*frames.shape[:-3], *self.shape)
        return Attended(features, scores[:, self.plain.out_features :], places)

    def _unusual(self, scale: Tensor) -> Tensor:
        """`scale` less its running mean over goals, with a gradient that sums to 0 over a batch.

        What helps under every goal is then left to the plain keypoints. Otherwise the steered ones
        all settle on the cursor, which pays at once, and never learn to find an item.
        """
        unusual = scale - self.usual_scale
        if self.training:
            mean = scale.mean(dim=0)
            unusual = unusual - (mean - mean.detach())
            self.usual_scale.lerp_(mean.detach().to(self.usual_scale), 0.1)
        return unusual
