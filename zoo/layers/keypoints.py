"""A frame encoder for menus, where what matters is where a few small things are."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from craftzoo.errors import InputError
from craftzoo.zoo.layers.background import SPREAD, Background
from craftzoo.zoo.layers.encoder import FrameEncoder
from craftzoo.zoo.layers.film import Modulation

_SPAN = 4.0  # Positions run from minus this to this, so that they outweigh what is found there.


class _Residual(nn.Module):
    def __init__(self, channels: int) -> None:
        super().__init__()
        self.first, self.second = nn.Linear(channels, channels), nn.Linear(channels, channels)

    def forward(self, x: Tensor) -> Tensor:
        refined: Tensor = self.second(functional.relu(self.first(x), inplace=True))
        return x + refined


class KeypointEncoder(FrameEncoder):
    """Residual blocks on each patch of a frame, then a spatial soft argmax (Levine et al. 2016).

    Most of a menu never changes, so only the patches that differ most from the mean frame are read.
    Each keypoint gives its position and the features there.

    Args:
        size: The frames' height and width.
        patch: A patch's, which must divide them.
        kept: How many patches of each frame are read.
        channels: The length of a patch's features.
        blocks: How many residual blocks refine them.
        keypoints: How many places are picked out.
        features: The length of the output.
    """

    def __init__(
        self,
        *,
        size: Sequence[int] = (128, 128),
        patch: Sequence[int] = (8, 8),
        kept: int = 64,
        channels: int = 32,
        blocks: int = 2,
        keypoints: int = 8,
        features: int = 128,
    ) -> None:
        super().__init__()
        (height, width), (down, across) = size, patch
        if min(patch) < 1 or height % down or width % across:
            raise InputError(f"{down}x{across} patches do not tile {height}x{width} frames.")
        self.size, self.shape, self.patch = (height, width), (features,), (down, across)
        self.grid = rows, columns = height // down, width // across
        if not 1 <= kept <= rows * columns:
            raise InputError(f"Cannot keep {kept} of a frame's {rows * columns} patches.")
        self.kept, self.block_channels = kept, (channels,) * blocks
        self.background = Background(self.size)
        self.pixels = nn.Linear(3 * down * across, channels)
        self.coordinates = nn.Linear(2, channels, bias=False)
        self.blocks = nn.ModuleList(_Residual(channels) for _ in range(blocks))
        self.heat = nn.Linear(channels, keypoints, bias=False)
        self.where = nn.Linear(2 * keypoints, features)
        self.what = nn.Linear(channels * keypoints, features, bias=False)
        nn.init.zeros_(self.coordinates.weight)

    def forward(self, frames: Tensor) -> Tensor:
        return self.modulated(frames, ())

    def modulated(self, frames: Tensor, modulation: Modulation) -> Tensor:
        patches, places = self._foreground(frames.reshape(-1, *frames.shape[-3:]))
        x = functional.relu(self.pixels(patches) + self.coordinates(places), inplace=True)
        for number, block in enumerate(self.blocks):
            x = block(x)
            if modulation:
                scale, shift = modulation[number]
                x = torch.addcmul(shift[:, None], x, scale[:, None])
        attention = self.heat(x).transpose(1, 2).softmax(dim=-1)  # (N, keypoints, kept)
        where, what = attention @ (_SPAN * places), attention @ x
        features = functional.relu(self.where(where.flatten(1)) + self.what(what.flatten(1)))
        return features.reshape(*frames.shape[:-3], *self.shape)

    def _foreground(self, frames: Tensor) -> tuple[Tensor, Tensor]:
        """The kept patches of `(N, H, W, 3)` less the mean, and their places from -1 to 1."""
        self.background.observe(frames)
        (rows, columns), (down, across), mean = self.grid, self.patch, self.background.mean
        usual = mean.round().to(torch.uint8)  # Bytes are four times less to read than floats.
        change = torch.maximum(frames, usual).sub_(torch.minimum(frames, usual))
        change = change.view(len(frames), rows, down, -1).amax(dim=2).float()
        chosen = change.view(len(frames), rows * columns, -1).sum(dim=2).topk(self.kept).indices
        row, column = chosen // columns, chosen % columns
        # As lines of a patch's width: those of each chosen patch, counted within its own frame.
        lines = (row[..., None] * down + torch.arange(down, device=row.device)) * columns
        lines = lines + column[..., None]
        starts = torch.arange(len(frames), device=row.device)[:, None, None] * rows * down * columns
        seen = frames.reshape(-1, 3 * across).index_select(0, (starts + lines).flatten())
        expected = mean.view(-1, 3 * across).index_select(0, lines.flatten())
        patches = seen.to(mean.dtype).sub_(expected).div_(SPREAD).view(*chosen.shape, -1)
        places = torch.stack([(2 * row + 1) / rows, (2 * column + 1) / columns], dim=-1) - 1
        return patches, places.to(mean.dtype)
