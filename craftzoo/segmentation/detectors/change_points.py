"""Kernel change points, found by `ruptures` (Truong et al. 2020). The gap is a cut's penalty."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import NDArray

from craftzoo.segmentation.detector import Cut, Detection, Signals, TunableDetector
from craftzoo.segmentation.detectors.ranking import Floats


@dataclass(frozen=True)
class ChangePoints(TunableDetector):
    """The cuts, at least `shortest` steps apart, that leave the least variance within segments.

    Attributes:
        on_actions: Whether that of one-hot actions, or else of the frames' features.
    """

    on_actions: bool
    shortest: int | None = None

    def prepare(self, signals: Signals) -> Callable[[float], Detection]:
        if self.on_actions:
            return partial(self._detect, signals, _one_hot(signals), np.arange(signals.length))
        assert signals.features is not None
        return partial(self._detect, signals, signals.features, signals.steps)

    def _detect(
        self, signals: Signals, rows: NDArray[np.floating], frames: NDArray[np.int64], gap: float
    ) -> Detection:
        from ruptures import KernelCPD

        cuts, shortest = [], self.shortest or 1
        if len(rows) >= 2 * shortest:
            search = KernelCPD("linear", min_size=shortest).fit(rows)
            cuts = [Cut(int(frames[end]), "change") for end in search.predict(pen=gap + 1e-9)[:-1]]
        return Detection(cuts, signals.length, signals.events)


def _one_hot(signals: Signals) -> Floats:
    """A column for each value that an independent part of the action takes, such as a key."""
    space = signals.action_space
    parts = space.split(signals.actions) if space else signals.actions
    columns = [part[:, None] == np.unique(part) for part in parts.values()]
    return np.hstack(columns, dtype=np.float64)
