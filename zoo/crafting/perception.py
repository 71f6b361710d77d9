"""The pointer's perception: locating the cursor, and classifying the item at a point.

Points are (x, y), from -1 at the frame's top left to 1 at its bottom right.
"""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from craftzoo.errors import InputError
from craftzoo.zoo.layers.background import Background
from craftzoo.zoo.layers.encoder import FrameEncoder

_ROWS, _COLUMNS = 8, 4  # the stride in pixels, which is about the cursor's size in a square frame


class PointMixture(NamedTuple):
    """A distribution over points: `log_weights` `(N, P)` and `points` `(N, P, 2)`."""

    log_weights: Tensor
    points: Tensor

    def mean(self) -> Tensor:
        return (self.log_weights.exp()[:, None] @ self.points)[:, 0]


class Screen(FrameEncoder):
    """The pointer's frame encoder. It subtracts the background, and can locate the cursor."""

    def __init__(self, size: Sequence[int], channels: Sequence[int]) -> None:
        super().__init__()
        height, width = size
        if min(size) < 1 or height % _ROWS or width % _COLUMNS:
            raise InputError(
                f"The size is {height}x{width}. Make the height a multiple of {_ROWS}, and the "
                f"width of {_COLUMNS}."
            )
        first, second = channels
        self.size, self.shape = (height, width), (3, height, width)
        self.background = Background(self.size)
        self.convs = nn.Sequential(
            nn.Conv2d(3, first, 4, stride=4),
            nn.ReLU(inplace=True),
            nn.Conv2d(first, second, (4, 3), stride=(2, 1), padding=1),
            nn.ReLU(inplace=True),
        )
        self.marks = nn.Linear(second, 3)  # a score, and a shift from the place's centre
        for conv in self.convs[::2]:
            nn.init.kaiming_normal_(conv.get_parameter("weight"))

    def forward(self, frames: Tensor) -> Tensor:
        images: Tensor = self.background(frames.reshape(-1, *frames.shape[-3:]))
        return images.view(*frames.shape[:-3], *self.shape)

    def cursor(self, images: Tensor) -> PointMixture:
        """Where the cursor is in each of `images` `(N, 3, H, W)`."""
        features = self.convs(images)
        marks = self.marks(features.permute(0, 2, 3, 1).flatten(1, 2)).float()
        rows, columns = features.shape[2:]
        shifts = marks[..., 1:].tanh() * marks.new_tensor([3 / columns, 3 / rows])
        return PointMixture(
            marks[..., 0].log_softmax(dim=1), _lattice(rows, columns, marks) + shifts
        )


class Glimpse(nn.Module):
    """Classifies the item at a point, from a crop around it. One network serves every point.

    Args:
        size: The crop's height and width, in pixels.
        width: The width of its hidden layers.
        outputs: How many numbers it gives for a point.
    """

    def __init__(self, size: Sequence[int], width: int, outputs: int) -> None:
        super().__init__()
        self.rows, self.columns = size
        self.network = mlp(3 * self.rows * self.columns, width, outputs)

    def forward(self, images: Tensor, points: Tensor) -> Tensor:
        """Look at `points` `(N, K, 2)` of `images` `(N, 3, H, W)`: `(N, K, outputs)`."""
        extent = points.new_tensor([self.columns / images.shape[3], self.rows / images.shape[2]])
        around = points.detach()[:, :, None] + extent * _lattice(self.rows, self.columns, points)
        pixels = functional.grid_sample(images, around.to(images.dtype), align_corners=False)
        outputs: Tensor = self.network(pixels.transpose(1, 2).flatten(2))
        return outputs.float()


def mlp(inputs: int, width: int, outputs: int) -> nn.Sequential:
    layers = nn.Linear(inputs, width), nn.ReLU(True), nn.Linear(width, width), nn.ReLU(True)
    return nn.Sequential(*layers, nn.Linear(width, outputs))


def _lattice(rows: int, columns: int, like: Tensor) -> Tensor:
    """The centres of so many equal parts of the frame, row by row: `(rows * columns, 2)`."""
    ys, xs = ((2 * torch.arange(n, device=like.device) + 1) / n - 1 for n in (rows, columns))
    return torch.cartesian_prod(ys, xs).flip(1)
