"""Kernel change points, found by `ruptures` (Truong et al. 2020). The gap is a cut's penalty."""

from abc import abstractmethod

import numpy as np
from numpy.typing import NDArray

from craftzoo.segmentation.detector import Cuts, Detector, Signals

Rows = tuple[NDArray[np.floating], NDArray[np.int64]]


class ChangePoints(Detector):
    """The cuts, at least `min_length` steps apart, that leave the least variance in segments."""

    has_gap = True

    @abstractmethod
    def rows(self, signals: Signals) -> Rows:
        """The `(S, D)` vectors to compare, and the frame of each."""

    def detect(self, signals: Signals) -> Cuts:
        from ruptures import KernelCPD

        (rows, frames), shortest = self.rows(signals), self.settings.min_length or 1
        if len(rows) < 2 * shortest:
            return []
        search = KernelCPD("linear", min_size=shortest).fit(rows)
        return [int(frames[end]) for end in search.predict(pen=self.gap_in_use + 1e-9)[:-1]]


class ActionChanges(ChangePoints):
    """Kernel change points of the one-hot actions."""

    needs = ("actions",)

    def rows(self, signals: Signals) -> Rows:
        space = signals.action_space
        parts = space.split(signals.actions) if space else signals.actions  # such as single keys
        columns = [part[:, None] == np.unique(part) for part in parts.values()]
        return np.hstack(columns, dtype=np.float64), np.arange(signals.length)


class FeatureChanges(ChangePoints):
    """Kernel change points of the frames' features."""

    needs = ("features",)

    def rows(self, signals: Signals) -> Rows:
        assert signals.features is not None
        return signals.features, signals.steps
