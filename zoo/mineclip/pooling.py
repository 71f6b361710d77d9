"""Temporal pooling: from frame features `(B, T, *shape)` to a clip's embedding `(B, G)`."""

from collections.abc import Callable, Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from craftzoo.errors import InputError
from craftzoo.zoo.mineclip.towers import attend, check_width, normal

Shape = tuple[int, ...]


class MeanPool(nn.Module):
    """The `avg` variant. It ignores the order of the frames."""

    def __init__(self, shape: Shape, width: int, clip_length: int) -> None:
        super().__init__()
        _require_vectors(shape, width)

    def forward(self, features: Tensor) -> Tensor:
        return features.mean(dim=1)


class AttentionPool(nn.Module):
    """The `attn` variant: a transformer over at most `positions` frames, and then their mean."""

    def __init__(
        self, shape: Shape, width: int, clip_length: int, *, blocks: int = 2, positions: int = 32
    ) -> None:
        super().__init__()
        _require_vectors(shape, width)
        check_width(width)
        if clip_length > positions:
            raise InputError(
                f"clip_length is {clip_length}, and the pool has {positions} positions."
            )
        self.positions = normal(positions, width, std=1.0)
        self.blocks = nn.Sequential(*(_GatedBlock(width) for _ in range(blocks)))
        self.norm = nn.LayerNorm(width)

    def forward(self, features: Tensor) -> Tensor:
        _, steps, width = features.shape
        frames: Tensor = self.norm(self.blocks(features + self.positions[:steps] * width**-0.5))
        return frames.mean(dim=1)


class _GatedBlock(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.attention_norm, self.mlp_norm = nn.LayerNorm(width), nn.LayerNorm(width)
        self.q, self.k, self.v, self.out = (nn.Linear(width, width, bias=False) for _ in range(4))
        self.up, self.down = nn.Linear(width, 8 * width), nn.Linear(4 * width, width)

    def forward(self, x: Tensor) -> Tensor:
        normed = self.attention_norm(x)
        mixed: Tensor = self.out(attend(self.q(normed), self.k(normed), self.v(normed)))
        x = x + mixed
        value, gate = self.up(self.mlp_norm(x)).chunk(2, dim=-1)
        change: Tensor = self.down(value * functional.silu(gate))
        return x + change


class ChangePool(nn.Module):
    """Embeds the change in the encoder's grid between a clip's first and last frame.

    It leaves out the scenery, so a skill has nearly the same embedding wherever it is done.

    Args:
        strip_rows: The rows at the bottom that show the inventory. Only their change is seen. At
            0, it is the change of the whole grid.
        focus: The player's cell. If given, it and its neighbours are seen too, before and after:
            drinking when not thirsty changes nothing in the strip.
        hidden: The width of the layer in between.
    """

    def __init__(
        self,
        shape: Shape,
        width: int,
        clip_length: int,
        *,
        strip_rows: int = 0,
        focus: Sequence[int] | None = None,
        hidden: int = 128,
    ) -> None:
        super().__init__()
        if len(shape) != 3 or clip_length < 2:
            raise InputError(
                "The change pool needs a clip_length of 2 or more, and an encoder that gives a "
                "grid, such as a patch encoder without `features`."
            )
        depth, rows, columns = shape
        if not 0 <= strip_rows <= rows:
            raise InputError(f"strip_rows is {strip_rows}, but the encoder gives {rows} rows.")
        self.strip = slice(rows - (strip_rows or rows), rows)
        self.near = slice(0), slice(0)
        if focus is not None:
            row, column = focus
            if not (0 < row < rows - 1 and 0 < column < columns - 1):
                raise InputError(f"focus is {focus}. It must lie inside a {rows}x{columns} grid.")
            self.near = slice(row - 1, row + 2), slice(column - 1, column + 2)
        cells = (strip_rows or rows) * columns + (0 if focus is None else 9)
        self.layers = nn.Sequential(
            nn.Linear(2 * depth * cells, hidden),
            nn.ReLU(),
            nn.Linear(hidden, width),
            nn.LayerNorm(width, elementwise_affine=False),
        )

    def forward(self, features: Tensor) -> Tensor:
        first, last = features[:, 0], features[:, -1]
        change = last[:, :, self.strip] - first[:, :, self.strip]
        before, after = first[:, :, *self.near], last[:, :, *self.near]
        seen = [change, change.abs(), before, after - before]
        embedding: Tensor = self.layers(torch.cat([part.flatten(1) for part in seen], dim=1))
        return embedding


POOLS: dict[str, Callable[..., nn.Module]] = {
    "attn": AttentionPool,
    "avg": MeanPool,
    "change": ChangePool,
}


def _require_vectors(shape: Shape, width: int) -> None:
    if shape != (width,):
        raise InputError(
            f"The encoder gives features of shape {shape}, and this pool needs ({width},). Set the "
            "encoder's `features` to the model's width."
        )
