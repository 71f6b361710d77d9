"""Detectors that need no model."""

from dataclasses import dataclass

from craftzoo.segmentation.detector import Cut, Detection, Detector, Signals
from craftzoo.segmentation.events import boundary_frames


class EventsAlone(Detector):
    """Cut at the events that SBD would use."""

    def detect(self, signals: Signals) -> Detection:
        frames = [frame for frame in boundary_frames(signals.events) if 0 < frame < signals.length]
        return Detection([Cut(frame, "event") for frame in frames], signals.length, signals.events)


@dataclass(frozen=True)
class FixedLength(Detector):
    """Cut every `length` frames, as GROOT does."""

    length: int

    def detect(self, signals: Signals) -> Detection:
        frames = range(self.length, signals.length, self.length)
        return Detection([Cut(frame, "length") for frame in frames], signals.length, signals.events)
