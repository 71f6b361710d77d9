"""The cost of cutting a recording, as it is learnt from a corpus without labels."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from craftzoo.segmentation.detector import Cut, Signals
from craftzoo.segmentation.detectors.plus.cues import Cues
from craftzoo.segmentation.detectors.plus.descriptors import (
    Groups,
    Scales,
    forward_change,
    numbers_of,
    signal_of,
)
from craftzoo.segmentation.detectors.plus.metric import LENGTH_PRIOR, Metric, learn_changes
from craftzoo.segmentation.detectors.plus.partition import Floats, Indices, Partition
from craftzoo.segmentation.detectors.plus.weighting import Weights, weigh

_SAME_RATE, _SAME_UNITS = 1.25, 20  # as factors


@dataclass(frozen=True, eq=False)
class Evidence:
    """What a `Model` makes of one recording.

    Attributes:
        parts: Each group's part of the descriptors of `partition`.
        marks: The frames of each kind of cue.
        bonuses: What each kind takes off the cost of a cut, by frame.
    """

    parts: Groups
    marks: dict[str, Indices]
    bonuses: dict[str, Floats]
    partition: Partition

    def cut(
        self, gap: float, shortest: int | None, longest: int | None
    ) -> tuple[list[Cut], Floats]:
        """The best cuts, and the strength of a cut at each frame.

        A cut's reason is the signal that adds most to its strength. Its confidence is a logistic
        function of how far that exceeds the gap.
        """
        frames = self.partition.cuts(gap, shortest, longest)
        strength = self.partition.strengths(frames)
        shares = {"length": np.full(len(frames), 1e-9)}
        shares |= {kind: bonus[frames] for kind, bonus in self.bonuses.items()}
        for name, gain in self.partition.shares(frames, self.parts).items():
            shares[signal_of(name)] = shares.get(signal_of(name), 0) + gain
        margins = strength[frames] - gap
        reasons = np.array(list(shares))[
            np.argmax(list(shares.values()), axis=0) * (margins > -1e-6)
        ]
        columns = frames.tolist(), reasons.tolist(), (0.5 + 0.5 * np.tanh(margins)).tolist()
        return [Cut(f, why, None, sure) for f, why, sure in zip(*columns, strict=True)], strength


@dataclass(frozen=True)
class Model:
    """What `sbd-plus` learns from recordings that have the same signals.

    Attributes:
        length: The usual length of a segment, in frames.
        fps: The usual frame rate of the recordings.
    """

    cues: Cues
    metric: Metric
    weights: Weights
    length: float
    fps: float

    @classmethod
    def fit(cls, sample: Sequence[Signals], length: float | None, with_events: bool) -> Self:
        """Without `length`, it is that of the segments which the most reliable signal gives."""
        scales = Scales.of(sample)
        cues, fps = Cues.of(sample, scales, with_events), np.median([s.fps for s in sample])
        described, lengths = list(map(scales.describe, sample)), [s.length for s in sample]
        changes = learn_changes(described, lengths, float(fps), length)
        weights = weigh(cues, list(map(cues.find, sample)), changes)
        metric = changes.metric.then(weights.change**0.5 * np.eye(changes.metric.width))
        return cls(cues, metric, weights, length or weights.length, float(fps))

    def difference(self, signals: Signals) -> str | None:
        """What `signals` have that the model's corpus did not, if they differ in rate or units."""
        if not 1 / _SAME_RATE < signals.fps / self.fps < _SAME_RATE:
            return f"{signals.fps:g} frames a second, not {self.fps:g}"
        changes = np.abs(forward_change(numbers_of(signals))) / self.cues.scales.fastest
        fastest = np.quantile(changes, 0.98, axis=0)
        ratio = np.median(fastest[fastest > 0]) if fastest.any() else 1
        if not 1 / _SAME_UNITS < ratio < _SAME_UNITS:
            return f"numbers that change {ratio:.2g} times as fast, as in other units"
        return None

    def evidence(self, signals: Signals) -> Evidence:
        parts, marks = (
            self.metric.project(self.cues.scales.describe(signals)),
            self.cues.find(signals),
        )
        bonuses = {kind: np.zeros(signals.length) for kind in marks}
        for kind, frames in marks.items():
            bonuses[kind][self.weights.kept(kind, frames)] = 2 * self.weights.cues.get(kind, 0) ** 2
        descriptors, prior = (
            self.metric.total(parts, signals.length),
            LENGTH_PRIOR * self.weights.change,
        )
        partition = Partition(descriptors, np.sum([*bonuses.values()], axis=0), self.length, prior)
        return Evidence(parts, marks, bonuses, partition)
