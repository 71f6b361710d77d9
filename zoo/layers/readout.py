"""From a grid of features to one vector, optionally conditioned on a goal."""

from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional

from craftzoo.errors import InputError

Grid = tuple[int, int, int]
"""The channels, rows and columns of a frame's features."""


def distances(grids: Tensor, row: float, column: float) -> Tensor:
    """The Manhattan distance from a position to each cell of `grids`, `(rows, columns)`."""
    down, across = (
        (torch.arange(size, device=grids.device) - place).abs().long()
        for size, place in zip(grids.shape[-2:], (row, column), strict=True)
    )
    return down[:, None] + across


class Readout(nn.Module):
    """3x3 convolutions and a dense layer.

    A goal scales and shifts the channels of each convolution (FiLM, Perez et al. 2018), so that it
    decides what is looked for, not only what is done about it.

    Args:
        grid: The shape of the input.
        width: The length of the output.
        goal_width: The length of the goal, or 0 for none.
        channels: The width of each convolution.
        focus: The row and column of the player, on a screen that follows them. Cells count for
            less the farther they are from it, so that what is within reach is learnt first.
    """

    def __init__(
        self,
        grid: Grid,
        width: int,
        goal_width: int,
        *,
        channels: Sequence[int] = (32,),
        focus: Sequence[int] | None = None,
    ) -> None:
        super().__init__()
        if focus and not (len(focus) == 2 and 0 <= focus[0] < grid[1] and 0 <= focus[1] < grid[2]):
            raise InputError(f"The focus {focus} is not a cell of a {grid[1]}x{grid[2]} grid.")
        self.focus = focus
        widths = (grid[0], *channels)
        self.convs = nn.ModuleList(nn.Conv2d(*pair, 3, padding=1) for pair in pairwise(widths))
        self.dense = nn.Linear(widths[-1] * grid[1] * grid[2], width)
        if goal_width:
            self.films = nn.ModuleList(nn.Linear(goal_width, 2 * size) for size in channels)
            self.shift = nn.Linear(goal_width, width, bias=False)

    def forward(self, x: Tensor, goal: Tensor | None = None) -> Tensor:
        """Map `(N, C, rows, columns)` and `(N, G)` to `(N, width)`."""
        for place, conv in enumerate(self.convs):
            x = conv(x)
            if goal is not None:
                scale, shift = self.films[place](goal)[..., None, None].chunk(2, dim=1)
                x = x * (1 + scale) + shift
            x = functional.relu(x, inplace=True)
        if self.focus:
            x = x * (2 / (1 + distances(x, *self.focus))).square().to(x.dtype)
        vector: Tensor = self.dense(x.permute(0, 2, 3, 1).flatten(1))  # channels are last in memory
        return vector if goal is None else vector + self.shift(goal)
