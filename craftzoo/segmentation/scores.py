"""How well found segments agree with true ones.

Each score is a total over a count. Both are summed over recordings before they are divided, so the
result does not depend on how recordings are batched or shared among ranks.
"""

from bisect import bisect_right
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import accumulate

import numpy as np
from numpy.typing import NDArray

from craftzoo.errors import InputError
from craftzoo.segmentation.overlap_scores import OVERLAP_SCORES, overlap_tallies
from craftzoo.segmentation.table import Segment, Table

__all__ = ["score_segments"]

_OF_CUTS = ("precision", "recall", "f1", "iou", "over_segmentation", "purity", "coverage")
SCORES = (*_OF_CUTS, *OVERLAP_SCORES)
TOLERANCE = 2
RESAMPLES = 2000

Tallies = NDArray[np.float64]
"""`(..., len(SCORES), 2)`: each score's total and count."""


def score_segments(found: Table, truth: Table, *, tolerance: int = TOLERANCE) -> dict[str, float]:
    """Score the recordings of `found`. Frames before or after all true segments are left out.

    Args:
        found: The segments of each recording, as from `read_table`.
        truth: The true ones. It may hold more recordings.
        tolerance: The frames by which a boundary may miss a true one. Each is matched once at most.

    Returns:
        `precision`, `recall` and `f1` of the boundaries; `iou`, the mean over true segments of the
        best intersection over union; `over_segmentation`, found boundaries over true ones, less 1;
        `purity`, the share of frames that belong to their found segment's main skill; `coverage`,
        the share that lie in their true segment's largest piece. Then, with labels matched one to
        one in each recording: `mof`, the share of frames with the right label; `miou`, the mean
        intersection over union of the labels; `f1_at_10`, `f1_at_25` and `f1_at_50`, the F1 of
        segments that overlap by so many percent; and `edit`, how alike the orders of labels are.
        A score with nothing to count is 0.
    """
    return named(ratios(tally_table(found, truth, tolerance).sum(0)))


def boundaries(segments: Sequence[Segment]) -> list[int]:
    """The frames at which a segment starts or has just ended, but for the outermost two."""
    return sorted({edge for s in segments for edge in (s.first, s.last + 1)})[1:-1]


def count_matches(found: Sequence[int], true: Sequence[int], tolerance: int) -> int:
    """The most pairs within `tolerance` that use no frame twice. Both lists must be in order.

    On a line, it is optimal to give each frame the earliest partner still in reach.
    """
    matches = place = 0
    for frame in found:
        while place < len(true) and true[place] < frame - tolerance:
            place += 1
        if place < len(true) and true[place] <= frame + tolerance:
            matches, place = matches + 1, place + 1
    return matches


def boundary_f1(found: Table, truth: Table, tolerance: int) -> float:
    """The `f1` of `score_segments` alone, which is much cheaper."""
    pairs = [(_inner(found[name], truth[name]), boundaries(truth[name])) for name in found]
    hits = sum(count_matches(cuts, true, tolerance) for cuts, true in pairs)
    return 2 * hits / max(sum(len(cuts) + len(true) for cuts, true in pairs), 1)


def tally(found: Sequence[Segment], truth: Sequence[Segment], tolerance: int) -> Tallies:
    """One recording's totals and counts."""
    if tolerance < 0:
        raise InputError(f"The tolerance must be 0 frames or more, not {tolerance}.")
    if not truth:
        return np.zeros((len(SCORES), 2))
    start, end = min(s.first for s in truth), max(s.last for s in truth) + 1
    cuts, true = _inner(found, truth), boundaries(truth)
    hits = count_matches(cuts, true, tolerance)
    iou, largest = [0.0] * len(truth), [0] * len(truth)
    skills: list[Counter[str | int]] = [Counter() for _ in found]
    for i, j, shared in _overlaps(found, truth):
        inside = min(found[i].last + 1, end) - max(found[i].first, start)
        iou[j] = max(iou[j], shared / (inside + len(truth[j]) - shared))
        largest[j] = max(largest[j], shared)
        skills[i][truth[j].label or j] += shared  # Without labels, each is a skill of its own.
    purest = sum(max(frames.values(), default=0) for frames in skills)
    rows: dict[str, tuple[float, float]] = {
        "precision": (hits, len(cuts)),
        "recall": (hits, len(true)),
        "f1": (2 * hits, len(cuts) + len(true)),
        "iou": (sum(iou), len(truth)),
        "over_segmentation": (len(cuts) - len(true), len(true)),
        "purity": (purest, sum(frames.total() for frames in skills)),
        "coverage": (sum(largest), sum(map(len, truth))),
        **overlap_tallies(found, truth),
    }
    return np.array([rows[name] for name in SCORES], np.float64)


def tally_table(found: Table, truth: Table, tolerance: int = TOLERANCE) -> Tallies:
    """`(R, len(SCORES), 2)`, for the R recordings of `found` in the order of their names."""
    if unknown := [name for name in found if name not in truth]:
        raise InputError(
            f"The truth has no recording {unknown[0]}. Give the truth of the same recordings."
        )
    rows = [tally(found[name], truth[name], tolerance) for name in sorted(found)]
    return np.array(rows, np.float64).reshape(len(rows), len(SCORES), 2)


def ratios(tallies: Tallies) -> NDArray[np.float64]:
    """`(..., len(SCORES))`: totals over counts, and 0 where nothing was counted."""
    totals, counts = tallies[..., 0], tallies[..., 1]
    return np.where(counts > 0, totals / np.maximum(counts, 1), 0.0)


def named(values: NDArray[np.float64]) -> dict[str, float]:
    return dict(zip(SCORES, values.tolist(), strict=True))


def resampled(tallies: Tallies) -> NDArray[np.float64]:
    """`(RESAMPLES, len(SCORES))`: the scores of recordings drawn with replacement.

    The same recordings are drawn for every method, so differences between methods are paired.
    """
    generator, count = np.random.default_rng(0), len(tallies)
    draws = (generator.integers(count, size=count) for _ in range(RESAMPLES))
    return ratios(np.stack([tallies[drawn].sum(0) for drawn in draws]))


def intervals(tallies: Tallies) -> dict[str, tuple[float, float]]:
    """A 95% bootstrap interval over recordings for each score."""
    low, high = np.quantile(resampled(tallies), [0.025, 0.975], axis=0).tolist()
    return dict(zip(SCORES, zip(low, high, strict=True), strict=True))


def _inner(found: Sequence[Segment], truth: Sequence[Segment]) -> list[int]:
    """The found boundaries between the truth's two ends."""
    start, last = min((s.first for s in truth), default=0), max((s.last for s in truth), default=0)
    return [frame for frame in boundaries(found) if start < frame <= last]


def _overlaps(found: Sequence[Segment], truth: Sequence[Segment]) -> Iterator[tuple[int, int, int]]:
    """The places of each found and true segment that share frames, and how many they share."""
    order = sorted(range(len(truth)), key=lambda j: truth[j].first)
    reach = list(accumulate((truth[j].last for j in order), max))
    for i, segment in enumerate(found):
        place = bisect_right(reach, segment.first - 1)
        while place < len(order) and (other := truth[order[place]]).first <= segment.last:
            if (shared := min(segment.last, other.last) - max(segment.first, other.first) + 1) > 0:
                yield i, order[place], shared
            place += 1
