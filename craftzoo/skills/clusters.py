"""Clustering segments into skills, and naming each skill after its events."""

import warnings
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from itertools import chain
from itertools import count as count_from
from typing import Any

import numpy as np
from numpy.typing import NDArray

from craftzoo.segmentation.names import UNNAMED
from craftzoo.segmentation.table import Segment
from craftzoo.segmentation.words.captions import plain_words

_COUNTS = (*range(2, 17), 20, 24, 32, 48)
_TRIED, _FITTED = 2_000, 50_000  # segments, to choose the number of clusters and to place them
_BAG_WIDTH = 4096
_NAMING_SHARE = 0.5

Rows = Any
"""A sparse matrix with a row for each segment."""


def bags(counts: Iterable[Mapping[str, float]]) -> Rows:
    """Unit rows whose products are the Bhattacharyya coefficients of the `counts`."""
    from sklearn.feature_extraction import FeatureHasher
    from sklearn.preprocessing import normalize

    hasher = FeatureHasher(_BAG_WIDTH, dtype=np.float32, alternate_sign=False)
    return normalize(hasher.transform(counts).sqrt())


def joined(blocks: Sequence[Rows]) -> Rows:
    """`blocks` side by side, without the columns that are all zero."""
    from scipy import sparse

    rows = sparse.hstack([sparse.csr_matrix(block) for block in blocks], "csr", np.float32)
    return rows[:, np.union1d(rows.indices, [0])]


def cluster(
    blocks: Sequence[Rows], count: int | None, seed: int
) -> tuple[NDArray[np.int64], NDArray[np.float32]]:
    """K-means on the joined `blocks`. Returns each row's cluster and distance from its centre.

    Clusters are numbered from the largest. Without `count`, the silhouette score chooses it.
    """
    from sklearn.cluster import KMeans
    from sklearn.exceptions import ConvergenceWarning

    rows = joined(blocks)
    order = np.random.default_rng(seed).permutation(rows.shape[0])
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # Identical rows give fewer clusters.
        count = count or _best_count(rows[order[:_TRIED]].toarray(), seed)
        fitted = rows[order[:_FITTED]]
        means = KMeans(min(count, fitted.shape[0]), n_init=3, random_state=seed).fit(fitted)
    distances = means.transform(rows)
    nearest = distances.argmin(axis=1)
    ranks = np.argsort(np.argsort(-np.bincount(nearest), kind="stable"))
    return ranks[nearest], distances.min(axis=1).astype(np.float32)


def names(groups: Sequence[Sequence[Segment]], taken: Collection[str] = ()) -> list[str]:
    """A new name for each group: the one or two events that most of its segments have."""
    found: list[str] = []
    for segments in groups:
        events = main_events(segments)[:2]
        stem = " + ".join(map(plain_words, events)) or UNNAMED
        numbered = (f"{stem} {number}" for number in count_from(1 + bool(events)))
        options = chain([stem] * bool(events), numbered)
        found.append(next(name for name in options if name not in found and name not in taken))
    return found


def main_events(segments: Sequence[Segment]) -> list[str]:
    """The events that half of `segments` or more have, the commonest first."""
    return [event for event, share in event_shares(segments).items() if share >= _NAMING_SHARE]


def event_shares(segments: Sequence[Segment]) -> dict[str, float]:
    """The share of `segments` that has each event, the largest first."""
    counts = Counter(event for segment in segments for event in sorted(set(segment.events)))
    return {event: count / len(segments) for event, count in counts.most_common()}


def _best_count(rows: NDArray[np.float32], seed: int) -> int:
    from sklearn.cluster import KMeans
    from sklearn.metrics import pairwise_distances, silhouette_score

    silhouettes, distances = {1: -1.0}, pairwise_distances(rows)
    for count in (count for count in _COUNTS if 2 * count <= len(rows)):
        labels = KMeans(count, n_init=2, random_state=seed).fit_predict(rows)
        if len(set(labels.tolist())) == count:
            silhouettes[count] = silhouette_score(distances, labels, metric="precomputed")
    return max(silhouettes, key=silhouettes.__getitem__)
