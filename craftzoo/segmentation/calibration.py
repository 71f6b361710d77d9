"""Finding the gap that gives segments of a chosen mean length."""

from collections.abc import Callable, Sequence
from math import log

TOLERANCE = 0.02
MOST_TRIALS = 24
_FIRST, _LOWEST, _HIGHEST = 32.0, 2.0**-10, 1024.0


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
    """1 if there are none, so that it has a logarithm."""
    return max(sum(lengths), 1) / max(len(lengths), 1)
