"""The seam between an episode's signals and its cuts."""

from abc import ABC, abstractmethod
from collections.abc import Generator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from craftzoo.recordings.episode import Events


@dataclass(frozen=True, eq=False)
class Signals:
    """What a detector knows of a recording, apart from the predictor's losses.

    Attributes:
        length: The recording's frames.
        steps: The `(S,)` frames that the predictor sees. Losses are indexed by place in this list.
        events: What happened, by frame.
    """

    length: int
    steps: NDArray[np.int64]
    events: Events


class Cut(NamedTuple):
    """The first frame of a new segment, why it is one, and the loss above its mean there."""

    frame: int
    reason: str
    surprise: float | None = None


@dataclass(frozen=True, eq=False)
class Detection:
    """A detector's answer.

    Attributes:
        cuts: In increasing order, after frame 0 and before `end`.
        end: The frame after the last segment.
        events: The recording's events, at the frames where this detector takes them to be.
        trace: `(length, 2)`: each frame's loss, and the loss above which it would have been a cut.
            NaN where a frame was not scored.
    """

    cuts: list[Cut]
    end: int
    events: Events
    trace: NDArray[np.float32] | None = None


class Query(NamedTuple):
    """A request for the predictor's losses from step `start` on.

    The answer holds one loss or more, and none from `stop` on. If `fresh`, the predictor remembers
    nothing before `start`. Otherwise the query must go on where the last answer ended, and that
    must have been short of its `stop`.
    """

    start: int
    stop: int
    fresh: bool


Search = Generator[Query, list[float], Detection]


class Detector(ABC):
    """Finds cuts without a model."""

    @abstractmethod
    def detect(self, signals: Signals) -> Detection: ...


class PredictiveDetector(ABC):
    """Finds cuts from a predictor's losses, which depend on the cuts found so far.

    It asks for them by yielding queries. So the caller chooses how many steps to compute at once,
    and can answer the searches of several recordings with one pass of the model.
    """

    @abstractmethod
    def search(self, signals: Signals) -> Search: ...
