"""The test that both versions of SBD apply at each step."""

import numpy as np

from craftzoo.segmentation.detector import Detection, PredictiveDetector, Query, Search, Signals


class SurpriseMeter:
    """Compares each loss with the mean since the last cut, and keeps a trace for the report."""

    def __init__(self, signals: Signals, gap: float) -> None:
        self.trace = np.full((signals.length, 2), np.nan, np.float32)
        self._gap = gap
        self.reset()

    def reset(self) -> None:
        self._total, self._count = 0.0, 0

    def add(self, frame: int, loss: float) -> float:
        """Return how far `loss` is above the mean, which includes it."""
        threshold = np.nan
        if self._count:  # the loss at which the result would equal the gap
            threshold = (self._total + self._gap * (self._count + 1)) / self._count
        self.trace[frame] = loss, min(threshold, 1e30)
        self._total += loss
        self._count += 1
        return loss - self._total / self._count


class NeverCut(PredictiveDetector):
    """Has every step scored with the memory intact. The losses are in the trace."""

    def search(self, signals: Signals) -> Search:
        losses: list[float] = []
        while len(losses) < len(signals.steps):
            losses += yield Query(len(losses), len(signals.steps), not losses)
        trace = np.full((signals.length, 2), np.nan, np.float32)
        trace[signals.steps, 0] = losses
        return Detection([], signals.length, signals.events, trace)
