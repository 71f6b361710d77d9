"""The rule-based methods of the SBD paper's Table 1 that need no model."""

import heapq
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from math import sqrt
from random import Random

import numpy as np

from craftzoo.segmentation.detector import Cut, Detection, Detector, Signals, TunableDetector
from craftzoo.segmentation.detectors.ranking import Floats, Ranker, Ranking
from craftzoo.segmentation.events import boundary_frames

_STEVE1_LENGTHS = (15, 200)


class EventsAlone(Detector):
    """Cut at the events that SBD would use."""

    def detect(self, signals: Signals) -> Detection:
        return _at(boundary_frames(signals.events), "event", signals)


class Rewarded(Detector):
    """Cut after each action that earned a reward."""

    def detect(self, signals: Signals) -> Detection:
        earned = [] if signals.rewards is None else np.flatnonzero(signals.rewards > 0).tolist()
        return _at([frame + 1 for frame in earned], "reward", signals)


class TopDown(Detector):
    """Cut where a user's labels begin and end."""

    def detect(self, signals: Signals) -> Detection:
        edges = {frame for label in signals.labels for frame in (label.first, label.last + 1)}
        return _at(sorted(edges), "label", signals)


@dataclass(frozen=True)
class FixedLength(Detector):
    """Cut every `length` frames, as GROOT does."""

    length: int

    def detect(self, signals: Signals) -> Detection:
        return _at(range(self.length, signals.length, self.length), "length", signals)


class RandomLength(TunableDetector):
    """Draw lengths evenly from 15 to 200 frames, as STEVE-1 does, scaled to a mean of the gap."""

    gap = sum(_STEVE1_LENGTHS) / 2

    def prepare(self, signals: Signals) -> Callable[[float], Detection]:
        return partial(self._detect, signals)

    def _detect(self, signals: Signals, gap: float) -> Detection:
        random, ends = Random(signals.name), [0.0]
        while ends[-1] < signals.length:
            length = random.uniform(*_STEVE1_LENGTHS) * 2 * gap / sum(_STEVE1_LENGTHS)
            ends.append(ends[-1] + max(length, 1))
        return _at(sorted(set(map(round, ends))), "length", signals)


@dataclass(frozen=True)
class Resized(Ranker):
    """Gives any mean length to a detector that has no threshold.

    At a gap of 1 the cuts are its own. Above, short neighbours merge; below, long segments halve.
    """

    detector: Detector
    traced = False

    def rank(self, signals: Signals) -> Ranking:
        cuts = self.detector.detect(signals).cuts
        edges = [0, *(cut.frame for cut in cuts), signals.length]
        strength = np.sqrt(merging_lengths(edges))
        spans = list(pairwise(edges))
        for start, stop in spans:
            if (length := stop - start) > 1:
                middle = (start + stop) // 2
                strength[middle] = 1 - 100 / (100 + length + _jitter(middle))
                spans += [(start, middle), (middle, stop)]
        return Ranking(strength, "length", {cut.frame: cut.reason for cut in cuts})


def merging_lengths(edges: Sequence[int]) -> Floats:
    """Merge the two neighbours that are shortest together, until one segment is left.

    Returns, at each of the inner `edges`, about the length that came of removing it.
    """
    lengths, level = np.zeros(edges[-1]), 0.0
    after, before = dict(pairwise(edges)), {stop: start for start, stop in pairwise(edges)}

    def merged(edge: int) -> float:
        return after[edge] - before[edge] + _jitter(edge)

    queue = sorted((merged(edge), edge) for edge in edges[1:-1])
    while queue:
        length, edge = heapq.heappop(queue)
        if length < merged(edge):  # A neighbour has grown since.
            heapq.heappush(queue, (merged(edge), edge))
        else:
            lengths[edge] = level = max(level, length)
            after[before[edge]], before[after[edge]] = after[edge], before[edge]
    return lengths


def _jitter(frame: int) -> float:
    """From 0 to 1. It breaks ties, so that a threshold can give any number of cuts."""
    return frame * (sqrt(5) - 1) / 2 % 1


def _at(frames: Sequence[int], reason: str, signals: Signals) -> Detection:
    cuts = [Cut(frame, reason) for frame in frames if 0 < frame < signals.length]
    return Detection(cuts, signals.length, signals.events)
