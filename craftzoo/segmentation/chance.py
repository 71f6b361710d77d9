"""Equal intervals: what a score is worth without looking at the recordings."""

from collections.abc import Sequence
from itertools import cycle, pairwise

from craftzoo.segmentation.overlap_scores import have_names
from craftzoo.segmentation.table import Segment, Table


def mean_length(table: Table) -> float:
    """The mean length of all the segments, or 0 if there are none."""
    lengths = [len(segment) for segments in table.values() for segment in segments]
    return sum(lengths) / max(len(lengths), 1)


def equal_intervals(found: Table, truth: Table) -> dict[str, list[Segment]]:
    """Divide each recording of `found` evenly, into segments of about the true mean length.

    Where `found` is scored by its labels, the intervals take the recording's true labels in turn.
    """
    length = mean_length({name: truth[name] for name in found})
    return {
        name: _divide(truth[name], length, have_names(found[name], truth[name])) for name in found
    }


def _divide(truth: Sequence[Segment], length: float, named: bool) -> list[Segment]:
    if not truth:
        return []
    start, end = min(s.first for s in truth), max(s.last for s in truth) + 1
    count = max(round((end - start) / length), 1)
    edges = (start + (end - start) * place // count for place in range(count + 1))
    labels = cycle(dict.fromkeys(s.label for s in truth if s.label) if named else [None])
    return [Segment(first, stop - 1, label=next(labels)) for first, stop in pairwise(edges)]
