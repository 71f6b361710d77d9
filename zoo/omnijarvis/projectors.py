"""Visual projectors: from a frame's grid of features to a language model's input tokens."""

from collections.abc import Callable

import torch
from torch import Tensor, nn
from torch.nn import functional

from craftzoo.zoo.groot.egocentric import RingPool
from craftzoo.zoo.layers.readout import Grid
from craftzoo.zoo.layers.settings import check_at_least


class Observer(nn.Module):
    """A visual projector. It maps `(N, C, rows, columns)` to `(N, tokens, D)`."""

    tokens: int


class CellObserver(Observer):
    """A token for each cell of a coarser grid, through two layers as in LLaVA."""

    def __init__(self, grid: Grid, width: int, *, rows: int = 4, columns: int = 4) -> None:
        super().__init__()
        check_at_least(1, rows=rows, columns=columns)
        self.cells = min(rows, grid[1]), min(columns, grid[2])
        self.tokens = self.cells[0] * self.cells[1]
        self.project = nn.Sequential(nn.Linear(grid[0], width), nn.GELU(), nn.Linear(width, width))

    def forward(self, grids: Tensor) -> Tensor:
        cells = functional.adaptive_avg_pool2d(grids, self.cells)
        tokens: Tensor = self.project(cells.flatten(2).transpose(1, 2))
        return tokens


class RingObserver(Observer):
    """One token, for a screen that is centred on the player and has a status strip below."""

    tokens = 1

    def __init__(
        self, grid: Grid, width: int, *, strip_rows: int = 0, channels: int = 16, hidden: int = 128
    ) -> None:
        super().__init__()
        self.pool = RingPool(grid, strip_rows, channels)
        seen = self.pool.view_width + self.pool.strip_width
        self.project = nn.Sequential(nn.Linear(seen, hidden), nn.ReLU(), nn.Linear(hidden, width))

    def forward(self, grids: Tensor) -> Tensor:
        tokens: Tensor = self.project(torch.cat(self.pool(grids), dim=1))[:, None]
        return tokens


OBSERVERS: dict[str, Callable[..., Observer]] = {"cells": CellObserver, "rings": RingObserver}
