"""The pointer's eyes: a map of features that keeps positions.

Points are (x, y), from -1 at the frame's top left to 1 at its bottom right.
"""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from craftzoo.errors import InputError
from craftzoo.zoo.layers.background import Background
from craftzoo.zoo.layers.encoder import FrameEncoder

_ROWS, _COLUMNS = 8, 4  # Pixels for each place. A square frame squeezes a slot to about this shape.


class ScreenEncoder(FrameEncoder):
    """Three convolutions, which give a map `(C, H / 8, W / 4)`.

    Args:
        size: The frames' height and width.
        channels: The widths of the convolutions.
    """

    def __init__(
        self, *, size: Sequence[int] = (128, 128), channels: Sequence[int] = (16, 32, 48)
    ) -> None:
        super().__init__()
        height, width = size
        if min(size) < 1 or height % _ROWS or width % _COLUMNS:
            raise InputError(
                f"The size is {height}x{width}. Make the height a multiple of {_ROWS}, and the "
                f"width of {_COLUMNS}."
            )
        first, second, third = channels
        self.size, self.shape = (height, width), (third, height // _ROWS, width // _COLUMNS)
        self.background = Background(self.size)
        self.convs = nn.ModuleList(
            [
                nn.Conv2d(3, first, 4, stride=(4, 2), padding=(0, 1)),
                nn.Conv2d(first, second, 4, stride=2, padding=1),
                nn.Conv2d(second, third, 1),
            ]
        )
        for name, parameter in self.convs.named_parameters():
            nn.init.kaiming_normal_(parameter) if "weight" in name else nn.init.zeros_(parameter)

    def forward(self, frames: Tensor) -> Tensor:
        features: Tensor = self.background(frames.reshape(-1, *frames.shape[-3:]))
        for conv in self.convs:
            features = functional.relu(conv(features), inplace=True)
        return features.unflatten(0, frames.shape[:-3])


def centres(features: Tensor) -> Tensor:
    """The point of each place of a map `(N, C, rows, columns)`, row by row: `(P, 2)`."""
    rows, columns = (
        (2 * torch.arange(count, device=features.device) + 1) / count - 1
        for count in features.shape[2:]
    )
    return torch.cartesian_prod(rows, columns).flip(1)


def read(features: Tensor, points: Tensor) -> Tensor:
    """Interpolate a map `(N, C, rows, columns)` at `points` `(N, K, 2)`: `(N, K, C)`."""
    rows, columns = features.shape[2:]
    size = points.new_tensor([columns, rows])
    exact = ((points.detach() + 1) * size / 2 - 0.5).clamp(size * 0, size - 1.001)
    corners = exact.floor()[:, :, None] + exact.new_tensor([[0, 0], [1, 0], [0, 1], [1, 1]])
    weights = (1 - (corners - exact[:, :, None]).abs()).prod(dim=-1)
    # `grid_sample` would do this, but is several times slower with the channels last.
    frames = torch.arange(len(points), device=points.device)[:, None, None]
    places = (frames * rows + corners[..., 1].long()) * columns + corners[..., 0].long()
    table = features.permute(0, 2, 3, 1).flatten(0, 2)
    picked = table.index_select(0, places.flatten()).unflatten(0, places.shape)
    return (picked * weights[..., None]).sum(dim=2)
