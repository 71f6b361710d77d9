"""The Universal Visual Decomposer (Zhang et al. 2024): subgoals, found from the last frame back."""

from math import ceil, floor
from typing import Any

import numpy as np
from numpy.typing import NDArray

from craftzoo.segmentation.detector import Cut, Cuts, Detector, Signals
from craftzoo.segmentation.detectors.rows import feature_rows

_INTERVAL = 18.0  # The authors' `min_interval`.
_SMOOTHING = 2.5  # The deviation of their kernel, whose `gamma` is 0.08.
_REACH = 4  # in deviations


class UVD(Detector):
    """Go back from a goal until the features stop moving away from it. That frame is the next goal.

    The gap is the least number of steps between two goals. The smoothing grows in proportion, so
    that one number sets the scale.
    """

    needs = ("features",)
    has_gap = True
    default_gap = _INTERVAL

    def detect(self, signals: Signals) -> Cuts:
        (features, frames), goals = feature_rows(signals), []
        goal = len(features) - 1
        while goal := _subgoal(features, goal, self.gap_in_use):
            goals.append(goal)
        return [Cut(int(frames[goal]) + 1, "change") for goal in goals]


def _subgoal(features: NDArray[np.floating[Any]], goal: int, interval: float) -> int:
    """The last peak in the distance to `goal` that is over `interval` from both ends, or 0.

    It looks back twice as far each time, and not over the whole past, which would be quadratic.
    """
    from scipy.ndimage import gaussian_filter1d

    deviation, margin = max(interval * _SMOOTHING / _INTERVAL, 0.1), floor(interval) + 1
    radius, span, start = ceil(_REACH * deviation), 4 * margin, goal
    while start > 0 and goal >= 2 * margin:
        start, span = max(goal - span, 0), 2 * span
        distances = np.linalg.norm(features[start : goal + 1] - features[goal], axis=1)
        both = np.stack([distances, np.ones(len(distances))])
        total, weight = gaussian_filter1d(both, deviation, mode="constant", radius=radius)
        slopes = np.diff(total / weight).round(12)  # Rounding errors make no peaks in a still.
        peaks = start + 1 + np.flatnonzero((slopes[:-1] >= 0) & (slopes[1:] < 0))
        earliest = max(start + radius + 1 if start else 0, margin)
        if len(peaks := peaks[(earliest <= peaks) & (peaks <= goal - margin)]):
            return int(peaks[-1])
    return 0
