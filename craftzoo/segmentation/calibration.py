"""Finding a gap: the one that gives a chosen mean length, or one that suits the losses."""

from collections.abc import Callable, Sequence
from math import fsum, log, sqrt
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

DEVIATIONS = 2
TOLERANCE = 0.02
MOST_TRIALS = 24
_FIRST, _LOWEST, _HIGHEST = 32.0, 2.0**-10, 1024.0


class Moments(NamedTuple):
    """How many losses there are, their sum, and the sum of their squares."""

    steps: int
    total: float
    squares: float

    @classmethod
    def of(cls, losses: NDArray[np.float32]) -> "Moments":
        """Losses that are not finite do not count."""
        scored = losses[np.isfinite(losses)].astype(np.float64)
        return cls(len(scored), float(scored.sum()), float(np.square(scored).sum()))


def gap_from_losses(recordings: Sequence[Moments]) -> float:
    """`DEVIATIONS` standard deviations of all the losses, to three digits, in any order."""
    steps = max(sum(one.steps for one in recordings), 1)
    average = fsum(one.total for one in recordings) / steps
    variance = fsum(one.squares for one in recordings) / steps - average**2
    return float(f"{max(DEVIATIONS * sqrt(max(variance, 0)), _LOWEST):.3g}")


def find_gap(mean_length: Callable[[float], float], target: float) -> float:
    """Return the tried gap whose `mean_length` came nearest to `target`.

    Lengths grow with the gap, though not strictly. The search comes from above, because a low gap
    restarts the predictor often and is slow to try.
    """
    errors: dict[float, float] = {}
    low: float | None = None  # a gap that cuts too often
    high: float | None = None  # and one that cuts too seldom
    gap = _FIRST
    while gap not in errors and len(errors) < MOST_TRIALS:
        errors[gap] = log(mean_length(gap) / target)
        if abs(errors[gap]) <= TOLERANCE:
            break
        low, high = (gap, high) if errors[gap] < 0 else (low, gap)
        if low is None:
            gap = max(gap / 2, _LOWEST)
        elif high is None:
            gap = _HIGHEST
        elif high < 1.01 * low:  # Few segments allow only a few means.
            break
        else:
            share = min(max(errors[low] / (errors[low] - errors[high]), 0.2), 0.8)
            gap = float(f"{low * (high / low) ** share:.4g}")  # short enough to type as --gap
    return min(errors, key=lambda tried: abs(errors[tried]))


def mean(lengths: Sequence[int]) -> float:
    """The mean of `lengths`, or 1 if there are none, so that it has a logarithm."""
    return max(sum(lengths), 1) / max(len(lengths), 1)
