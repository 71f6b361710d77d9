"""The scores of `scores.py` as a torchmetrics metric. It is kept apart since it imports torch."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from torchmetrics import Metric

from craftzoo.segmentation.scores import SCORES, TOLERANCE, tally
from craftzoo.segmentation.table import Segment

__all__ = ["SegmentScores"]


class SegmentScores(Metric):
    """What `score_segments` returns, gathered a recording at a time and summed over ranks.

    Args:
        tolerance: The frames by which a boundary may miss a true one.
        kwargs: Those of every `torchmetrics.Metric`.
    """

    is_differentiable = False
    full_state_update = False
    tallies: Tensor

    def __init__(self, *, tolerance: int = TOLERANCE, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.tolerance = tolerance
        zeros = torch.zeros(len(SCORES), 2, dtype=torch.float64)
        self.add_state("tallies", zeros, dist_reduce_fx="sum")

    def update(self, found: Sequence[Segment], truth: Sequence[Segment]) -> None:
        """Add one recording's found and true segments."""
        new = torch.from_numpy(tally(found, truth, self.tolerance))
        self.tallies = self.tallies + new.to(self.tallies)

    def compute(self) -> dict[str, Tensor]:
        totals, counts = self.tallies.unbind(1)
        values = torch.where(counts > 0, totals / counts.clamp(min=1), 0.0)
        return dict(zip(SCORES, values, strict=True))
