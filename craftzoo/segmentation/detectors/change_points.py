"""Kernel change points, found by `ruptures` (Truong et al. 2020). The gap is a cut's penalty."""

from abc import abstractmethod
from collections.abc import Callable
from math import ceil
from typing import Any

import numpy as np

from craftzoo.segmentation.detector import Detection, Detector, Signals, as_detection
from craftzoo.segmentation.detectors.rows import Rows, action_rows, feature_rows, state_rows
from craftzoo.segmentation.detectors.windows import WINDOW, in_windows

_SEGMENTS_IN_A_WINDOW = 8  # at least, if the user asks for long ones
_ROWS_FOR_BANDWIDTH = 1000


class ChangePoints(Detector):
    """The cuts, at least `min_length` steps apart, that leave the least variance in segments."""

    has_gap = True

    @abstractmethod
    def rows(self, signals: Signals) -> Rows:
        """The `(S, D)` vectors to compare, and the frame of each."""

    def kernel(self, rows: Rows) -> dict[str, Any]:
        """The arguments of `ruptures.KernelCPD` that choose the kernel."""
        return {"kernel": "linear"}

    def detect(self, signals: Signals) -> Detection:
        return self.prepare(signals)(self.gap_in_use)

    def prepare(self, signals: Signals) -> Callable[[float], Detection]:
        from ruptures import KernelCPD

        (rows, frames), shortest = self.rows(signals), self.settings.min_length or 1
        kernel, usual = self.kernel((rows, frames)), ceil(self.settings.mean_length or 1)
        size = max(WINDOW, _SEGMENTS_IN_A_WINDOW * max(shortest, usual))

        def cut(gap: float) -> Detection:
            def search(start: int, stop: int) -> list[int]:
                if stop - start < 2 * shortest:
                    return []
                pelt = KernelCPD(**kernel, min_size=shortest).fit(rows[start:stop])
                return list(pelt.predict(pen=gap + 1e-9)[:-1])

            return as_detection(frames[in_windows(len(rows), search, size)].tolist(), signals)

        return cut


class ActionChanges(ChangePoints):
    """Kernel change points of the actions: discrete ones one-hot, continuous ones standardised."""

    needs = ("actions",)

    def rows(self, signals: Signals) -> Rows:
        return action_rows(signals)


class FeatureChanges(ChangePoints):
    """Kernel change points of the frames' features."""

    needs = ("features",)

    def rows(self, signals: Signals) -> Rows:
        return feature_rows(signals)


class StateChanges(ChangePoints):
    """Kernel change points of the standardised state, with a Gaussian kernel."""

    needs = ("state",)

    def rows(self, signals: Signals) -> Rows:
        return state_rows(signals)

    def kernel(self, rows: Rows) -> dict[str, Any]:
        """The median heuristic, on a sample: `ruptures` would compare all pairs of rows."""
        from scipy.spatial.distance import pdist

        vectors, _ = rows
        distances = pdist(vectors[:: len(vectors) // _ROWS_FOR_BANDWIDTH + 1], "sqeuclidean")
        median = float(np.median(distances[distances > 0])) if distances.any() else 1.0
        return {"kernel": "rbf", "params": {"gamma": 1 / median}}
