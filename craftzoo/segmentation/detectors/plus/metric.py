"""How large a change in the descriptors must be to matter, and in which directions it counts."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from scipy import linalg

from craftzoo.segmentation.detectors.plus.descriptors import Groups, group_weights
from craftzoo.segmentation.detectors.plus.partition import (
    Floats,
    Indices,
    Partition,
    means,
    running_sums,
)

Rows = Sequence[NDArray[np.float32]]
"""The descriptors `(T, D)` of each recording."""

LENGTH_PRIOR = 0.25

_COMPONENTS, _DIRECTIONS = 48, 16
_LONGEST_WINDOW = 8.0  # seconds. Slower changes are drift, and not skills.
_PENALTY_SHARE = 0.45  # of the long-run variance
_LEAST_PENALTY = 2.5  # With less, independent frames of variance 1 would be cut.
_ROUNDS = 2
_RIDGE = 0.1
_FEWEST_CUTS = 8  # to learn a metric from


@dataclass(frozen=True)
class Metric:
    """A linear map from each group of descriptors to `width` numbers, in units of a cut's cost."""

    centres: Mapping[str, Floats]
    maps: Mapping[str, Floats]
    width: int

    @classmethod
    def principal(cls, described: Sequence[Groups], frames: int) -> Self:
        """The leading principal components of the weighted groups, which have `frames` in all."""
        if not (names := list(described[0])):
            return cls({}, {}, 1)
        centres = {n: np.sum([g[n].sum(0, float) for g in described], 0) / frames for n in names}
        rows = (np.hstack([groups[n] - centres[n] for n in names]) for groups in described)
        covariance = np.asarray(sum(x.T @ x for x in rows)) / frames
        widths = [len(centres[name]) for name in names]
        edges = np.cumsum(widths)[:-1]
        variances = map(np.sum, np.split(covariance.diagonal(), edges))
        scale = np.repeat(
            [*group_weights(dict(zip(names, variances, strict=True))).values()], widths
        )
        axes = linalg.eigh(covariance * np.outer(scale, scale))[1][:, -_COMPONENTS:]
        maps = dict(zip(names, np.split(scale[:, None] * axes, edges), strict=True))
        return cls(centres, maps, axes.shape[1])

    def project(self, groups: Groups) -> Groups:
        """Each group's part of the descriptors."""
        return {
            name: (groups[name] - self.centres[name].astype(np.float32)) @ one.astype(np.float32)
            for name, one in self.maps.items()
        }

    def total(self, parts: Groups, length: int) -> NDArray[np.float32]:
        """The descriptors, which are the sum of the `parts` that `project` gave."""
        return sum(parts.values(), np.zeros((length, self.width), np.float32))

    def then(self, matrix: Floats) -> Self:
        maps = {name: one @ matrix for name, one in self.maps.items()}
        return replace(self, maps=maps, width=matrix.shape[1])


class Changes(NamedTuple):
    """What change-point detection alone makes of a sample.

    Attributes:
        descriptors: Their principal components, before the metric was learnt.
        cuts: Those of each recording.
        persistence: The long-run variance over the variance. It is 1 for independent frames.
    """

    metric: Metric
    descriptors: Rows
    cuts: list[Indices]
    persistence: float


def learn_changes(
    described: Sequence[Groups], lengths: Sequence[int], fps: float, length: float | None
) -> Changes:
    """Cut at the corpus's own scale. Then learn in which directions those cuts differ most.

    The learnt metric moves the cuts, but keeps their number. With `length`, that number follows
    from it.
    """
    frames = sum(lengths)
    metric = Metric.principal(described, frames)
    rows = [metric.total(metric.project(g), n) for g, n in zip(described, lengths, strict=True)]
    variance = max(sum(np.square(x).sum(dtype=float) for x in rows) / frames, 1e-9)
    peak, window = long_run_variance(rows, max(int(_LONGEST_WINDOW * fps), 1))
    matrix = np.eye(metric.width) / max(_PENALTY_SHARE * peak, _LEAST_PENALTY) ** 0.5
    usual = length or mean_length(_cut(rows, matrix, 4.0 * window, prior=0), frames)
    cuts = _cut(rows, matrix, usual)
    if length:
        matrix, cuts = _rescaled(rows, matrix, length)
    usual = length or mean_length(cuts, frames)
    for _ in range(_ROUNDS):
        if sum(map(len, cuts)) >= _FEWEST_CUTS:
            matrix = _discriminant(rows, cuts)
            spread = long_run_variance([x @ matrix for x in rows], window)[0]
            matrix, cuts = _rescaled(rows, matrix / (_PENALTY_SHARE * spread) ** 0.5, usual)
    return Changes(metric.then(matrix), rows, cuts, peak / variance)


