"""Skill boundary detection as its authors' code does it (CraftJarvis/SkillDiscovery, 718c2de)."""

from collections import deque

import numpy as np

from craftzoo.recordings.episode import Events
from craftzoo.segmentation.detector import Cut, Detection, OnlineDetector, Query, Search, Signals
from craftzoo.segmentation.detectors.sbd import PAPER_GAPS, SurpriseMeter
from craftzoo.segmentation.events import boundary_frames

MIN_STEPS = 2
MAX_STEPS = 12_800
LAST_EVENT_FRAME = 6_000  # Contractor recordings last five minutes at most.


def renumbered(events: Events) -> Events:
    """Upstream numbers events from the log's second line, so each comes one frame earlier."""
    return {frame - 1: names for frame, names in events.items()}


def event_frames(events: Events) -> list[int]:
    """The frames at which upstream asks for a cut."""
    return sorted({min(frame, LAST_EVENT_FRAME) for frame in boundary_frames(renumbered(events))})


class UpstreamSBD(OnlineDetector):
    """Gives the authors' boundaries exactly. The last segment ends at the last scored step."""

    uses = ("events",)

    def published_gaps(self, for_openai: bool) -> tuple[float, float]:
        return PAPER_GAPS

    def warnings(self, signals: Signals) -> list[str]:
        if self.settings.events and max(renumbered(signals.events), default=0) > LAST_EVENT_FRAME:
            return [
                f"{signals.name}: like the authors' code, sbd-upstream moves all later events to "
                f'frame {LAST_EVENT_FRAME}. Use `method="sbd"` for longer recordings.'
            ]
        return []

    def search(self, signals: Signals) -> Search:
        frames: list[int] = signals.steps.tolist()
        marked = event_frames(signals.events) if self.settings.events else []
        # A cut uses up one event. Events that fall due together therefore cut one after another.
        due = deque([*np.searchsorted(signals.steps, marked).tolist(), len(frames)])
        meter, cuts = SurpriseMeter(signals, self.gap_in_use), []
        start, fresh, last_cut, surprised = 0, True, 0, False
        while start < len(frames):
            certain = min(max(due[0], last_cut + MIN_STEPS), last_cut + MAX_STEPS)
            losses = yield Query(start, min(certain + 1, len(frames)), fresh)
            start, fresh, begin = start + len(losses), False, start
            for step, loss in enumerate(losses, begin):
                if step == 0 < due[0]:
                    continue
                surprise = meter.add(frames[step], loss)
                surprised |= surprise > self.gap_in_use
                if step == certain or (surprised and step - last_cut >= MIN_STEPS):
                    reason = "event" if step >= due[0] else "surprise" if surprised else "length"
                    if step >= due[0]:
                        due.popleft()
                    cuts.append(Cut(frames[step], reason, surprise))
                    meter.reset()
                    start, fresh, last_cut, surprised = step + 1, True, step, False
                    break
        end = frames[-1] + 1 if frames else 0
        return Detection(cuts, end, renumbered(signals.events), meter.trace)
