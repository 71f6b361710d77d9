"""The rule-based methods of the SBD paper's Table 1 that need no model."""

import heapq
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from math import sqrt
from random import Random

import numpy as np

from craftzoo.errors import InputError
from craftzoo.segmentation.detector import Cut, Cuts, Detector, Signals, as_detection
from craftzoo.segmentation.detectors.ranking import Floats, Ranker, Ranking
from craftzoo.segmentation.events import boundary_frames

_FIXED_LENGTH = 128
_STEVE1_LENGTHS = (15, 200)


class EventsAlone(Detector):
    """Cut at the events that SBD would use."""

    needs = ("events",)

    def detect(self, signals: Signals) -> Cuts:
        return [Cut(frame, "event") for frame in boundary_frames(signals.events)]


class Rewarded(Detector):
    """Cut after each action that earned a reward."""

    needs = ("rewards",)

    def detect(self, signals: Signals) -> Cuts:
        assert signals.rewards is not None
        return [Cut(frame + 1, "reward") for frame in np.flatnonzero(signals.rewards > 0).tolist()]


class TopDown(Detector):
    """Cut where a user's labels begin and end."""

    needs = ("labels",)

    def detect(self, signals: Signals) -> Cuts:
        return [Cut(edge, "label") for one in signals.labels for edge in (one.first, one.last + 1)]


class FixedLength(Detector):
    """Cut every `mean_length` frames (by default 128), as GROOT does."""

    uses = ("state",)  # only to know that a table without actions lacks no log
    reads_mean_length = True

    def detect(self, signals: Signals) -> Cuts:
        if self.settings.events and signals.action_space is None and signals.state is None:
            raise InputError(
                "its log is missing, so its segments would list no events. Put the log beside it, "
                "or give `events=False`."
            )
        length = round(self.settings.mean_length or _FIXED_LENGTH)
        return [Cut(frame, "length") for frame in range(length, signals.length, length)]


class RandomLength(Detector):
    """Draw lengths evenly from 15 to 200 frames, as STEVE-1 does, scaled to a mean of the gap."""

    has_gap = True
    default_gap = sum(_STEVE1_LENGTHS) / 2

    def detect(self, signals: Signals) -> Cuts:
        random, ends = Random(signals.name), [0.0]
        while ends[-1] < signals.length:
            length = random.uniform(*_STEVE1_LENGTHS) * 2 * self.gap_in_use / sum(_STEVE1_LENGTHS)
            ends.append(ends[-1] + max(length, 1))
        return [Cut(round(end), "length") for end in ends]


@dataclass
class Resized(Ranker):
    """Gives any mean length to a detector that has no threshold.

    At a gap of 1, the cuts are the detector's own. A larger gap merges short neighbours, and a
    smaller gap halves long segments.
    """

    detector: Detector
    traced = False

    def rank(self, signals: Signals) -> Ranking:
        cuts = as_detection(self.detector.detect(signals), signals).cuts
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

    Returns, at each inner edge, roughly the length of the segment that removing it produced.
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
