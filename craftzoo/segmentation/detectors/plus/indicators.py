"""Binary signs that a frame starts a skill. Each kind's precision is learnt from the corpus."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import maximum_filter1d

from craftzoo.segmentation.detector import Signals
from craftzoo.segmentation.detectors.ranking import Floats
from craftzoo.segmentation.events import boundary_frames

KINDS = ("events", "pauses", "surprise", "pictures", "menus")
_SPANS = (1 / 12, 1 / 4, 1 / 2)  # of a skill's length
_FAINTEST = 2e-3  # Between features of length 1, less is flicker or a codec's noise.
_BLOCK = 4096


@dataclass(frozen=True)
class Indicators:
    """Finds the indicators in a recording whose skills last about `length` frames.

    Attributes:
        surprising: The surprise that the corpus reaches about once in a skill.
        changed: The change of picture that it reaches about as often.
    """

    length: float
    surprising: float
    changed: float

    @classmethod
    def learn(cls, sample: Sequence[Signals], length: float) -> "Indicators":
        def once_a_skill(values: list[Floats]) -> tuple[float, float]:
            ordered = -np.sort(-np.concatenate([[0.0], *values]))
            count = max(round((len(ordered) - 1) / length) - len(values), 1)
            return float(ordered[count - 1]), float(ordered[0])

        surprises = [surprise(s, length) for s in sample if s.losses is not None]
        changes = [picture_change(s, length) for s in sample if s.features is not None]
        change, largest = once_a_skill(changes)
        # A few still scenes have no change in most skills' time, and should not be given one.
        return cls(
            length, max(once_a_skill(surprises)[0], 1e-3), max(change, largest / 20, _FAINTEST)
        )

    def find(self, signals: Signals, events: bool) -> NDArray[np.bool_]:
        """`(kinds, length)`: where each of `KINDS` hints at a boundary."""
        found = np.zeros((len(KINDS), signals.length), np.bool_)
        if events:
            found[0, [f for f in boundary_frames(signals.events) if 0 < f < signals.length]] = True
        if signals.idle is not None:
            found[1, 2:] = signals.idle[:-2] & signals.idle[1:-1] & ~signals.idle[2:]
        found[2] = surprise(signals, self.length) >= self.surprising
        # A picture shows the action before it.
        found[3, :-1] = picture_change(signals, self.length)[1:] >= self.changed
        if signals.gui is not None:
            found[4, 1:] = signals.gui[1:] != signals.gui[:-1]
        found[:, :1] = False
        return found


def surprise(signals: Signals, length: float) -> Floats:
    """By frame, how far the loss is above its mean over the `length` steps that end there."""
    values = np.zeros(signals.length)
    if signals.losses is not None:
        sums = np.concatenate([[0], np.cumsum(signals.losses, dtype=np.float64)])
        stops = np.arange(1, len(sums))
        starts = np.maximum(stops - max(round(length), 2), 0)
        values[signals.steps] = signals.losses - (sums[stops] - sums[starts]) / (stops - starts)
    return values


def picture_change(signals: Signals, length: float) -> Floats:
    """By frame, the peaks of `change` in the recording's features."""
    values = np.zeros(signals.length)
    if signals.features is not None and len(signals.steps):
        values[signals.steps] = change(signals.features, length * len(signals.steps) / len(values))
    return values


def change(rows: NDArray[np.floating], length: float) -> Floats:
    """How much `(T, D)` rows differ on the two sides of each, where no row near it has more.

    The squared distance between the sides' means is averaged over three spans. The longest tells a
    lasting change from a flash, and the shortest puts it on its frame.
    """
    spans = [max(round(share * length), 1) for share in _SPANS]
    values = np.zeros(len(rows))
    for start in range(1, len(rows), _BLOCK):
        low = max(start - spans[-1], 0)
        block = rows[low : start + _BLOCK + spans[-1]]
        sums = np.concatenate([0 * block[:1], np.cumsum(block, axis=0, dtype=np.float64)])
        at = np.arange(start, min(start + _BLOCK, len(rows))) - low
        for span in spans:
            left, right = np.minimum(at, span), np.minimum(len(block) - at, span)
            before = (sums[at] - sums[at - left]) / left[:, None]
            after = (sums[at + right] - sums[at]) / right[:, None]
            weight = 2 * left * right / (left + right) / span  # less where a side is cut short
            values[at + low] += weight * np.square(after - before).sum(axis=1) / len(spans)
    values *= 1 + 1e-9 * np.linspace(1, 0, len(values))  # Of equal neighbours, the first wins.
    peaks: Floats = values * (values == maximum_filter1d(values, 2 * spans[1] + 1))
    return peaks