def mean_length(cuts: Sequence[Indices], frames: int) -> float:
    """The mean length of the segments that `cuts` make of recordings with `frames` in all."""
    return frames / (sum(map(len, cuts)) + len(cuts))


def long_run_variance(rows: Sequence[NDArray[np.floating]], longest: int) -> tuple[float, int]:
    """The mean gain of a cut at a random frame, at the window where it is largest; that window.

    This is the Allan variance times the window. For independent frames it is their variance. It
    grows with the time for which frames resemble one another, and so gives the corpus's own scale.
    """
    windows = np.unique(np.geomspace(1, longest, 12).round().astype(int))
    totals, counts = np.zeros(len(windows)), np.zeros(len(windows))
    for sums in map(running_sums, rows):
        for place, window in enumerate(windows[3 * windows <= len(sums) - 1]):
            frames = np.arange(window, len(sums) - window, max(window // 4, 1))
            second = sums[frames + window] - 2 * sums[frames] + sums[frames - window]
            totals[place] += np.square(second).sum() / (2 * window)
            counts[place] += len(frames)
    gains = totals / np.maximum(counts, 1)
    return max(float(gains.max()), 1e-12), int(windows[gains.argmax()])


def _cut(rows: Rows, matrix: Floats, length: float, prior: float = LENGTH_PRIOR) -> list[Indices]:
    scaled = (x @ matrix.astype(np.float32) for x in rows)
    return [Partition(x, np.zeros(len(x)), length, prior).cuts(1.0) for x in scaled]


def _rescaled(rows: Rows, matrix: Floats, length: float) -> tuple[Floats, list[Indices]]:
    """A multiple of `matrix` that gives segments of about `length` frames, and its cuts."""
    cuts, frames = _cut(rows, matrix, length), sum(map(len, rows))
    for _ in range(4):
        if abs(np.log(ratio := mean_length(cuts, frames) / length)) < 0.05:
            break
        matrix = matrix * np.clip(ratio, 0.1, 10) ** 0.65
        cuts = _cut(rows, matrix, length)
    return matrix, cuts


def _discriminant(rows: Rows, cuts: Sequence[Indices]) -> Floats:
    """Stretch the directions that differ across cuts more than between the halves of a segment."""
    across: list[Floats] = []
    within: list[Floats] = []
    for x, frames in zip(rows, cuts, strict=True):
        sums, edges = running_sums(x), np.r_[0, frames, len(x)]
        middles = (edges[:-1] + edges[1:]) // 2
        across.append(_differences(sums, middles[:-1], edges[1:-1], middles[1:]))
        within.append(_differences(sums, edges[:-1], middles, edges[1:]))
    between, inside = (x.T @ x / len(x) for x in map(np.concatenate, (across, within)))
    shrinkage = _RIDGE + len(inside) / sum(map(len, cuts))  # Few cuts say little.
    ridge = shrinkage * np.trace(inside) / len(inside) + 1e-6 * np.trace(between) + 1e-12
    ratios, axes = linalg.eigh(between, inside + ridge * np.eye(len(inside)))
    stretch = (ratios.clip(min=0) / max(ratios[-1], 1e-12)) ** 0.25
    return np.asarray(axes * stretch)[:, -_DIRECTIONS:]


def _differences(sums: Floats, starts: Indices, frames: Indices, stops: Indices) -> Floats:
    """The differences between the means on two sides, scaled so that noise is equal in each."""
    weight = np.sqrt((frames - starts) * (stops - frames) / np.maximum(stops - starts, 1))
    return np.asarray((means(sums, starts, frames) - means(sums, frames, stops)) * weight[:, None])
