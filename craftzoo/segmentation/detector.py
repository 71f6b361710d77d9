"""The base classes of all methods: a recording's signals go in, and cuts come out."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Generator, Iterable, Sequence
from copy import copy
from dataclasses import dataclass, field, replace
from operator import index
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from craftzoo.actions.space import Actions, ActionSpace
from craftzoo.recordings.episode import Events
from craftzoo.segmentation.settings import Settings
from craftzoo.segmentation.table import Segment

__all__ = ["Cut", "Detection", "Detector", "OnlineDetector", "Query", "Settings", "Signals"]

SIGNALS = ("state", "actions", "events", "rewards", "motion", "features", "predictor", "labels")
"""What a detector can list in `needs` and `uses`."""


@dataclass(frozen=True, eq=False)
class Signals:
    """What a detector knows of a recording. A signal that is not available is None or empty.

    Attributes:
        length: The recording's frames.
        steps: The `(S,)` frames that a model sees. `features` and `losses` have a row for each.
        events: What happened, by frame.
        name: The recording's name in its corpus.
        fps: Its frames per second.
        action_space: The action space of its log.
        actions: For each head, the `(length,)` actions: indices, or floats for a number head.
        idle: Where the player gave no input, by frame.
        gui: Where a menu was open.
        rewards: The reward for each frame's action.
        features: `(S, D)`: what the frames of `steps` look like, as vectors of length 1.
        losses: `(S,)`: the predictor's loss at each step, with its memory never reset.
        labels: The segments that the user marked in this recording, as examples or as answers.
        state: `(length, N)`: the numbers that describe the world at each frame.
        state_names: The name of each column of `state`.
        camera: `(length, 2)`: the mouse's motion as pitch and yaw, in degrees.
        thumbnails: `(length, 48)`: each frame at 4x4 pixels, from 0 to 1. They come with `motion`.
        motion: `(length, 64)`: the share of the pixels that change from each frame to the next,
            counted under both their old and their new colour, of 64. The last row is repeated.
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
    state: NDArray[np.float32] | None = None
    state_names: tuple[str, ...] = ()
    camera: NDArray[np.float64] | None = None
    thumbnails: NDArray[np.float32] | None = None
    motion: NDArray[np.float32] | None = None

    def head(self, length: int) -> "Signals":
        """A copy of the signals of the first `length` frames, so that the rest can be freed."""
        if length >= self.length:
            return self
        count = int(np.searchsorted(self.steps, length))
        by_frame = ("idle", "gui", "rewards", "state", "camera", "thumbnails", "motion")
        rows = dict.fromkeys(by_frame, length)
        rows |= dict.fromkeys(("steps", "features", "losses"), count)
        arrays = {name: getattr(self, name) for name in rows}
        return replace(
            self,
            length=length,
            **{name: a[: rows[name]].copy() for name, a in arrays.items() if a is not None},
            events={frame: names for frame, names in self.events.items() if frame < length},
            actions={head: indices[:length].copy() for head, indices in self.actions.items()},
            labels=[label for label in self.labels if label.last < length],
        )


class Cut(NamedTuple):
    """A boundary between two segments.

    Attributes:
        frame: The first frame of the new segment.
        reason: The signal or the rule that caused the cut.
        surprise: How far the predictor's loss stood above its running mean, in nats.
        confidence: How sure the method is of the cut, from 0 to 1.
    """

    frame: int
    reason: str
    surprise: float | None = None
    confidence: float | None = None


@dataclass(frozen=True, eq=False)
class Detection:
    """A detector's full answer, for one that has more to report than its cuts.

    Attributes:
        cuts: In increasing order, after frame 0 and before `end`.
        end: The frame after the last segment.
        events: The recording's events, at the frames where this detector takes them to be.
        trace: `(length, 2)`: each frame's loss, and the loss above which it would have been a cut.
            NaN where a frame was not scored. For a detector that ranks cuts, their strength and
            the gap.
        labels: Named spans. Each segment gets the name that most of its frames have, and a later
            span overrides an earlier one. By default they are `Signals.labels`.
        is_final: Whether the cuts stay as they are, even outside `min_length` and `max_length`.
    """

    cuts: list[Cut]
    end: int
    events: Events
    trace: NDArray[np.float32] | None = None
    labels: Sequence[Segment] = ()
    is_final: bool = False


class Query(NamedTuple):
    """A request for the predictor's losses from step `start` on.

    The answer is a list of one or more losses, which ends before step `stop`. With `fresh`, the
    predictor's memory is reset at `start`. Without it, `start` must be where the last answer ended,
    and that answer must have ended short of its own `stop`.
    """

    start: int
    stop: int
    fresh: bool


Cuts = Iterable[int | Cut] | Detection
"""The frames at which new segments start, in any order. A `Cut` also gives the reason."""

Search = Generator[Query, list[float], Cuts]


