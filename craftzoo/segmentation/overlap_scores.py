"""The scores of temporal action segmentation, for one recording: MoF, mIoU, F1@k and edit score.

Found classes are first matched one to one with true ones, so that they share the most frames
(Hungarian matching). F1@k and the edit score then follow MS-TCN's evaluation.
"""

from collections import Counter
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from craftzoo.segmentation.table import Segment

OVERLAPS = {"f1_at_10": 10, "f1_at_25": 25, "f1_at_50": 50}
"""The least intersection over union of a hit, in percent."""

OVERLAP_SCORES = ("mof", "miou", *OVERLAPS, "edit")
_NOTHING = -1

Integers = NDArray[np.int64]
Shared = Counter[tuple[int, int]]
"""The frames that each found and true class, or each found and true run, have in common."""


def have_names(found: Sequence[Segment], truth: Sequence[Segment]) -> bool:
    """Whether labels count. If either side has none, every segment is a class of its own."""
    return all(any(segment.label for segment in side) for side in (found, truth))


def overlap_tallies(
    found: Sequence[Segment], truth: Sequence[Segment]
) -> dict[str, tuple[float, float]]:
    """The total and the count of each score. Frames that no true segment has are left out."""
    edges = np.unique([edge for s in (*found, *truth) for edge in (s.first, s.last + 1)])
    ours, theirs = (_classes(side, edges, have_names(found, truth)) for side in (found, truth))
    scored = theirs != _NOTHING
    our_runs, their_runs = _runs(ours)[scored], _runs(theirs)[scored]
    ours, theirs, frames = ours[scored], theirs[scored], np.diff(edges)[scored]

    by_class, by_run = _shared(ours, theirs, frames), _shared(our_runs, their_runs, frames)
    partner, class_ious = _match(by_class), _ious(by_class)
    said = {
        run: partner.get(kind, _NOTHING)
        for run, kind in zip(our_runs.tolist(), ours.tolist(), strict=True)
        if kind != _NOTHING
    }
    meant = dict(zip(their_runs.tolist(), theirs.tolist(), strict=True))
    best: dict[int, tuple[float, int]] = {}  # Each found run may hit only its best true one.
    for (run, true_run), iou in _ious(by_run).items():
        if said.get(run) == meant[true_run] and iou > best.get(run, (0, 0))[0]:
            best[run] = iou, true_run
    hits = {
        name: len({true_run for iou, true_run in best.values() if iou >= percent / 100})
        for name, percent in OVERLAPS.items()
    }
    edits = edit_distance(list(said.values()), list(meant.values()))
    return {
        "mof": (sum(by_class[pair] for pair in partner.items()), by_class.total()),
        "miou": (sum(class_ious[pair] for pair in partner.items()) / len(set(meant.values())), 1),
        **{name: (2 * count, len(said) + len(meant)) for name, count in hits.items()},
        "edit": (1 - edits / max(len(said), len(meant)), 1),
    }


def edit_distance(one: Sequence[int], other: Sequence[int]) -> int:
    """Levenshtein's distance, a row of the table at a time."""
    shorter, longer = sorted((np.asarray(one), np.asarray(other)), key=len)
    row = places = np.arange(len(longer) + 1)
    for number, item in enumerate(shorter, start=1):
        without_insertions = np.r_[number, np.minimum(row[1:] + 1, row[:-1] + (longer != item))]
        row = np.minimum.accumulate(without_insertions - places) + places
    return int(row[-1])


def _classes(segments: Sequence[Segment], edges: Integers, by_name: bool) -> Integers:
    """The class between each two `edges`. Where segments overlap, the later start wins."""
    classes, numbers = np.full(len(edges) - 1, _NOTHING), dict[str | int, int]()
    for place, segment in enumerate(sorted(segments, key=lambda s: (s.first, -s.last))):
        start, stop = edges.searchsorted((segment.first, segment.last + 1))
        name = segment.label if by_name and segment.label else place
        classes[start:stop] = numbers.setdefault(name, len(numbers))
    return classes


def _runs(classes: Integers) -> Integers:
    return np.cumsum(np.diff(classes, prepend=classes[0]) != 0)


def _shared(ours: Integers, theirs: Integers, frames: Integers) -> Shared:
    shared: Shared = Counter()
    for one, other, count in np.column_stack((ours, theirs, frames)).tolist():
        shared[one, other] += count
    return shared


def _ious(shared: Shared) -> dict[tuple[int, int], float]:
    ours, theirs = Counter[int](), Counter[int]()
    for (one, other), count in shared.items():
        ours[one] += count
        theirs[other] += count
    return {(a, b): count / (ours[a] + theirs[b] - count) for (a, b), count in shared.items()}


def _match(shared: Shared) -> dict[int, int]:
    """The true partner of each found class that has one. Partners share at least a frame."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import min_weight_full_bipartite_matching

    pairs = [(one, other, count + 1) for (one, other), count in shared.items() if one != _NOTHING]
    if not pairs:
        return {}
    found, true = (max(pair[side] for pair in pairs) + 1 for side in (0, 1))
    # The matching must be full, so each found class also gets a spare partner of its own.
    rows, columns, weights = np.array(pairs + [(n, true + n, 1) for n in range(found)], np.int32).T
    graph = coo_array((weights.astype(np.float64), (rows, columns))).tocsr()
    matched = np.column_stack(min_weight_full_bipartite_matching(graph, maximize=True))
    return {one: other for one, other in matched.tolist() if other < true}
