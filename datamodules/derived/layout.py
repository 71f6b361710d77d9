"""Where the slots are on the screen, and how far a move takes the cursor, found in demonstrations.

A drop lands on the slot that the instruction names. So the sum of the mouse's moves says where the
cursor is relative to that slot, and the pixels that change between frames say where it is on the
screen. One least-squares fit of the two gives the named slots and the scale. The clicks that take
or put back an item then cluster at the other slots.

Points are (x, y), as shares of the frame.
"""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import islice, pairwise

import numpy as np
from numpy.typing import NDArray
from scipy.cluster.hierarchy import fclusterdata
from scipy.spatial.distance import cdist

from craftzoo.datamodules.derived.clicks import Attempt, Click, attempts
from craftzoo.errors import InputError
from craftzoo.recordings.episode import Episode
from craftzoo.worlds.crafting.items import RESULT
from craftzoo.worlds.crafting.slots import OUTPUT, SLOTS

Points = NDArray[np.float64]

_ATTEMPTS = 1000  # The layout is fitted on this many, at most.
_WATCHED = 30  # drops for each named slot whose frames are read
_STARTS = 200  # first frames in which the items are located
_CHANGED = 30  # levels of 255
_NO_CURSOR = (
    "Nothing in the frames moves with the mouse, so no targets can be derived. Use recordings "
    "that show the cursor, or a config that needs no targets."
)


@dataclass(frozen=True)
class Layout:
    """The screen as the demonstrations show it.

    Attributes:
        scale: `(2,)`, how far one degree of motion moves the cursor.
        slots: `(46, 2)`, NaN for a slot that nobody clicked. A slot has its number if an
            instruction names it or the result is taken from it. The others get spare numbers.
    """

    scale: Points
    slots: Points

    def nearest(self, point: Points) -> int:
        return int(np.nanargmin(np.square((self.slots - point) / self.scale).sum(axis=1)))


def find_layout(episodes: Iterable[Episode]) -> Layout:
    """Fit the layout to the first 1,000 instructions whose clicks can be read."""
    pairs = ((episode, attempt) for episode in episodes for attempt in attempts(episode))
    found = list(islice(pairs, _ATTEMPTS))
    if len({slot for _, attempt in found for _, slot in attempt.drags}) < 2:
        raise InputError(
            "Targets are derived from drags that are done in order, each dropped with the right "
            "button, and these recordings have such drags to fewer than two slots. Record more, "
            "or use a config that needs no targets."
        )
    scale, named = _fit_named(found)
    apart = cdist(*[np.array(list(named.values())) / scale] * 2)
    spacing = float(np.median(np.sort(apart, axis=1)[:, 1]))  # degrees from a slot to the next
    layout = Layout(scale, _cluster([attempt for _, attempt in found], scale, named, spacing))
    return Layout(scale, layout.slots + _shift_to_items(found[:_STARTS], layout, spacing))


def _fit_named(found: list[tuple[Episode, Attempt]]) -> tuple[Points, dict[int, Points]]:
    """Solve `change = slot + scale * path` over the steps on which an item is being carried."""
    watched: Counter[int] = Counter()
    slots, paths, changes = [], [], []
    for episode, attempt in found:
        for before, drop in pairwise(attempt.clicks):
            slot = attempt.drags[drop.drag].slot
            if drop.role != "drop" or watched[slot] == _WATCHED:
                continue
            watched[slot] += 1
            frames = episode.frames[attempt.first + before.seen : attempt.first + drop.step + 1]
            path = attempt.path[before.seen : drop.step + 1] - attempt.path[drop.step]
            changed = _differs(frames[1:], frames[:-1])
            for step in np.flatnonzero(changed.any(axis=(1, 2))):
                slots.append(slot)
                paths.append(path[step : step + 2].mean(axis=0))
                changes.append(_centroid(changed[step]) / changed.shape[:0:-1])
    if len(numbers := sorted(set(slots))) < 2:
        raise InputError(_NO_CURSOR)
    which = np.equal.outer(slots, numbers)
    axes = zip(np.transpose(paths), np.transpose(changes), strict=True)
    fits = [np.linalg.lstsq(np.column_stack([path, which]), seen)[0] for path, seen in axes]
    if min(fit[0] for fit in fits) <= 0:
        raise InputError(_NO_CURSOR)
    scale, *points = np.transpose(fits)
    return scale, dict(zip(numbers, points, strict=True))