class Detector(ABC):
    """A method of finding skill boundaries. A subclass must define `detect`, and nothing else.

    The typed arguments of its constructor become flags of `craftzoo segment`:

        @dataclass
        class Pauses(Detector):
            needs = ("actions",)
            frames: int = 3

            def detect(self, signals):
                idle, n = signals.idle, self.frames
                resumed = (t for t in range(n, signals.length) if not idle[t])
                return [t for t in resumed if idle[t - n : t].all()]

    Attributes:
        needs: The signals that it cannot work without: any of `state`, `actions`, `events`,
            `rewards`, `motion` (with `Signals.thumbnails`), `features`, `predictor` (for
            `Signals.losses`) and `labels`.
        uses: The signals that it reads if they are available.
        has_gap: Whether it cuts at a threshold, `gap_in_use`. A larger gap must give longer
            segments. `mean_length` then searches for the gap.
        default_gap: The gap if the user gives none. If this is None too, the gap is calibrated.
        reads_mean_length: Whether it applies `settings.mean_length` itself.
        settings: The settings that all methods share. `craftzoo.segment` sets them on a copy.
    """

    needs: ClassVar[tuple[str, ...]] = ()
    uses: ClassVar[tuple[str, ...]] = ()
    has_gap: ClassVar[bool] = False
    default_gap: ClassVar[float | None] = None
    reads_mean_length: ClassVar[bool] = False
    settings: Settings = Settings()

    @abstractmethod
    def detect(self, signals: Signals) -> Cuts:
        """Find one recording's cuts. An `InputError` fails only that recording."""

    def fit(self, sample: Sequence[Signals]) -> None:  # noqa: B027
        """Learn from a sample of the corpus, before any `detect`. Store the result on `self`.

        If `uses` has `labels`, the recordings that the user marked come whole, with their `labels`.
        """

    def findings(self) -> dict[str, Any]:
        """What `fit` found, as JSON values. `notes` maps a heading to a sentence to print."""
        return {}

    def warnings(self, signals: Signals) -> list[str]:
        """What the user should know about how this recording was cut."""
        return []

    def prepare(self, signals: Signals) -> Callable[[float], Detection]:
        """A function from a gap to the cuts. Override it to share work among the gaps tried."""
        return lambda gap: as_detection(self.configured(gap=gap).detect(signals), signals)

    def configured(self, **settings: Any) -> Self:
        """A copy with some of the shared `settings` changed."""
        changed = copy(self)
        object.__setattr__(changed, "settings", replace(self.settings, **settings))
        return changed

    def reads(self, signal: str) -> bool:
        """Whether it needs or uses `signal`."""
        return signal in self.needs or signal in self.uses

    @property
    def gap_in_use(self) -> float:
        """The threshold to cut at."""
        gap = self.default_gap if self.settings.gap is None else self.settings.gap
        assert gap is not None, "It has no gap yet. Use detector.configured(gap=...)."
        return gap

    @property
    def learns(self) -> bool:
        """Whether it defines `fit`."""
        return type(self).fit is not Detector.fit

    @property
    def is_resized(self) -> bool:
        """Whether its segments are merged or halved to meet `mean_length`, for lack of a gap."""
        return bool(self.settings.mean_length) and not (self.has_gap or self.reads_mean_length)


class OnlineDetector(Detector):
    """A detector that resets a predictor at each cut, so that the losses depend on the cuts.

    A subclass defines `search`, a generator that yields a `Query`, is sent the losses, and at last
    returns the cuts. This lets one pass of the model serve the searches of several recordings.
    Without a `default_gap`, the gap is twice the standard deviation of the losses.
    """

    needs: ClassVar[tuple[str, ...]] = ("predictor", "actions")
    has_gap: ClassVar[bool] = True

    @abstractmethod
    def search(self, signals: Signals) -> Search:
        """Ask for one recording's losses, and return its cuts."""

    def published_gaps(self, for_openai: bool) -> tuple[float, float] | None:
        """Its authors' gaps for logged and for inferred actions, if they suit this predictor."""
        return None

    def detect(self, signals: Signals) -> Cuts:
        """Search with the fixed `signals.losses`, as if the predictor had no memory to reset."""
        assert signals.losses is not None, "Without a predictor, the signals must hold the losses."
        search = self.search(signals)
        try:
            query = next(search)
            while True:
                query = search.send(signals.losses[query.start : query.stop][:256].tolist())
        except StopIteration as ended:
            return as_detection(ended.value, signals)


def as_detection(found: Cuts, signals: Signals) -> Detection:
    """Put cuts in order, and drop those that repeat or lie outside the recording."""
    if isinstance(found, Detection):
        return found
    cuts = (cut if isinstance(cut, Cut) else Cut(cut, "change") for cut in found)
    inside = {index(cut.frame): cut for cut in cuts if 0 < cut.frame < signals.length}
    ordered = [inside[frame]._replace(frame=frame) for frame in sorted(inside)]
    return Detection(ordered, signals.length, signals.events)
