"""Choosing, by leave-one-out, how to cut like the user's examples, and learning their names."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import gaussian_filter1d
from scipy.signal import find_peaks

from craftzoo.actions.cells import fold as fold_case
from craftzoo.errors import InputError
from craftzoo.segmentation.detector import Cut, Signals
from craftzoo.segmentation.detectors.plus.model import Evidence, Model
from craftzoo.segmentation.detectors.plus.partition import Floats, Indices
from craftzoo.segmentation.examples.features import frame_features, segment_features
from craftzoo.segmentation.examples.forest import Forest
from craftzoo.segmentation.scores import count_matches
from craftzoo.segmentation.table import Segment

Mask = NDArray[np.bool_]

_GAPS = 2.0 ** np.array([0, -1, 1, -2, 2, -3, 3, -4, 4])  # Of equal scores, the first wins.
_THRESHOLDS = np.array([0.3, 0.2, 0.4, 0.15, 0.5, 0.1, 0.6, 0.05])
_MOST_FOLDS, _PARTS_OF_ONE = 6, 3
_MOST_ROWS = 6_000  # of each class, so that learning takes seconds


@dataclass(frozen=True)
class Learnt:
    """What the examples of one kind of recording taught.

    Attributes:
        length: The mean length of their segments.
        threshold: The gap of `sbd-plus` that suits them, or with `trees`, the least probability.
        trees: Give the probability of a boundary, if they did better than `sbd-plus`.
        names: The names that they use.
        namer: Chooses among those.
        scores: The leave-one-out results, as JSON values.
    """

    length: float
    threshold: float
    trees: Forest | None
    names: Sequence[str]
    namer: Forest | None
    scores: dict[str, Any]

    @classmethod
    def fit(cls, model: Model, marked: Sequence[Signals]) -> Self:
        length = float(np.mean([len(label) for signals in marked for label in signals.labels]))
        examples = [_Example(model, signals, length) for signals in marked]
        if sum(len(example.truth) for example in examples) == 0:
            raise InputError("The `examples` have no boundary. Mark at least two segments.")
        folds = _folds(examples)
        by_gap = [[example.evidence.partition.cuts(g) for g in _GAPS] for example in examples]
        plain = _tallies(examples, folds, lambda fold: by_gap.__getitem__)
        taught = _tallies(examples, folds, partial(_cuts_of_trees, examples, length))
        without, tuned, learnt = _f1(plain[:, 0].sum(axis=0)), _held_out(plain), _held_out(taught)
        threshold, trees, used = 1.0, None, "no examples"
        if learnt > max(without, tuned):
            threshold, used = _THRESHOLDS[_f1(taught.sum(axis=0)).argmax()], "trees"
            trees = _fit_trees(examples, [example.known for example in examples])
        elif tuned > without:
            threshold, used = _GAPS[_f1(plain.sum(axis=0)).argmax()], "a tuned gap"
        names, namer, accuracy = _learn_names(examples, folds)
        scores = {"recordings": [signals.name for signals in marked], "used": used}
        results = {"f1": float(max(learnt, tuned)), "f1_without": float(without)}
        results |= {
            "tolerance": _tolerance(length),
            "boundaries": sum(len(e.truth) for e in examples),
        }
        return cls(length, float(threshold), trees, names, namer, scores | results | accuracy)

    def strength(self, model: Model, signals: Signals, evidence: Evidence) -> Floats:
        """With `trees`: at each peak of their probability, that over the threshold. Elsewhere 0."""
        assert self.trees
        features = frame_features(model, signals, evidence, self.length)
        return _peaks(self.trees, features, self.length) / self.threshold

    def name(
        self, model: Model, signals: Signals, evidence: Evidence, cuts: Sequence[Cut]
    ) -> list[Segment]:
        """The segments between `cuts`, each with its likeliest name. None if there are no names."""
        if self.namer is None:
            return []
        edges = np.array([0, *(cut.frame for cut in cuts), signals.length])
        spans = np.column_stack([edges[:-1], edges[1:]])
        votes = self.namer.probabilities(segment_features(model, signals, evidence, spans))
        chosen = zip(spans.tolist(), votes.argmax(axis=1), strict=True)
        return [Segment(first, stop - 1, label=self.names[n]) for (first, stop), n in chosen]

    def keep_marked(self, cuts: Sequence[Cut], signals: Signals) -> list[Cut]:
        """The user's own cuts, and those of `cuts` that lie clear of what the user marked."""
        known = _known(signals, _tolerance(self.length))
        own = [Cut(frame, "label", confidence=1.0) for frame in _boundaries(signals).tolist()]
        return sorted([*own, *(cut for cut in cuts if not known[cut.frame])])