def _cluster(
    found: list[Attempt], scale: Points, named: dict[int, Points], spacing: float
) -> Points:
    """The centres of the clusters of clicks, by slot number."""
    clicks = [(a, c) for a in found for c in a.clicks if a.drags[c.drag].slot in named]
    points = np.array([named[a.drags[c.drag].slot] / scale + a.from_drop(c) for a, c in clicks])
    numbers = np.array([_known_number(*pair) for pair in clicks])
    clusters = fclusterdata(points, spacing / 2, "distance", method="average")
    slots = np.full((SLOTS, 2), np.nan)
    for number in set(numbers.tolist()) - {-1}:
        cluster = np.bincount(clusters[numbers == number]).argmax()
        slots[number] = points[clusters == cluster].mean(axis=0)
    others = Counter(clusters[~np.isin(clusters, clusters[numbers >= 0])].tolist()).most_common()
    for number, (cluster, _) in zip(np.isnan(slots[:, 0]).nonzero()[0], others, strict=False):
        slots[number] = points[clusters == cluster].mean(axis=0)
    slots *= scale
    return slots


def _known_number(attempt: Attempt, click: Click) -> int:
    item, slot = attempt.drags[click.drag]
    return slot if click.role == "drop" else OUTPUT if item == RESULT else -1


def _shift_to_items(found: list[tuple[Episode, Attempt]], layout: Layout, spacing: float) -> Points:
    """How far the items lie from the slots as fitted, which the cursor's arrow pulls to one side.

    The slot that is clicked first always holds an item at the start, and its neighbours seldom do.
    """
    starts = np.concatenate([e.frames[a.first : a.first + 1] for e, a in found])
    size = np.array(starts.shape[2:0:-1])
    right, down = reach = np.ceil(spacing * layout.scale * size).astype(int)
    unusual = _differs(starts, np.median(starts, axis=0))
    padded = np.pad(unusual, ((0, 0), (down, down), (right, right)))
    around, rounding = np.zeros((2 * down + 1, 2 * right + 1)), []
    for frame, (_, attempt) in zip(padded, found, strict=True):
        point = layout.slots[attempt.drags[0].slot]
        point = (point + layout.scale * attempt.from_drop(attempt.clicks[0])) * size
        if ((point >= 0) & (point < size)).all():
            x, y = point.astype(int)
            around += frame[y : y + 2 * down + 1, x : x + 2 * right + 1]
            rounding.append(point % 1)
    if not around.any():
        return np.zeros(2)
    centre = _centroid(np.maximum(around - around.max() / 2, 0))
    shift: Points = (centre - reach - np.mean(rounding, axis=0)) / size
    return shift


def _differs(frames: NDArray[np.uint8], others: NDArray[np.number]) -> NDArray[np.bool_]:
    red, green, blue = np.moveaxis(np.abs(frames.astype(np.int16) - others) > _CHANGED, -1, 0)
    differs: NDArray[np.bool_] = red | green | blue  # Several times as fast as `any`.
    return differs


def _centroid(weights: NDArray[np.floating] | NDArray[np.bool_]) -> Points:
    """The (x, y) of an image's centre of mass, in pixels from its top left corner."""
    along = (weights.sum(axis=axis) for axis in (0, 1))
    return np.array([np.average(np.arange(len(mass)) + 0.5, weights=mass) for mass in along])
