"""Skill boundary detection as the paper prints it (Deng et al. 2025, Algorithm 1)."""

from collections import deque

import numpy as np

from craftzoo.segmentation.detector import Cut, Detection, OnlineDetector, Query, Search, Signals
from craftzoo.segmentation.events import boundary_frames

PAPER_GAPS = (18.0, 17.0)
"""The authors' gaps for OpenAI's predictors: with logged actions, and with an IDM's."""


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


class SBD(OnlineDetector):
    """Cut where the loss exceeds its mean since the last cut by the gap, or at an event.

    The step of a cut starts the next segment and the predictor's memory, but its loss is not part
    of the next mean. An event on a skipped frame cuts at the next step.
    """

    uses = ("events",)

    def published_gaps(self, for_openai: bool) -> tuple[float, float] | None:
        return PAPER_GAPS if for_openai else None

    def search(self, signals: Signals) -> Search:
        frames: list[int] = signals.steps.tolist()
        marked = boundary_frames(signals.events) if self.settings.events else []
        due = deque(sorted({*np.searchsorted(signals.steps, marked).tolist(), len(frames)}))
        meter, cuts = SurpriseMeter(signals, self.gap_in_use), []
        start, fresh, last_cut = 0, True, None
        while start < len(frames):
            losses = yield Query(start, min(due[0] + 1, len(frames)), fresh)
            start, fresh, begin = start + len(losses), False, start
            for step, loss in enumerate(losses, begin):
                if step == last_cut:
                    continue
                surprise = meter.add(frames[step], loss)
                if step == due[0] or surprise > self.gap_in_use:
                    reason = "event" if step == due[0] else "surprise"
                    if step == due[0]:
                        due.popleft()
                    if frames[step] > 0:
                        cuts.append(Cut(frames[step], reason, surprise))
                    meter.reset()
                    start, fresh, last_cut = step, True, step
                    break
        return Detection(cuts, signals.length, signals.events, meter.trace)
