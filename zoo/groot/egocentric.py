"""Small posteriors and a prior for screens that are centred on the player.

Such a screen has a view of the world above a status bar, called the strip. What a skill acts on
lies at some distance from the centre, in any direction, and its result shows as a change in the
strip. Encoders that build this in need little data.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional

from craftzoo.errors import InputError
from craftzoo.zoo.groot.fsq import Code
from craftzoo.zoo.groot.latents import Gaussian, GaussianHead, Latent, latent_head
from craftzoo.zoo.groot.padding import ends, masked_mean, unpack
from craftzoo.zoo.layers.readout import Grid, distances

_RINGS = 4  # The centre, its neighbours, theirs, and the rest.
_INITIAL_LOG_VARIANCE = -4.0  # With more noise, the policy first learns to ignore its goal.


class RingPool(nn.Module):
    """Averages the view's cells in concentric rings around its centre, and flattens the strip."""

    def __init__(self, grid: Grid, strip_rows: int, channels: int) -> None:
        super().__init__()
        depth, rows, columns = grid
        if not 0 <= strip_rows < rows:
            raise InputError(f"strip_rows is {strip_rows}, but the encoder gives {rows} rows.")
        self.rows = rows - strip_rows
        self.cell = nn.Linear(depth, channels)
        self.view_width, self.strip_width = _RINGS * channels, strip_rows * columns * depth

    def forward(self, grids: Tensor) -> tuple[Tensor, Tensor]:
        """Map `(N, C, rows, columns)` to `(N, view_width)` and `(N, strip_width)`."""
        cells = grids.permute(0, 2, 3, 1)
        view = functional.relu(self.cell(cells[:, : self.rows].flatten(1, 2)))
        centre = (self.rows - 1) / 2, (grids.shape[3] - 1) / 2
        ring = distances(grids, *centre)[: self.rows].clamp(max=_RINGS - 1).flatten()
        members = functional.one_hot(ring, _RINGS).T.to(view.dtype)
        weights = members / members.sum(dim=1, keepdim=True).clamp(min=1)
        return (weights @ view).flatten(1), cells[:, self.rows :].flatten(1)


class RingPosterior(nn.Module):
    """Encodes a clip from its mean view, its last view, and the change since its first frame.

    Only the strip's change is used, so a goal does not depend on what the player began with.
    """

    def __init__(
        self,
        grid: Grid,
        latent: Latent,
        *,
        strip_rows: int = 0,
        channels: int = 16,
        hidden: int = 128,
    ) -> None:
        super().__init__()
        self.pool = RingPool(grid, strip_rows, channels)
        self.dense = nn.Linear(3 * self.pool.view_width + 2 * self.pool.strip_width, hidden)
        self.head = latent_head(hidden, latent, _INITIAL_LOG_VARIANCE)

    def forward(self, grids: Tensor, mask: Tensor) -> Gaussian | Code:
        """Encode clips, given the grids of the frames where `mask` `(B, K)` is true."""
        view, strip = self.pool(grids)
        first, last = ends(mask)
        change = strip[last] - strip[first]
        seen = [masked_mean(unpack(view, mask), mask), view[last], view[last] - view[first]]
        hidden = self.dense(torch.cat([*seen, change, change.abs()], dim=1))
        return self.head.forward(functional.relu(hidden))


class StripPosterior(nn.Module):
    """Encodes a clip from the change in the strip alone: what it achieved, but not how."""

    def __init__(
        self, grid: Grid, latent: Latent, *, strip_rows: int = 1, hidden: int = 128
    ) -> None:
        super().__init__()
        depth, rows, columns = grid
        if not 0 < strip_rows <= rows:
            raise InputError(f"strip_rows is {strip_rows}. It must be from 1 to {rows}.")
        self.strip_rows = strip_rows
        self.dense = nn.Linear(2 * depth * strip_rows * columns, hidden)
        self.head = latent_head(hidden, latent, _INITIAL_LOG_VARIANCE)

    def forward(self, grids: Tensor, mask: Tensor) -> Gaussian | Code:
        first, last = ends(mask)
        strip = grids[:, :, -self.strip_rows :].flatten(1)
        change = strip[last] - strip[first]
        hidden = self.dense(torch.cat([change, change.abs()], dim=1))
        return self.head.forward(functional.relu(hidden))


class RingPrior(nn.Module):
    """The distribution of the goal, given only the first frame."""

    def __init__(
        self,
        grid: Grid,
        goal_width: int,
        *,
        strip_rows: int = 0,
        channels: int = 16,
        hidden: int = 64,
    ) -> None:
        super().__init__()
        self.pool = RingPool(grid, strip_rows, channels)
        self.dense = nn.Linear(self.pool.view_width + self.pool.strip_width, hidden)
        self.head = GaussianHead(hidden, goal_width)

    def forward(self, grids: Tensor) -> Gaussian:
        return self.head.forward(functional.relu(self.dense(torch.cat(self.pool(grids), dim=1))))
