"""What the trees are told about a frame that may start a segment, and about a whole segment."""

from typing import Any
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

from craftzoo.segmentation.detector import Signals
from craftzoo.segmentation.detectors.plus.cues import KINDS
from craftzoo.segmentation.detectors.plus.descriptors import choices_of, shortened
from craftzoo.segmentation.detectors.plus.model import Evidence, Model
from craftzoo.segmentation.detectors.plus.partition import Indices, contrasts, means, running_sums

Floats = NDArray[np.float32]

_WINDOWS = (1 / 16, 1 / 6, 1 / 2)  # as shares of the examples' mean length
_DIRECTIONS = 8  # of the learnt metric, whose strongest come last
_EVENT_COLUMNS = 32


def frame_features(model: Model, signals: Signals, evidence: Evidence, length: float) -> Floats:
    """`(T, F)`. They include what `sbd-plus` finds, so the trees need only learn its errors."""
    partition, frames = evidence.partition, np.arange(end := signals.length)
    cuts, sums = partition.cuts(1.0), running_sums(partition.descriptors)
    marks = [cuts, *(evidence.marks.get(kind, cuts[:0]) for kind in KINDS)]
    columns: list[NDArray[Any]] = [
        partition.strengths(cuts),
        *(_offsets(one, end, length) for one in marks),
    ]
    speed = np.log(model.cues.speed(signals) + 1e-6)
    values = np.column_stack([partition.descriptors[:, -_DIRECTIONS:], speed])
    totals = running_sums(values)
    for window in (1, *(max(round(share * length), 2) for share in _WINDOWS)):
        before = means(totals, (frames - window).clip(min=0), frames)
        after = means(totals, frames, (frames + window).clip(max=end))
        columns += [contrasts(sums, window), before, after, np.abs(after - before)]
        columns += [before[:, -1] - speed, after[:, -1] - speed]
    own = _own_features(model, signals)
    shifted = [own[(frames + shift).clip(0, end - 1)] for shift in (-2, -1, 0)]
    return np.column_stack([*columns, *shifted]).astype(np.float32)


def segment_features(model: Model, signals: Signals, evidence: Evidence, spans: Indices) -> Floats:
    """`(S, F)` for the `(S, 2)` first frames and stops of some segments."""
    starts, stops = spans.T
    own, third = _own_features(model, signals), (stops - starts + 2) // 3
    sums = running_sums(np.hstack([evidence.partition.descriptors, own]))
    events = np.zeros((signals.length, _EVENT_COLUMNS))
    for frame, names in signals.events.items():  # An event shows one frame after its action.
        for name in names if 0 < frame <= signals.length and model.cues.with_events else ():
            events[frame - 1, crc32(name.encode(errors="replace")) % _EVENT_COLUMNS] += 1
    thirds = ((starts, stops), (starts, starts + third), (stops - third, stops))
    columns = [means(sums, a, b) for a, b in thirds]
    columns += [own[starts], own[stops - 1], own[stops - 1] - own[starts], stops - starts]
    happened = means(running_sums(events), starts, stops) > 0
    return np.column_stack([*columns, happened]).astype(np.float32)


def _own_features(model: Model, signals: Signals) -> Floats:
    """Each frame's state, velocity, actions and picture, as they are."""
    phase = model.cues.scales.phase(signals)
    columns: list[NDArray[Any]] = [shortened(phase), *choices_of(signals).values()]
    if signals.thumbnails is not None and signals.state is None:
        columns.append(signals.thumbnails.reshape(signals.length, 3, -1).mean(axis=1))
    return np.column_stack(columns).astype(np.float32)


def _offsets(marks: Indices, end: int, length: float) -> Floats:
    """How far each frame is after the last mark and before the next, up to twice `length`."""
    frames, edges = np.arange(end), np.r_[-np.inf, marks, np.inf]
    since = frames - edges[edges.searchsorted(frames, "right") - 1]
    until = edges[edges.searchsorted(frames)] - frames
    return np.column_stack([since, until, np.minimum(since, until)]).clip(max=2 * length)
