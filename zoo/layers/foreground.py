"""Selecting the few patches of a menu that differ from its mean frame."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from craftzoo.errors import InputError
from craftzoo.recordings.resize import Size
from craftzoo.zoo.layers.background import SPREAD, Background

_LEVELS = 5  # of each of red, green and blue
COLOURS = _LEVELS**3
_NOTICED = 25.0  # A pixel this far from the mean frame's is foreground.


class Patches(NamedTuple):
    """The K patches of each of N frames that differ most from the mean frame.

    Attributes:
        pixels: `(N, K, 3 * area)`, less the mean frame's.
        colours: `(N, K, COLOURS)`: how many of the pixels that differ have each colour.
        places: `(N, K, 2)`, down and across, from -1 to 1.
        change: `(N, rows * columns)`: how much every patch differs, from 0 to 1.
    """

    pixels: Tensor
    colours: Tensor
    places: Tensor
    change: Tensor


class Foreground(nn.Module):
    """Selects the `kept` patches that differ most from the background. It has no parameters."""

    def __init__(self, size: Size, patch: Size, kept: int) -> None:
        super().__init__()
        (height, width), (down, across) = size, patch
        if min(patch) < 1 or height % down or width % across:
            raise InputError(f"{down}x{across} patches do not tile {height}x{width} frames.")
        self.grid = rows, columns = height // down, width // across
        if not 1 <= kept <= rows * columns:
            raise InputError(f"Cannot keep {kept} of a frame's {rows * columns} patches.")
        self.patch, self.kept = patch, kept
        self.background = Background(size)

    def forward(self, frames: Tensor) -> Patches:
        """For uint8 `(N, H, W, 3)`."""
        self.background.observe(frames)
        (rows, columns), (down, across), mean = self.grid, self.patch, self.background.mean
        usual = mean.round().to(torch.uint8)  # Bytes are four times less to read than floats.
        change = torch.maximum(frames, usual).sub_(torch.minimum(frames, usual))
        change = change.reshape(len(frames), rows, down, -1).amax(dim=2).to(mean.dtype)
        change = change.view(len(frames), rows * columns, -1).mean(dim=2) / 255
        chosen = change.topk(self.kept).indices
        row, column = chosen // columns, chosen % columns
        # A frame is read as lines of a patch's width. These are the chosen patches' lines.
        lines = (row[..., None] * down + torch.arange(down, device=row.device)) * columns
        lines = lines + column[..., None]
        starts = torch.arange(len(frames), device=row.device)[:, None, None] * rows * down * columns
        seen = frames.reshape(-1, 3 * across).index_select(0, (starts + lines).flatten())
        seen = seen.to(mean.dtype).view(*chosen.shape, -1, 3)
        expected = mean.reshape(-1, 3 * across).index_select(0, lines.flatten())
        difference = seen - expected.view_as(seen)
        colours = _count_colours(seen, difference)
        places = torch.stack([(2 * row + 1) / rows, (2 * column + 1) / columns], dim=-1) - 1
        return Patches(difference.div_(SPREAD).flatten(2), colours, places.to(mean.dtype), change)


def _count_colours(seen: Tensor, difference: Tensor) -> Tensor:
    """From pixels `(..., area, 3)` to `(..., COLOURS)`. Products sum three numbers the fastest."""
    digits = seen.new_tensor([_LEVELS**2, _LEVELS, 1])
    colour = ((seen * (_LEVELS / 256)).floor_() @ digits).long()
    noticed = (difference.square() @ torch.ones_like(digits) > _NOTICED**2).to(seen.dtype)
    return seen.new_zeros(*seen.shape[:-2], COLOURS).scatter_add_(-1, colour, noticed)
