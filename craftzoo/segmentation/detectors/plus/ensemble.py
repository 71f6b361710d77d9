"""Several models of one game's skills, whose posteriors are averaged."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import NDArray

from craftzoo.segmentation.detector import Signals
from craftzoo.segmentation.detectors.plus import guesses
from craftzoo.segmentation.detectors.plus.chains import gather
from craftzoo.segmentation.detectors.plus.indicators import KINDS, Indicators
from craftzoo.segmentation.detectors.plus.models import Design, Model, learn
from craftzoo.segmentation.detectors.plus.symbols import Alphabet, Play
from craftzoo.segmentation.detectors.ranking import Floats

_MOST_KINDS = 16
_ERGODIC = partial(Design, stages=4, heads=[0], rounds=12)
_CYCLIC = partial(Design, kinds=1, ordered=True, memory=True, weight=1, evidence=0, rounds=20)
_CYCLIC_STAGES = (7, 10)
_REGULAR, _IRREGULAR = 0.25, 0.4  # the spread of a cyclic model's lengths, over their mean
_UNSURE, _SURE = 0.6, 0.8  # the mean chance of its boundaries
_EVENTS_VOTE = 0.3
_DISAGREED, _AGREED = 0.55, 0.65
_FALLBACK_VOTES = np.array([0.8, 0, 0, 0.45, 0.8])  # by kind of indicator, if the models disagree
_BLOCK = 32_768  # steps in memory at once
_LEARNT_STEPS, _LEARNT_SKILLS = 60_000, 200  # whichever is more


@dataclass(frozen=True, eq=False)
class Ensemble:
    """A weighted average of two kinds of hidden Markov model.

    An ergodic model has several kinds of skill, which follow one another in any order. A cyclic
    model has one kind, which always goes through the same stages, such as move then click.

    Attributes:
        weights: Each model's weight in the average.
        present: The kinds of indicator that the corpus has.
        agreement: The mean chance, by all the models, of a boundary that any of them sees.
    """

    indicators: Indicators
    alphabet: Alphabet
    models: Sequence[Model]
    weights: Floats
    present: Sequence[str]
    agreement: float

    @classmethod
    def learn(cls, sample: Sequence[Signals], indicators: Indicators, events: bool) -> "Ensemble":
        alphabet, length = Alphabet.learn(sample, events), indicators.length
        parts = [alphabet.spell(signals, indicators.find(signals, events)) for signals in sample]
        play = Play.join(parts)[: max(_LEARNT_STEPS, round(_LEARNT_SKILLS * length))]
        cyclic, regularity = _best_cyclic(play, length)
        models = [cyclic] if cyclic else []
        weights = [regularity] * len(models)
        if regularity < 1:
            ergodic = _ergodic_models(play, length)
            models += ergodic
            weights += [(1 - regularity) / len(ergodic)] * len(ergodic)
        present = [kind for kind, found in zip(KINDS, play.indicators, strict=True) if found.any()]
        chances = np.array(weights) @ np.array([model.boundaries(play) for model in models])
        return cls(
            indicators, alphabet, models, np.array(weights), present, _sureness(chances, length)
        )

    def boundaries(self, signals: Signals, found: NDArray[np.bool_]) -> Floats:
        """The chance that a skill begins at or near each frame, given the `found` indicators."""
        play, chances = self.alphabet.spell(signals, found), np.zeros(signals.length)
        margin = min(round(20 * self.indicators.length), _BLOCK)
        for start in range(0, len(play), _BLOCK):
            low = max(start - margin, 0)
            block = play[low : start + _BLOCK + margin]
            averaged = self.weights @ np.array([model.boundaries(block) for model in self.models])
            chances[start : start + _BLOCK] = averaged[start - low :][:_BLOCK]
        # The models can be sure and wrong about a rare skill, so precise events get a vote too.
        vote = _EVENTS_VOTE * self.precision[0] ** 2
        chances = _gathered((1 - vote) * chances + vote * found[0], self.indicators.length)
        doubt = np.interp(self.agreement, [_DISAGREED, _AGREED], [1, 0])
        votes = doubt * np.max(_FALLBACK_VOTES[:, None] * found, axis=0)
        return _with_votes(chances, votes, round(self.indicators.length / 8))

    @property
    def precision(self) -> Floats:
        return np.asarray(self.weights @ np.array([model.precision for model in self.models]))

    def findings(self) -> dict[str, Any]:
        precision = dict(zip(KINDS, self.precision, strict=True))
        return {
            "length": round(self.indicators.length, 1),
            "cyclic": round(float(self.weights @ [m.design.ordered for m in self.models]), 2),
            "agreement": round(self.agreement, 2),
            "precision": {kind: round(float(precision[kind]), 2) for kind in self.present},
        }


def _ergodic_models(play: Play, length: float) -> list[Model]:
    """Ergodic models that err in different ways. Only one sees later heads, such as a camera's."""
    design = partial(_ERGODIC, kinds=int(np.clip(len(play) / length / 2, 3, _MOST_KINDS)))
    designs = [
        design(memory=False, weight=0.5, evidence=5.5),
        design(memory=True, weight=1, evidence=9),
        design(memory=False, weight=0.35, evidence=7),
        design(memory=True, weight=0.7, evidence=7, heads=range(len(play.heads))),
    ]
    return [
        learn(play, design, guesses.from_changes(play, design, length, seed), length)
        for seed, design in enumerate(designs)
    ]


def _best_cyclic(play: Play, length: float) -> tuple[Model | None, float]:
    """The cyclic model, of any one head, whose lengths vary least, and its weight from 0 to 1."""
    best, least, weight = None, _IRREGULAR, 0.0
    sizes = sorted({min(stages, int(length / 3)) for stages in _CYCLIC_STAGES} - {0, 1, 2})
    for head, stages in product(range(len(play.heads)), sizes):
        design = _CYCLIC(stages=stages, heads=[head])
        model = learn(play, design, guesses.from_openings(play, design, length), length)
        chances = model.boundaries(play)
        gathered = _gathered(chances, length)
        edges = np.flatnonzero((gathered > 0.5) | play.starts)
        lengths = np.diff(edges)[~play.starts[edges[1:]]]  # A recording's end may cut one short.
        if len(lengths) < 4:
            continue
        # A few lengths can be alike by chance, the more so as the model was fitted to them.
        spread = np.sqrt(np.mean(np.square(lengths / length - 1))) + 2 / len(lengths)
        sure = np.interp(_sureness(chances, length), [_UNSURE, _SURE], [0, 1])
        if sure and spread < least:
            best, least = model, spread
            weight = float(sure * np.interp(spread, [_REGULAR, _IRREGULAR], [1, 0]))
    return best, weight


def _sureness(chances: Floats, length: float) -> float:
    return float(np.square(_gathered(chances, length)).sum() / max(chances.sum(), 1e-9))


def _with_votes(chances: Floats, votes: Floats, reach: int) -> Floats:
    """Each vote absorbs the probability and the smaller votes within `reach`, so it cuts once."""
    chances, votes, taken = chances.copy(), votes.copy(), np.zeros(len(chances))
    for frame in sorted(np.flatnonzero(votes).tolist(), key=lambda frame: -votes[frame]):
        if vote := votes[frame]:
            near = slice(max(frame - reach, 0), frame + reach + 1)
            taken[frame] = 1 - (1 - vote) * np.prod(1 - chances[near])
            chances[near] = votes[near] = 0
    return chances + taken


def _gathered(chances: Floats, length: float) -> Floats:
    return np.asarray(gather(chances, max(5, round(length / 10))))
