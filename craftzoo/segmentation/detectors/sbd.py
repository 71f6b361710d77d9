"""Skill boundary detection as the paper prints it (Deng et al. 2025, Algorithm 1)."""

from collections import deque
from dataclasses import dataclass

import numpy as np

from craftzoo.segmentation.detector import (
    Cut,
    Detection,
    PredictiveDetector,
    Query,
    Search,
    Signals,
)
from craftzoo.segmentation.detectors.surprise import SurpriseMeter
from craftzoo.segmentation.events import boundary_frames


@dataclass(frozen=True)
class SBD(PredictiveDetector):
    """Cut where the loss exceeds its mean since the last cut by `gap`, or at an event.

    The step of a cut starts the next segment and the predictor's memory, but its loss is not part
    of the next mean. An event on a skipped frame cuts at the next step.
    """

    gap: float
    events: bool = True

    def search(self, signals: Signals) -> Search:
        frames: list[int] = signals.steps.tolist()
        marked = boundary_frames(signals.events) if self.events else []
        due = deque(sorted({*np.searchsorted(signals.steps, marked).tolist(), len(frames)}))
        meter, cuts = SurpriseMeter(signals, self.gap), []
        start, fresh, last_cut = 0, True, None
        while start < len(frames):
            losses = yield Query(start, min(due[0] + 1, len(frames)), fresh)
            start, fresh, begin = start + len(losses), False, start
            for step, loss in enumerate(losses, begin):
                if step == last_cut:
                    continue
                surprise = meter.add(frames[step], loss)
                if step == due[0] or surprise > self.gap:
                    reason = "event" if step == due[0] else "surprise"
                    if step == due[0]:
                        due.popleft()
                    if frames[step] > 0:
                        cuts.append(Cut(frames[step], reason, surprise))
                    meter.reset()
                    start, fresh, last_cut = step, True, step
                    break
        return Detection(cuts, signals.length, signals.events, meter.trace)
