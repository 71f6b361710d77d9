"""Finite scalar quantisation (Mentzer et al. 2023): a goal as a few small digits."""

from collections.abc import Sequence
from math import atanh, prod
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torchmetrics import Metric

from craftzoo.errors import InputError

_MARGIN = 1e-3  # widens the range, so that the outer digits can be reached
_SATURATION = 1.5  # of the tanh's input. Beyond it, gradients fade.
_MOST_CODES = 2**24


class Code(NamedTuple):
    """Quantised goals of Q digits.

    Attributes:
        values: `(B, Q)` float32, from -1 to 1. Gradients pass straight through the rounding.
        digits: `(B, Q)` int64, from 0 to each level less one.
        saturation: `(B,)`, the sum of squares of how far each channel is into the tanh's flat ends.
    """

    values: Tensor
    digits: Tensor
    saturation: Tensor


def check_levels(levels: Sequence[int]) -> tuple[int, ...]:
    if not levels or min(levels) < 2 or prod(levels) > _MOST_CODES:
        raise InputError(
            f"The levels are {list(levels)}. Give numbers of 2 or more whose product is at most "
            f"{_MOST_CODES}, such as [8, 6, 5]."
        )
    return tuple(levels)


def quantise(z: Tensor, levels: Sequence[int]) -> Code:
    """Squash each channel of `(B, Q)` to a range that holds its level's integers, and round."""
    z = z.float()
    reaches = [(level - 1) * (1 + _MARGIN) / 2 for level in levels]
    offsets = [0.0 if level % 2 else 0.5 for level in levels]
    # With two levels, the shift that centres 0 on a digit would all but saturate the tanh.
    shifts = [atanh(o / reach) * (reach > 1) for o, reach in zip(offsets, reaches, strict=True)]
    bounded = z.new_tensor(reaches) * (z + z.new_tensor(shifts)).tanh() - z.new_tensor(offsets)
    rounded, halves = bounded.detach().round(), z.new_tensor(levels) // 2
    values = (rounded + (bounded - bounded.detach())) / halves
    return Code(
        values, (rounded + halves).long(), (z.abs() - _SATURATION).relu().square().sum(dim=-1)
    )


def values_of(digits: Tensor, levels: Sequence[int]) -> Tensor:
    halves = digits.new_tensor(levels) // 2
    return (digits - halves) / halves


def index_of(digits: Tensor, levels: Sequence[int]) -> Tensor:
    """Each code's number, `(B,)`: its digits in mixed radix, the first counting least."""
    radix = digits.new_tensor([prod(levels[:place]) for place in range(len(levels))])
    return (digits * radix).sum(dim=-1)


class CodeHead(nn.Module):
    def __init__(self, width: int, levels: Sequence[int]) -> None:
        super().__init__()
        self.levels = levels
        self.project = nn.Linear(width, len(levels))

    def forward(self, x: Tensor) -> Code:
        return quantise(self.project(x), self.levels)


class CodeUsage(Metric):
    """The share of codes that occur, and the perplexity of their distribution."""

    full_state_update = False
    counts: Tensor

    def __init__(self, levels: Sequence[int], device: torch.device) -> None:
        super().__init__()
        self.levels = levels
        zeros = torch.zeros(prod(levels), dtype=torch.int64, device=device)
        self.add_state("counts", zeros, dist_reduce_fx="sum")

    def update(self, digits: Tensor) -> None:
        indices = index_of(digits, self.levels)
        self.counts = self.counts.index_add(0, indices, torch.ones_like(indices))

    def compute(self) -> dict[str, float]:
        shares = self.counts[self.counts > 0] / self.counts.sum()
        return {
            "codes_used": len(shares) / len(self.counts),
            "code_perplexity": float(torch.special.entr(shares).sum().exp()),
        }
