"""Choosing a recording's cuts together, from a strength for each frame and limits on length."""

from abc import abstractmethod
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from math import inf
from typing import ClassVar, NamedTuple

import numpy as np
from numpy.typing import NDArray

from craftzoo.recordings.episode import Events
from craftzoo.segmentation.detector import Cut, Detection, Detector, Signals

USUAL_SECONDS = 3.0
"""How long a skill is taken to last where nothing else says."""

Floats = NDArray[np.float64]


class Ranking(NamedTuple):
    """Where a recording could be cut.

    Attributes:
        strength: `(length,)`: the largest gap at which each frame starts a segment, or 0.
        reason: Why, for a frame that `reasons` does not have.
        reasons: Why, by frame.
    """

    strength: Floats
    reason: str
    reasons: Mapping[int, str] = {}


class Ranker(Detector):
    """Cuts wherever a frame's strength reaches the gap, as far as the length limits allow."""

    has_gap = True
    traced: ClassVar[bool] = True  # whether the strengths mean enough to be drawn

    @abstractmethod
    def rank(self, signals: Signals) -> Ranking: ...

    def detect(self, signals: Signals) -> Detection:
        return self.prepare(signals)(self.gap_in_use)

    def prepare(self, signals: Signals) -> Callable[[float], Detection]:
        return partial(self._detect, self.rank(signals), signals.events)

    def _detect(self, ranking: Ranking, events: Events, gap: float) -> Detection:
        strength = ranking.strength
        gains = np.where(strength > 0, strength - gap, -gap - 1e-9)
        cuts = [
            Cut(
                frame, ranking.reasons.get(frame, ranking.reason) if gains[frame] >= 0 else "length"
            )
            for frame in choose(gains, self.settings.min_length, self.settings.max_length)
        ]
        trace = np.stack([strength, np.full_like(strength, gap)], axis=1).astype(np.float32)
        return Detection(cuts, len(strength), events, trace if self.traced else None)


def choose(gains: Floats, shortest: int | None, longest: int | None) -> list[int]:
    """The frames after 0 with the largest total gain that leave all lengths within the limits.

    If the limits cannot be met, the last segment is too short. It takes linear time.
    """
    end = len(gains)
    shortest, longest = shortest or 1, longest or end
    if shortest == 1 and longest >= end:
        return [frame + 1 for frame in np.flatnonzero(gains[1:] >= 0).tolist()]
    best, before = [0.0] + [-inf] * end, [0] * (end + 1)
    window: deque[int] = deque()  # the cuts that may come before this one, the best first
    for frame, gain in enumerate([*gains[1:].tolist(), 0.0], start=1):
        if (newest := frame - shortest) >= 0:
            while window and best[window[-1]] <= best[newest]:
                window.pop()
            window.append(newest)
        if window and window[0] < frame - longest:
            window.popleft()
        if window:
            best[frame], before[frame] = best[window[0]] + gain, window[0]
    if best[end] == -inf:
        before[end] = max(frame for frame in range(end) if best[frame] > -inf)
    cuts, frame = [], end
    while frame := before[frame]:
        cuts.append(frame)
    return cuts[::-1]


def usual_length(rates: Sequence[float]) -> float:
    """The frames in `USUAL_SECONDS` at the median of some frame `rates`, and at least two."""
    return max(2.0, USUAL_SECONDS * float(np.median(rates or [Signals.fps])))
