"""Finding the sequences of skills that recur in a corpus more often than by chance."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import pairwise
from math import log, prod
from typing import NamedTuple

from craftzoo.segmentation.table import Segment, Table

_LENGTHS = range(2, 6)
_FEWEST = 3  # times
_MOST_LISTED = 12
_FALSE_ALARMS = 0.05  # the chance of listing any run of one length from a random corpus
_EXPLAINED = 0.8  # A run is not listed if this share of it lies within one longer run.


class Recurring(NamedTuple):
    """A run of skills, how often it occurs, and how many times more often than by chance."""

    skills: tuple[str, ...]
    times: int
    recordings: int
    lift: float


def recurring(table: Table) -> list[Recurring]:
    """The most significant runs of labels, ranked by `times * log(lift)` per transition.

    Adjacent segments with the same label count as one, and a gap between segments ends a run. The
    null model draws each next skill by its frequency, from all skills but the current one.
    """
    from scipy.special import pdtrc

    times: Counter[tuple[str, ...]] = Counter()
    recordings: Counter[tuple[str, ...]] = Counter()
    places: Counter[int] = Counter()
    for segments in table.values():
        runs = [
            tuple(chain[start : start + length])
            for chain in _chains(segments)
            for length in (1, *_LENGTHS)
            for start in range(len(chain) - length + 1)
        ]
        times.update(runs)
        recordings.update(set(runs))
        places.update(map(len, runs))
    share = {run[0]: count / places[1] for run, count in times.items() if len(run) == 1}
    found = {}
    for run, count in times.items():
        if len(run) > 1 and count >= _FEWEST:
            chance = share[run[0]] * prod(share[b] / (1 - share[a]) for a, b in pairwise(run))
            expected, possible = chance * places[len(run)], len(share) ** len(run)
            if pdtrc(count - 1, expected) < _FALSE_ALARMS / possible:  # Poisson's upper tail
                found[run] = Recurring(run, count, recordings[run], count / expected)
    explained = {
        part
        for run in found
        for part in (run[1:], run[:-1])
        if times[run] >= _EXPLAINED * times[part]
    }
    kept = [entry for run, entry in found.items() if run not in explained]
    kept.sort(key=lambda entry: entry.times * log(entry.lift) / (1 - len(entry.skills)))
    return kept[:_MOST_LISTED]


def _chains(segments: Sequence[Segment]) -> Iterator[list[str]]:
    chain: list[str] = []
    end = 0
    for segment in sorted(segments, key=lambda segment: segment.first):
        if segment.first > end:
            yield chain
            chain = []
        if chain[-1:] != [label := segment.label or ""]:
            chain.append(label)
        end = segment.last + 1
    yield chain
