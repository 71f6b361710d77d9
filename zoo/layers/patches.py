"""A frame encoder cheap enough to train on a CPU."""

from collections.abc import Sequence
from math import prod

import torch
from torch import Tensor, nn
from torch.nn import functional

from craftzoo.errors import InputError
from craftzoo.zoo.layers.encoder import FrameEncoder
from craftzoo.zoo.layers.readout import Readout

_CENTRE, _SPREAD = 96.0, 64.0  # roughly the mean and standard deviation of a game's pixels
_PIXELS_AT_ONCE = 2**18  # On a CPU, more fall out of the cache between conversion and use.


class PatchEncoder(FrameEncoder):
    """Embeds each square patch on its own, which gives a grid `(C, rows, columns)`.

    If the game is drawn in tiles, set `patch` to their size, so that each patch is one tile.
    Pixels left over at the right and the bottom are ignored.

    Args:
        size: The frames' height and width.
        patch: The side of a patch, in pixels.
        hidden: The width of the layer between a patch's pixels and its embedding.
        channels: The length of that embedding.
        features: If set, convolutions and a dense layer reduce the grid to a vector this long.
        convs: The width of each of those convolutions.
        focus: The row and column of the player's patch. The dense layer gives nearer patches
            more weight. See `Readout`.
    """

    def __init__(
        self,
        *,
        size: Sequence[int] = (64, 64),
        patch: int = 8,
        hidden: int = 32,
        channels: int = 16,
        features: int | None = None,
        convs: Sequence[int] = (32,),
        focus: Sequence[int] | None = None,
    ) -> None:
        super().__init__()
        height, width = size
        if not 1 <= patch <= min(size):
            raise InputError(f"A patch of {patch} pixels does not fit in {height}x{width} frames.")
        self.size, self.patch = (height, width), patch
        self.grid = (channels, height // patch, width // patch)
        self.shape = self.grid if features is None else (features,)
        self.pixels = nn.Linear(3 * patch**2, hidden)
        self.embed = nn.Linear(hidden, channels)
        nn.init.kaiming_normal_(self.embed.weight)
        self.readout = None
        if features is not None:
            self.readout = Readout(self.grid, features, 0, channels=convs, focus=focus)

    def forward(self, frames: Tensor) -> Tensor:
        # The pixels' normalisation is folded into the weights, which is far faster.
        weight = self.pixels.weight / _SPREAD
        bias = self.pixels.bias - _CENTRE * weight.sum(dim=1)
        kernel = weight.view(-1, self.patch, self.patch, 3).permute(0, 3, 1, 2)

        def embedded(some: Tensor) -> Tensor:
            images = some.permute(0, 3, 1, 2).to(weight.dtype)
            hidden = functional.conv2d(images, kernel, bias, stride=self.patch).permute(0, 2, 3, 1)
            patches: Tensor = self.embed(functional.relu(hidden))
            return patches

        flat = frames.reshape(-1, *frames.shape[-3:])
        if flat.is_cpu and not weight.requires_grad:
            parts = torch.split(flat, max(1, _PIXELS_AT_ONCE // prod(self.size)))
            features = torch.cat([embedded(part) for part in parts]).permute(0, 3, 1, 2)
        else:
            features = embedded(flat).permute(0, 3, 1, 2)
        if self.readout is not None:
            features = self.readout(features)
        return features.reshape(*frames.shape[:-3], *self.shape)
