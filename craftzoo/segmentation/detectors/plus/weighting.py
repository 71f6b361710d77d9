"""Deciding, without labels, which signal marks a corpus's boundaries, and how far others agree."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from craftzoo.segmentation.detectors.plus.cues import KINDS, Cues
from craftzoo.segmentation.detectors.plus.metric import Changes, Rows, mean_length
from craftzoo.segmentation.detectors.plus.partition import Indices, contrasts, means, running_sums

CHANGE = "change"

Marks = Sequence[Indices]
"""The frames of one kind of cue in each recording."""

_PSEUDO_COUNTS = 10
_FEWEST_PIECES, _FEWEST_IN_ALL = 8, 48  # in a recording and a corpus. Fewer alternate by chance.
_MINOR = 0.1  # what the descriptors count for when a cue leads


@dataclass(frozen=True)
class Weights:
    """How much each signal counts.

    Attributes:
        leader: The most reliable signal: a kind of cue, or `CHANGE`.
        length: The mean length of the segments that it gives.
        cues: For each kind of cue, about the share of its marks that are boundaries.
        change: What the costs of the segments are multiplied by.
        alternates: Whether the leader parts two stages that take turns, as in pick and place. Only
            every second mark then ends a skill.
    """

    leader: str
    length: float
    cues: Mapping[str, float]
    change: float
    alternates: bool

    def kept(self, kind: str, frames: Indices) -> Indices:
        return frames[1::2] if self.alternates and kind == self.leader else frames


def weigh(cues: Cues, found: Sequence[Mapping[str, Indices]], changes: Changes) -> Weights:
    """`found` has the marks of each recording that `changes` was learnt from."""
    rows, none = changes.descriptors, np.zeros(0, np.int64)
    every = {kind: [one.get(kind, none) for one in found] for kind in KINDS}
    marks = {kind: frames for kind, frames in every.items() if _count(frames)}
    priors = {kind: cues.reliability(kind) for kind in marks}
    reliable = {CHANGE: float(np.interp(changes.persistence, (2, 5), (0.1, 0.6)))} | priors
    # Descriptors that do not persist say nothing for or against a cue.
    trust = float(np.interp(changes.persistence, (1.5, 4), (0, 1)))
    for kind in marks.keys() - {"pause"}:  # Both sides of a pause may look just alike.
        priors[kind] *= 1 - trust * float(
            np.interp(_lift(marks[kind], rows), (1.05, 1.2), (0.7, 0))
        )
        enough = _count(marks[kind]) / max(max(trust, 0.25) * _count(changes.cuts), 1)
        reliable[kind] = priors[kind] * min(enough, 1)
    leader = max(reliable, key=reliable.__getitem__)
    leading = marks.get(leader, changes.cuts)
    if alternates := leader != CHANGE and _alternate(leading, rows):
        leading = [frames[1::2] for frames in leading]
    length, own = (mean_length(cuts, sum(map(len, rows))) for cuts in (leading, changes.cuts))
    weights = {
        kind: 1.0 if kind == leader else _agreement(marks[kind], leading, length, priors[kind])
        for kind in marks
    }
    lasting = float(np.interp(changes.persistence, (1.5, 3), (0.01, 1)))  # and not noise
    change = lasting if leader == CHANGE else _MINOR * min(own / length, 1)
    return Weights(leader, length, weights, change, alternates)


def _count(marks: Marks) -> int:
    return sum(map(len, marks))


def _lift(marks: Marks, rows: Rows) -> float:
    """How much more the descriptors change at `marks` than elsewhere. A few marks are trusted."""
    frames = sum(map(len, rows))
    window, at_marks, everywhere = max(round(mean_length(marks, frames)), 2), 0.0, 1e-12
    for x, marked in zip(rows, marks, strict=True):
        contrast = contrasts(running_sums(x), window)
        at_marks, everywhere = at_marks + contrast[marked].sum(), everywhere + contrast.sum()
    return (at_marks * frames / everywhere + 1.3 * _PSEUDO_COUNTS) / (
        _count(marks) + _PSEUDO_COUNTS
    )


def _agreement(marks: Marks, leading: Marks, length: float, prior: float) -> float:
    """The share of `marks` that lie near one of `leading`, beyond chance, shrunk to `prior`."""
    reach, near = max(int(length / 10), 1), np.int64(0)
    for frames, others in zip(marks, leading, strict=True):
        near += np.sum(
            others.searchsorted(frames - reach) < others.searchsorted(frames + reach + 1)
        )
    chance = min((2 * reach + 1) / length, 0.9)
    beyond = max(near - chance * _count(marks), 0) / (1 - chance)
    return float((beyond + _PSEUDO_COUNTS * prior) / (_count(marks) + _PSEUDO_COUNTS))


def _alternate(marks: Marks, rows: Rows) -> bool:
    """Whether ridge regression tells the odd pieces between marks from the even ones."""
    pieces = [
        means(running_sums(x), np.r_[0, frames[:-1]], frames)
        for x, frames in zip(rows, marks, strict=True)
        if len(frames) >= _FEWEST_PIECES
    ]
    if sum(map(len, pieces)) < max(_count(marks) / 2, _FEWEST_IN_ALL):
        return False
    x = np.concatenate(pieces)
    x, y = x - x.mean(axis=0), np.concatenate([(-1) ** np.arange(len(one)) for one in pieces])
    scatter = x.T @ x
    ridge = 1e-3 * np.trace(scatter) / len(scatter) + 1e-12
    solved = np.linalg.solve(scatter + ridge * np.eye(len(scatter)), x.T)
    fitted, leverage = x @ (solved @ y) + y.mean(), np.einsum("nd,dn->n", x, solved) + 1 / len(y)
    held_out = fitted - leverage * y  # It has the sign of the leave-one-out prediction.
    return bool(np.mean(held_out * y > 0) > 0.9)
