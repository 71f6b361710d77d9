"""From a detector's cuts to the rows of a segment table."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise

from craftzoo.segmentation.detector import Cut, Detection
from craftzoo.segmentation.pruning import prune
from craftzoo.segmentation.settings import Settings
from craftzoo.segmentation.table import Segment


def to_segments(
    detection: Detection, settings: Settings, labels: Sequence[Segment] = ()
) -> list[Segment]:
    """Bring the cuts within the length limits, and describe the segments between them."""
    if detection.end == 0:
        return []
    limits = (None, None) if detection.is_final else (settings.min_length, settings.max_length)
    cuts = prune(detection.cuts, detection.end, *limits)
    starts = [0, *(cut.frame for cut in cuts)]
    events: list[list[str]] = [[] for _ in starts]
    for frame, names in sorted(detection.events.items()):
        # An event shows one frame after the action that brought it about.
        events[bisect_right(starts, max(frame - 1, 0)) - 1].extend(names)
    ends = [*cuts, Cut(detection.end, "end")]
    named = _main_labels([*starts, detection.end], detection.labels or labels)
    return [
        Segment(
            first,
            cut.frame - 1,
            cut.reason,
            _rounded(cut.surprise),
            tuple(names),
            label,
            _rounded(cut.confidence),
        )
        for first, cut, names, label in zip(starts, ends, events, named, strict=True)
    ]


def _main_labels(edges: Sequence[int], labels: Sequence[Segment]) -> list[str | None]:
    """Between each two `edges`, the label that most frames have."""
    if not labels:
        return [None] * (len(edges) - 1)
    by_frame: list[str | None] = [None] * edges[-1]
    for named in labels:
        by_frame[named.first : named.last + 1] = [named.label] * len(named)
    return [Counter(by_frame[start:stop]).most_common(1)[0][0] for start, stop in pairwise(edges)]


def _rounded(value: float | None) -> float | None:
    return None if value is None else round(float(value), 3)
