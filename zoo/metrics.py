"""Means that stay exact across batches and ranks. Models log all their figures this way."""

from collections.abc import Mapping, Sequence

import torch
from torch import Tensor
from torchmetrics import Metric

Ratio = tuple[Tensor | float, Tensor | float]
"""A total, and the count that it is to be divided by."""


class Ratios(Metric):
    """Named means, kept as totals and counts and divided only after the ranks are summed.

    The result does not depend on how steps were batched or shared among ranks.
    """

    full_state_update = False
    sums: Tensor

    def __init__(self, names: Sequence[str], device: torch.device) -> None:
        super().__init__()
        self.names = tuple(names)
        dtype = torch.float32 if device.type == "mps" else torch.float64
        zeros = torch.zeros(len(names), 2, dtype=dtype, device=device)
        self.add_state("sums", zeros, dist_reduce_fx="sum")

    def update(self, ratios: Mapping[str, Ratio]) -> None:
        parts = [
            torch.as_tensor(part, dtype=self.sums.dtype, device=self.sums.device).detach()
            for name in self.names
            for part in ratios[name]
        ]
        self.sums = self.sums + torch.stack(parts).view(-1, 2)

    def compute(self) -> dict[str, Tensor]:
        """Each mean whose count is not zero."""
        rows = zip(self.names, self.sums.cpu(), strict=True)
        return {name: total / count for name, (total, count) in rows if count}