class _Example:
    """A marked recording. Only the frames that are `known` are learnt from and scored."""

    def __init__(self, model: Model, signals: Signals, length: float) -> None:
        self.evidence, self.tolerance = model.evidence(signals), _tolerance(length)
        self.features = frame_features(model, signals, self.evidence, length)
        self.truth, self.known = _boundaries(signals), _known(signals, self.tolerance)
        self.classes = np.zeros(signals.length, np.int64)
        for frame in self.truth:
            self.classes[max(frame - self.tolerance // 2, 0) : frame + self.tolerance // 2 + 1] = 1
        self.named = [label for label in signals.labels if label.label]
        spans = np.array([(s.first, s.last + 1) for s in self.named], np.int64).reshape(-1, 2)
        self.segments = segment_features(model, signals, self.evidence, spans)

    def tally(self, cuts: Indices, scored: Mask) -> list[int]:
        """Twice the matches, and the number of cuts and boundaries, among the `scored` frames."""
        found, truth = cuts[scored[cuts]].tolist(), self.truth[scored[self.truth]].tolist()
        return [2 * count_matches(found, truth, self.tolerance), len(found) + len(truth)]


Fold = list[Mask]
"""The frames of each example that are held out."""

Cutter = Callable[[int], Sequence[Indices]]
"""From an example's place to its cuts under each setting."""


def _tolerance(length: float) -> int:
    return max(round(length / 10), 1)


def _boundaries(signals: Signals) -> Indices:
    edges = np.unique([edge for s in signals.labels for edge in (s.first, s.last + 1)])
    return np.asarray(edges[(edges > 0) & (edges < signals.length)], np.int64)


def _known(signals: Signals, margin: int) -> Mask:
    known = np.zeros(signals.length, np.bool_)
    for label in signals.labels:
        known[max(label.first - margin, 0) : label.last + margin + 2] = True
    return known


def _folds(examples: Sequence[_Example]) -> list[Fold]:
    """A fold for each recording, or for several if there are many. A single one is cut in parts."""
    if len(examples) == 1:
        known = examples[0].known
        parts = (known.cumsum() - 1) * _PARTS_OF_ONE // known.sum()
        return [[known & (parts == part)] for part in range(_PARTS_OF_ONE)]
    count = min(len(examples), _MOST_FOLDS)
    return [
        [example.known & (place % count == fold) for place, example in enumerate(examples)]
        for fold in range(count)
    ]


def _tallies(
    examples: Sequence[_Example], folds: Sequence[Fold], cutter: Callable[[Fold], Cutter]
) -> Indices:
    """`(folds, settings, 2)`: each fold's tallies, under the cutter that was made without it."""
    rows = []
    for fold in folds:
        cut, held = cutter(fold), [place for place, mask in enumerate(fold) if mask.any()]
        tallies = [[examples[p].tally(cuts, fold[p]) for cuts in cut(p)] for p in held]
        rows += [np.sum(tallies, axis=0)] if held else []
    return np.array(rows)


def _f1(tallies: Indices) -> Any:
    return tallies[..., 0] / np.maximum(tallies[..., 1], 1)


def _held_out(tallies: Indices) -> float:
    """The F1 when each fold gets the setting that is best on the others."""
    chosen = _f1(tallies.sum(axis=0) - tallies).argmax(axis=1)
    return float(_f1(tallies[np.arange(len(tallies)), chosen].sum(axis=0)))


def _cuts_of_trees(examples: Sequence[_Example], length: float, fold: Fold) -> Cutter:
    trees = _fit_trees(examples, [e.known & ~held for e, held in zip(examples, fold, strict=True)])

    def cut(place: int) -> list[Indices]:
        peaks = _peaks(trees, examples[place].features, length)
        return [np.flatnonzero(peaks >= threshold) for threshold in _THRESHOLDS]

    return cut


def _fit_trees(examples: Sequence[_Example], masks: Sequence[Mask]) -> Forest:
    pairs = list(zip(examples, masks, strict=True))
    classes = np.concatenate([example.classes[mask] for example, mask in pairs])
    rows = np.concatenate([example.features[mask] for example, mask in pairs])
    order = np.random.default_rng(0).permutation(len(rows))
    kept = np.concatenate([order[classes[order] == one][:_MOST_ROWS] for one in (0, 1)])
    return Forest.fit(rows[kept], classes[kept], count=2, leaf=3)


def _peaks(trees: Forest, features: NDArray[np.float32], length: float) -> Floats:
    chances, tolerance = trees.probabilities(features)[:, 1].astype(np.float64), _tolerance(length)
    chances = gaussian_filter1d(chances, tolerance / 4)
    peaks, frames = np.zeros(len(chances)), find_peaks(chances, distance=tolerance + 1)[0]
    peaks[frames] = chances[frames]
    return peaks


def _learn_names(
    examples: Sequence[_Example], folds: Sequence[Fold]
) -> tuple[list[str], Forest | None, dict[str, float]]:
    """The names, their classifier, and the share of held-out segments that it names rightly."""
    given = [str(label.label) for example in examples for label in example.named]
    if not given:
        return [], None, {}
    spelt = {fold_case(name): name for name, _ in Counter(given).most_common()[::-1]}
    names, classes = np.unique([spelt[fold_case(name)] for name in given], return_inverse=True)
    rows, right = np.concatenate([example.segments for example in examples]), list[bool]()
    fit = partial(Forest.fit, count=len(names), leaf=1)
    for fold in folds:
        pairs = zip(examples, fold, strict=True)
        held = np.array([mask[label.first] for example, mask in pairs for label in example.named])
        if held.any() and not held.all():
            votes = fit(rows[~held], classes[~held]).probabilities(rows[held])
            right += (votes.argmax(axis=1) == classes[held]).tolist()
    return (
        names.tolist(),
        fit(rows, classes),
        {"name_accuracy": float(np.mean(right))} if right else {},
    )
