"""TW-FINCH (Sarfraz et al. 2021): clustering by first neighbours, weighted by distance in time."""

from math import ceil
from typing import Any

import numpy as np
from numpy.typing import NDArray

from craftzoo.segmentation.detector import Cuts, Detector, Signals
from craftzoo.segmentation.detectors.baselines import merging_lengths
from craftzoo.segmentation.detectors.ranking import Floats, usual_length
from craftzoo.segmentation.detectors.rows import ANY_SIGNAL, best_rows
from craftzoo.segmentation.detectors.windows import WINDOW, in_windows

_ALIKE = 1e-9  # The distance of equal vectors. Above 0, so that the nearer in time still wins.
_LONGEST = WINDOW // 8  # For longer segments it skips steps, so that a window still holds several.

Partition = NDArray[np.int64]
"""The cluster of each step, numbered from 0."""


class TWFinch(Detector):
    """Cluster each recording's steps, and cut where the cluster changes.

    The paper is told the number of clusters. Here it follows from `mean_length`.
    """

    uses = ANY_SIGNAL
    reads_mean_length = True

    def detect(self, signals: Signals) -> Cuts:
        rows, frames = best_rows(signals)
        length = self.settings.mean_length or usual_length([signals.fps])
        stride = ceil(length / _LONGEST)
        rows, frames = rows[::stride], frames[::stride]

        def search(start: int, stop: int) -> list[int]:
            count = round((stop - start) / max(len(rows), 1) * signals.length / length)
            return _cuts(rows[start:stop], min(count, stop - start))

        return [int(frame) for frame in frames[in_windows(len(rows), search, WINDOW)]]


def _cuts(rows: NDArray[np.floating[Any]], count: int) -> list[int]:
    """Cut `rows` in `count` segments. Where clusters interleave, the shortest pieces merge."""
    if count < 2:
        return []
    enough = [level for level in hierarchy(rows) if level.max() + 1 >= count]
    changes: list[int] = (np.flatnonzero(np.diff(refined(rows, enough[-1], count))) + 1).tolist()
    lengths = merging_lengths([0, *changes, len(rows)])
    return sorted(changes, key=lambda change: lengths[change])[1 - count :]


def hierarchy(rows: NDArray[np.floating[Any]]) -> list[Partition]:
    """From single steps to one cluster. Each level links every cluster to its first neighbour."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    levels = [np.arange(len(rows))]
    while (count := levels[-1].max() + 1) > 1:
        nearest = _Clusters(rows, levels[-1]).distances(np.arange(count)).argmin(axis=1)
        links = coo_array((np.ones(count), (np.arange(count), nearest)), shape=(count, count))
        levels.append(connected_components(links, directed=False)[1][levels[-1]])
    return levels


def refined(rows: NDArray[np.floating[Any]], partition: Partition, count: int) -> Partition:
    """Merge the two nearest clusters, again and again, until `count` are left."""
    clusters, partition = _Clusters(rows, partition), partition.copy()
    distances = clusters.distances(np.arange(partition.max() + 1))
    least, gone = distances.min(axis=1), np.zeros(len(distances), np.bool_)
    for _ in range(len(distances) - count):
        one = int(least.argmin())
        other = int(distances[one].argmin())
        stale = ~gone & (least == distances[:, [one, other]].min(axis=1))
        clusters.merge(one, other)
        partition[partition == other], gone[other] = one, True
        distances[other] = distances[:, other] = np.inf
        distances[one] = distances[:, one] = np.where(gone, np.inf, clusters.distances([one])[0])
        least = np.minimum(least, distances[:, one])
        least[stale] = distances[stale].min(axis=1)
    return partition


class _Clusters:
    """The mean direction and the mean time of each cluster."""

    def __init__(self, rows: NDArray[np.floating[Any]], partition: Partition) -> None:
        self._sizes = np.bincount(partition)
        self._times = np.bincount(partition, np.arange(len(rows))) / self._sizes
        self._sums = np.zeros((len(self._sizes), rows.shape[1]))
        np.add.at(self._sums, partition, rows)
        self._directions = _unit(self._sums)

    def distances(self, some: Partition | list[int]) -> Floats:
        """From `some` clusters to all: the cosine distance times the distance in time."""
        cosine = np.maximum(1 - self._directions[some] @ self._directions.T, _ALIKE)
        weighted: Floats = cosine * np.abs(self._times[some, None] - self._times)
        weighted[np.arange(len(some)), some] = np.inf
        return weighted

    def merge(self, one: int, other: int) -> None:
        both = [one, other]
        self._times[one] = self._times[both] @ self._sizes[both] / self._sizes[both].sum()
        self._sizes[one] += self._sizes[other]
        self._sums[one] += self._sums[other]
        self._directions[one] = _unit(self._sums[one])


def _unit(vectors: Floats) -> Floats:
    unit: Floats = vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-30)
    return unit
