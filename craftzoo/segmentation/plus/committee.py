"""Several models of one game's skills, whose beliefs are averaged."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import NDArray

from craftzoo.segmentation.detector import Signals
from craftzoo.segmentation.plus import guesses
from craftzoo.segmentation.plus.chains import gather
from craftzoo.segmentation.plus.clues import KINDS, Clues
from craftzoo.segmentation.plus.models import Design, Model, learn
from craftzoo.segmentation.plus.symbols import Alphabet, Play
from craftzoo.segmentation.ranking import Floats

_MOST_KINDS = 16
_REPERTOIRE = partial(Design, stages=4, heads=[0], rounds=12)
_ROUTINE = partial(Design, kinds=1, ordered=True, memory=True, weight=1, faith=0, rounds=20)
_ROUTINE_STAGES = (7, 10)
_REGULAR, _IRREGULAR = 0.25, 0.4  # the spread of a routine's lengths, over their mean
_UNSURE, _SURE = 0.6, 0.8  # the mean chance of its boundaries
_EVENTS_VOTE = 0.3
_BLOCK = 32_768  # steps in memory at once
_LEARNT_STEPS, _LEARNT_SKILLS = 60_000, 200  # whichever is more


@dataclass(frozen=True, eq=False)
class Committee:
    """Repertoires, in which skills differ, and perhaps a routine, which every skill goes through.

    Attributes:
        weights: Each model's say.
        present: The kinds of clue that the corpus has.
    """

    clues: Clues
    alphabet: Alphabet
    models: Sequence[Model]
    weights: Floats
    present: Sequence[str]

    @classmethod
    def learn(cls, sample: Sequence[Signals], clues: Clues, events: bool) -> "Committee":
        alphabet, length = Alphabet.learn(sample, events), clues.length
        parts = [alphabet.spell(signals, clues.find(signals, events)) for signals in sample]
        play = Play.join(parts)[: max(_LEARNT_STEPS, round(_LEARNT_SKILLS * length))]
        routine, regularity = _best_routine(play, length)
        models = [routine] if routine else []
        weights = [regularity] * len(models)
        if regularity < 1:
            repertoires = _repertoires(play, length)
            models += repertoires
            weights += [(1 - regularity) / len(repertoires)] * len(repertoires)
        present = [kind for kind, found in zip(KINDS, play.clues, strict=True) if found.any()]
        return cls(clues, alphabet, models, np.array(weights), present)

    def boundaries(self, signals: Signals, found: NDArray[np.bool_]) -> Floats:
        """The chance that a skill begins at or very near each frame, given the `found` clues."""
        play, chances = self.alphabet.spell(signals, found), np.zeros(signals.length)
        margin = min(round(20 * self.clues.length), _BLOCK)
        for start in range(0, len(play), _BLOCK):
            low = max(start - margin, 0)
            block = play[low : start + _BLOCK + margin]
            believed = self.weights @ np.array([model.boundaries(block) for model in self.models])
            chances[start : start + _BLOCK] = believed[start - low :][:_BLOCK]
        # The models can be sure and wrong about a rare skill, so trusted events get a vote too.
        vote = _EVENTS_VOTE * self.trust[0] ** 2
        return _gathered((1 - vote) * chances + vote * found[0], self.clues.length)

    @property
    def trust(self) -> Floats:
        return self.weights @ np.array([model.trust for model in self.models])

    def findings(self) -> dict[str, Any]:
        trust = dict(zip(KINDS, self.trust, strict=True))
        return {
            "length": round(self.clues.length, 1),
            "routine": round(float(self.weights @ [m.design.ordered for m in self.models]), 2),
            "trust": {kind: round(float(trust[kind]), 2) for kind in self.present},
        }


def _repertoires(play: Play, length: float) -> list[Model]:
    """Models that err in different ways. One alone sees the later heads, such as a camera's."""
    design = partial(_REPERTOIRE, kinds=int(np.clip(len(play) / length / 2, 3, _MOST_KINDS)))
    designs = [
        design(memory=False, weight=0.5, faith=5.5),
        design(memory=True, weight=1, faith=9),
        design(memory=False, weight=0.35, faith=7),
        design(memory=True, weight=0.7, faith=7, heads=range(len(play.heads))),
    ]
    return [
        learn(play, design, guesses.from_changes(play, design, length, seed), length)
        for seed, design in enumerate(designs)
    ]


def _best_routine(play: Play, length: float) -> tuple[Model | None, float]:
    """The routine, of any one head, that recurs most evenly, and its say from 0 to 1."""
    best, least, say = None, _IRREGULAR, 0.0
    sizes = sorted({min(stages, int(length / 3)) for stages in _ROUTINE_STAGES} - {0, 1, 2})
    for head, stages in product(range(len(play.heads)), sizes):
        design = _ROUTINE(stages=stages, heads=[head])
        model = learn(play, design, guesses.from_openings(play, design, length), length)
        chances = model.boundaries(play)
        gathered = _gathered(chances, length)
        edges = np.flatnonzero((gathered > 0.5) | play.starts)
        lengths = np.diff(edges)[~play.starts[edges[1:]]]  # A recording's end may cut one short.
        if len(lengths) < 4:
            continue
        # A few lengths can be alike by chance, the more so as the model was fitted to them.
        spread = np.sqrt(np.mean(np.square(lengths / length - 1))) + 1 / len(lengths)
        sure = np.interp(np.square(gathered).sum() / chances.sum(), [_UNSURE, _SURE], [0, 1])
        if sure and spread < least:
            best, least = model, spread
            say = float(sure * np.interp(spread, [_REGULAR, _IRREGULAR], [1, 0]))
    return best, say


def _gathered(chances: Floats, length: float) -> Floats:
    return np.asarray(gather(chances, max(5, round(length / 10))))
