"""The cuts of least total cost, by dynamic programming (Jackson et al. 2005).

A segment costs the squared distances of its descriptors from their mean, plus a prior on its
length. A cut costs the gap, less the bonus of any cue at that frame.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numba
import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Indices = NDArray[np.int64]

_STEPS_IN_A_SEGMENT = 32  # Long segments are searched on a grid of about this many candidates.
_REACH = 4  # times the usual length. Longer segments grow from the best start so far.
_OUTSIDE_LIMITS = 1e12


@dataclass(frozen=True, eq=False)
class Partition:
    """One recording's costs.

    Attributes:
        descriptors: `(T, D)`, scaled so that squared distances are costs.
        bonus: `(T,)`: what the cues take off the cost of a cut at each frame.
        length: The usual length of a segment.
        prior: A segment also costs this times the squared logarithm of its share of `length`.
    """

    descriptors: NDArray[np.float32]
    bonus: Floats
    length: float
    prior: float

    @cached_property
    def _sums(self) -> Floats:
        return running_sums(self.descriptors)

    def cuts(self, gap: float, shortest: int | None = None, longest: int | None = None) -> Indices:
        """The first frame of each segment but the first. The time is linear in T."""
        end = len(self.bonus)
        shortest, longest = min(shortest or 1, end + 1), min(longest or end, end)
        stride = int(max(min(self.length / _STEPS_IN_A_SEGMENT, (longest - shortest) / 4), 1))
        grid = self._candidates(stride)
        costs = np.append(min(gap, _OUTSIDE_LIMITS / 1e3) - self.bonus, 0)[grid]
        reach = int(min(_REACH * max(self.length / stride, 8), len(grid)))
        limits = shortest, longest, reach
        chosen = _search(self._sums[grid], grid, costs, self.length, self.prior, *limits)
        return np.asarray(grid[chosen])

    def strengths(self, cuts: Indices) -> Floats:
        """The gap at which a cut at each frame would just pay, given the other `cuts`."""
        edges, frames = np.r_[0, cuts, len(self.bonus)], np.arange(1, len(self.bonus))
        starts = edges[edges.searchsorted(frames) - 1]
        stops = edges[edges.searchsorted(frames, "right")]
        priors = [
            _prior(b - a, (a == 0) | (b == edges[-1]), self.length, self.prior)
            for a, b in ((starts, stops), (starts, frames), (frames, stops))
        ]
        gains = split_gains(self._sums, starts, frames, stops) + priors[0] - priors[1] - priors[2]
        return np.concatenate([[0], gains + self.bonus[1:]])

    def shares(self, cuts: Indices, parts: Mapping[str, NDArray[np.float32]]) -> dict[str, Floats]:
        """How much of each cut's gain is due to each of `parts`, whose sum is the descriptors."""
        edges = np.r_[0, cuts, len(self.bonus)]
        sizes = np.diff(edges)

        def steps(values: NDArray[np.float32]) -> Floats:
            totals = np.add.reduceat(values, edges[:-1], dtype=np.float64)
            return np.asarray(np.diff(totals / sizes[:, None], axis=0))

        whole = (
            steps(self.descriptors) * (sizes[:-1] * sizes[1:] / (sizes[:-1] + sizes[1:]))[:, None]
        )
        return {name: (steps(values) * whole).sum(axis=1) for name, values in parts.items()}

    def _candidates(self, stride: int) -> Indices:
        """Both ends, and in each block of `stride` frames the one where a cut is most promising."""
        end = len(self.bonus)
        frames = np.arange(1, end)
        if stride > 1:
            promise = contrasts(self._sums, 2 * stride)[1:] + self.bonus[1:]
            blocks = np.pad(promise, (0, -len(promise) % stride), constant_values=-np.inf)
            frames = blocks.reshape(-1, stride).argmax(axis=1) + frames[::stride]
        return np.asarray(np.r_[0, frames, end], np.int64)


def running_sums(descriptors: NDArray[np.floating]) -> Floats:
    """The sum of the rows before each frame, and last of them all, `(T + 1, D)`."""
    sums = np.zeros((len(descriptors) + 1, descriptors.shape[1]))
    np.cumsum(descriptors, axis=0, dtype=np.float64, out=sums[1:])
    return sums


def means(sums: Floats, starts: Indices, stops: Indices) -> Floats:
    """The mean of the rows from each of `starts` up to its stop."""
    return np.asarray((sums[stops] - sums[starts]) / np.maximum(stops - starts, 1)[:, None])


def split_gains(sums: Floats, starts: Indices, frames: Indices, stops: Indices) -> Floats:
    """How much the squared distances fall if each span is cut at its frame."""
    distances = np.square(means(sums, starts, frames) - means(sums, frames, stops)).sum(axis=1)
    return np.asarray(distances * (frames - starts) * (stops - frames) / (stops - starts))


def contrasts(sums: Floats, window: int) -> Floats:
    """`split_gains` at every frame, between the `window` frames on its two sides."""
    frames = np.arange(end := len(sums) - 1)
    return split_gains(sums, (frames - window).clip(min=0), frames, (frames + window).clip(max=end))


@numba.vectorize(["float64(int64, boolean, float64, float64)"], cache=True)  # type: ignore[no-untyped-call, untyped-decorator]
def _prior(frames: int, is_truncated: bool, length: float, weight: float) -> float:
    """A recording's first and last segments may be short only because it began or ended."""
    ratio = np.log(frames / length)
    return 0.0 if is_truncated and ratio < 0 else float(weight * ratio**2)


@numba.njit(cache=True)
def _search(
    sums: Floats,
    grid: Indices,
    costs: Floats,
    length: float,
    prior: float,
    shortest: int,
    longest: int,
    reach: int,
) -> Indices:
    """Places in `grid` of the best cuts. A constant, the sum of all squares, is left out."""
    last = len(grid) - 1
    best, before = np.zeros(last + 1), np.zeros(last + 1, np.int64)
    newest = 0  # the latest start that makes a segment long enough
    for stop in range(1, last + 1):
        while newest + 1 < stop and grid[stop] - grid[newest + 1] >= shortest:
            newest += 1
        best[stop], oldest = np.inf, max(newest - reach, 0)
        for tried in range(oldest - 2, newest + 1):
            start = tried if tried >= oldest else before[stop - 1] * (oldest - 1 - tried)
            frames, squares = grid[stop] - grid[start], 0.0
            for column in range(sums.shape[1]):
                squares += (sums[stop, column] - sums[start, column]) ** 2
            cost = best[start] - squares / frames
            cost += _prior(frames, start == 0 or stop == last, length, prior)
            cost += _OUTSIDE_LIMITS * (max(shortest - frames, 0) + max(frames - longest, 0))
            if cost < best[stop]:
                best[stop], before[stop] = cost, start
        best[stop] += costs[stop]
    chosen, place = np.zeros(last, np.int64), before[last]
    count = 0
    while place:
        chosen[count], place, count = place, before[place], count + 1
    return chosen[:count][::-1]
