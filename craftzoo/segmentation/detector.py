"""The seam between an episode's signals and its cuts."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Generator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from craftzoo.actions.space import Actions, ActionSpace
from craftzoo.recordings.episode import Events
from craftzoo.segmentation.table import Segment


@dataclass(frozen=True, eq=False)
class Signals:
    """What a detector knows of a recording. What it lacks, or the method does not use, is empty.

    Attributes:
        length: The recording's frames.
        steps: The `(S,)` frames that the predictor sees. Losses are indexed by place in this list.
        events: What happened, by frame.
        name: The recording's name in its corpus.
        fps: Its frames per second.
        action_space: That of its `actions`, which have an index for each frame and head.
        idle: Where the player gave no input, by frame.
        gui: Where a menu was open.
        rewards: The reward for each frame's action.
        features: `(S, D)`: what the frames of `steps` look like, as vectors of length 1.
        losses: `(S,)`: the predictor's loss at each step, with its memory never emptied.
        labels: The segments that a user named.
    """

    length: int
    steps: NDArray[np.int64]
    events: Events
    name: str = ""
    fps: float = 20.0
    action_space: ActionSpace | None = None
    actions: Actions = field(default_factory=dict)
    idle: NDArray[np.bool_] | None = None
    gui: NDArray[np.bool_] | None = None
    rewards: NDArray[np.float32] | None = None
    features: NDArray[np.float32] | None = None
    losses: NDArray[np.float32] | None = None
    labels: Sequence[Segment] = ()

    def head(self, length: int) -> "Signals":
        """The signals of the first `length` frames, which keep none of the rest in memory."""
        if length >= self.length:
            return self
        count = int(np.searchsorted(self.steps, length))
        return replace(
            self,
            length=length,
            steps=self.steps[:count].copy(),
            events={frame: names for frame, names in self.events.items() if frame < length},
            actions={head: indices[:length].copy() for head, indices in self.actions.items()},
            idle=None if self.idle is None else self.idle[:length].copy(),
            gui=None if self.gui is None else self.gui[:length].copy(),
            rewards=None if self.rewards is None else self.rewards[:length].copy(),
            features=None if self.features is None else self.features[:count].copy(),
            losses=None if self.losses is None else self.losses[:count].copy(),
        )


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
            NaN where a frame was not scored. For a detector that ranks cuts, their strength and
            the gap.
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


class TunableDetector(ABC):
    """Finds cuts under a threshold, the gap, and can try many gaps for the price of one.

    A larger gap gives longer segments.

    Attributes:
        gap: The threshold to use when none is given. None if it has no natural one: then the gap
            is found that gives the usual length.
        learns: Whether `learn` has anything to do.
    """

    gap: ClassVar[float | None] = None
    learns: ClassVar[bool] = False

    def learn(self, sample: Sequence[Signals]) -> Self:
        """The detector for the corpus that `sample` was drawn from."""
        return self

    def findings(self) -> dict[str, Any]:
        """What `learn` found out, as JSON values."""
        return {}

    @abstractmethod
    def prepare(self, signals: Signals) -> Callable[[float], Detection]:
        """Do the work that is the same for all gaps, and return the function that does the rest."""


class PredictiveDetector(ABC):
    """Finds cuts from a predictor's losses, which depend on the cuts found so far.

    It asks for them by yielding queries. So the caller chooses how many steps to compute at once,
    and can answer the searches of several recordings with one pass of the model.
    """

    @abstractmethod
    def search(self, signals: Signals) -> Search: ...
