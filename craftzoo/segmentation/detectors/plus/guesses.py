"""The posteriors that expectation-maximisation starts from."""

import numpy as np
from numpy.typing import NDArray
from scipy.spatial.distance import cdist

from craftzoo.segmentation.detectors.plus.chains import Posteriors, tally
from craftzoo.segmentation.detectors.plus.indicators import change
from craftzoo.segmentation.detectors.plus.models import Design
from craftzoo.segmentation.detectors.plus.symbols import Play
from craftzoo.segmentation.detectors.ranking import Floats


def from_changes(play: Play, design: Design, length: float, seed: int) -> Posteriors:
    """Cut where the actions change most, and sort the pieces by their actions and events."""
    actions = np.hstack([np.eye(size, dtype=np.float32)[symbols] for symbols, size in play.heads])
    changes = change(actions, length)
    largest = np.argsort(-changes, kind="stable")[: round(len(play) / length)]
    begins = play.starts.copy()
    begins[largest[changes[largest] > 0]] = True
    pieces, count = np.cumsum(begins) - 1, int(begins.sum())
    profiles = np.sqrt(
        tally(pieces, actions.astype(np.float64), count) / np.bincount(pieces)[:, None]
    )
    results = np.zeros((count, play.events.size))
    results[pieces, play.events.symbols] = 1
    kinds = _clusters(np.hstack([profiles, results[:, 1:]]), design.kinds, seed)

    occupancy = 0.98 * np.eye(design.kinds)[kinds[pieces]] + 0.02 / design.kinds
    first = occupancy * begins[:, None]
    leaving = occupancy * np.minimum(0.8 * np.roll(begins, -1) + 1.2 / length, 1)[:, None]
    entries = np.outer(first.sum(axis=0), np.full(design.stages, 1 / design.stages))
    return Posteriors(occupancy - first, first, leaving, entries, 0.0)


def from_openings(play: Play, design: Design, length: float) -> Posteriors:
    """Take the first `length` steps of each recording for one pass through the stages."""
    steps = np.arange(len(play))
    since = steps - np.maximum.accumulate(steps * play.starts)
    stage = design.stages * (1 - (since + 0.5) / length) - 0.5
    inside = np.exp(-0.5 * np.square((stage[:, None] - np.arange(design.stages)) / 0.6))
    inside /= np.maximum(inside.sum(axis=1, keepdims=True), 1)
    first, entries = np.zeros((len(play), 1)), np.ones((1, design.stages))
    return Posteriors(inside, first, inside * design.stages / length, entries, 0.0)


def _clusters(points: Floats, count: int, seed: int) -> NDArray[np.int64]:
    """A few rounds of k-means++. Unlike a library's, it takes fewer points than clusters."""
    random = np.random.default_rng(seed)
    centres, distances = [], np.full(len(points), 1e6)
    for _ in range(count):
        weights = distances + 1e-9
        centres.append(points[random.choice(len(points), p=weights / weights.sum())])
        distances = np.minimum(distances, np.square(points - centres[-1]).sum(axis=1))
    means = np.array(centres)
    for _ in range(5):
        nearest: NDArray[np.int64] = cdist(points, means, "sqeuclidean").argmin(axis=1)
        sizes = np.bincount(nearest, minlength=count)[:, None]
        means = np.where(sizes, tally(nearest, points, count) / np.maximum(sizes, 1), means)
    return nearest
