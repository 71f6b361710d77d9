"""Models of the skills in a corpus, fitted without labels by expectation-maximisation."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from craftzoo.segmentation.detectors.plus.chains import Posteriors, forward_backward, tally
from craftzoo.segmentation.detectors.plus.symbols import Play, Stream
from craftzoo.segmentation.detectors.ranking import Floats

# Pseudo-counts that shrink each skill's estimate towards the one that all skills share.
_PRIOR_STEPS, _PRIOR_HAZARDS, _PRIOR_INDICATORS = 8.0, 10.0, 20.0
_PRIOR_PRECISION = np.array([0.9, 0.4, 0.1, 0.2, 0.9])  # of each kind of indicator
_BIAS_TRIALS, _BIAS_LIMITS = 5, (-60.0, 10.0)  # tries in a round, and nats
_NEAR = 0.15  # the share by which a round may miss the mean length


@dataclass(frozen=True, kw_only=True)
class Design:
    """What a model can tell apart.

    Attributes:
        kinds: How many kinds of skill there are.
        stages: The most that a skill has. Several make its length more regular than one does.
        ordered: Whether every skill goes through all the stages, and acts otherwise in each.
        heads: The heads whose actions it explains.
        memory: Whether an action depends on the one before it.
        weight: The power to which the actions' likelihood is raised, as steps are not independent.
        evidence: The log-odds that an indicator adds to a cut, at a precision of 1. It is
            scaled by the square of the precision.
        rounds: The iterations of expectation-maximisation.
    """

    kinds: int
    stages: int
    ordered: bool = False
    heads: Sequence[int]
    memory: bool
    weight: float
    evidence: float
    rounds: int

    @property
    def columns(self) -> NDArray[np.int64]:
        kinds, stages = np.indices((self.kinds, self.stages))
        return np.asarray(kinds * self.stages + stages if self.ordered else kinds, np.int64)


class _Channel(NamedTuple):
    """A stream to explain, and the one that it depends on."""

    stream: Stream
    given: Stream
    is_action: bool

    @property
    def rows(self) -> NDArray[np.int64]:
        return self.given.symbols * self.stream.size + self.stream.symbols


@dataclass(frozen=True, eq=False)
class Model:
    """The parameters of a hidden Markov model. `chains` describes its states.

    Attributes:
        inside: For each channel, the likelihood of its rows in each column.
        first: The same for a skill's first step, by kind.
        hazard: `(outcomes, C)`: the chance of leaving a stage after a step.
        entry: `(K, R)`: how skills begin.
        repeat: How much likelier a kind of skill is after itself.
        precision: For each kind of indicator, the share that the other evidence confirms.
        bias: The log-odds that are added to every cut, to keep to the mean length.
    """

    design: Design
    inside: list[Floats]
    first: list[Floats]
    hazard: Floats
    entry: Floats
    repeat: float
    precision: Floats
    bias: float

    def posterior(self, play: Play) -> Posteriors:
        inside = np.ones((len(play), self.hazard.shape[1]))
        first = np.exp(self.bias + self.bonuses @ play.indicators)[:, None]
        for place, channel in enumerate(_channels(play, self.design)):
            rows = channel.rows
            inside *= self.inside[place][rows]
            first = first * self.first[place][rows]
        hazard, columns = self.hazard[play.outcomes.symbols], self.design.columns
        return Posteriors(
            *forward_backward(inside, first, hazard, columns, self.entry, self.repeat, play.starts)
        )

    @property
    def bonuses(self) -> Floats:
        return self.design.evidence * self.precision**2

    def boundaries(self, play: Play) -> Floats:
        """The chance that each step starts a skill, without the starts of recordings."""
        return np.asarray(self.posterior(play).first.sum(axis=1) * ~play.starts)


def learn(play: Play, design: Design, guess: Posteriors, length: float) -> Model:
    """Improve on a `guess`, while keeping the skills about `length` steps long."""
    skills = max(len(play) / length, play.starts.sum() + 0.5)
    prior = _prior_precision(play, skills)
    posteriors, repeat, precision, bias = guess, 0.3, prior, 0.0
    for _ in range(design.rounds):
        tables = [_tables(channel, design, posteriors) for channel in _channels(play, design)]
        inside, first = map(list, zip(*tables, strict=True))
        entry = _shares(posteriors.entries + 2 * _shares(posteriors.entries.sum(axis=0) + 1), None)
        if design.ordered:
            entry = _shares(entry * (np.arange(design.stages) == design.stages - 1), None)
        hazard = _hazard(play.outcomes, design, posteriors)
        model = Model(design, inside, first, hazard, entry, repeat, precision, bias)
        model, posteriors, bias = _keep_to(skills, model, play)

        chances, share = posteriors.first.sum(axis=1), entry.sum(axis=1)
        expected = chances.sum() * np.sum(share**2 * repeat / (1 + (repeat - 1) * share))
        repeat = float(np.clip(repeat * (posteriors.repeats + 0.5) / (expected + 0.5), 0.01, 100))
        confirmed = partial(_confirmed, chances)
        precision = np.array(list(map(confirmed, play.indicators, model.bonuses, prior)))
    return model


def _prior_precision(play: Play, skills: float) -> Floats:
    """Indicators that come about as often as skills do are the likelier to mark them."""
    rates = (play.indicators.sum(axis=1) + 1) / (skills - play.starts.sum() + 1)
    return np.asarray(_PRIOR_PRECISION * np.minimum(rates, 1 / rates))


def _keep_to(skills: float, model: Model, play: Play) -> tuple[Model, Posteriors, float]:
    """Change the bias until the model sees about so many `skills`. Also returns the next to try."""
    stride = 0.0
    for trial in range(_BIAS_TRIALS):
        posteriors = model.posterior(play)
        miss = float(np.log(skills / posteriors.first.sum()))
        if abs(miss) < _NEAR or trial == _BIAS_TRIALS - 1:
            break
        stride = 2 * stride if stride * miss > 0 else -stride / 2 or np.sign(miss)
        model = replace(model, bias=float(np.clip(model.bias + stride, *_BIAS_LIMITS)))
    return model, posteriors, model.bias + 2 * float(np.clip(miss, -_NEAR, _NEAR))


def _confirmed(chances: Floats, indicator: NDArray[np.bool_], bonus: float, prior: float) -> float:
    """The mean chance of a boundary at the indicators of one kind, had they not been given."""
    with_it = chances[indicator].clip(0, 1)
    without = with_it / (with_it + (1 - with_it) * np.exp(bonus))
    return float((without.sum() + _PRIOR_INDICATORS * prior) / (len(without) + _PRIOR_INDICATORS))


def _channels(play: Play, design: Design) -> Iterator[_Channel]:
    eventful = np.roll(play.events.symbols > 0, 1)
    for head in design.heads:
        symbols, size = stream = play.heads[head]
        if design.memory:
            yield _Channel(stream, Stream(2 * np.roll(symbols, 1) + eventful, 2 * size), True)
        else:
            yield _Channel(stream, Stream(np.zeros_like(symbols), 1), True)
    yield _Channel(play.events, play.heads[0], False)


def _occupancy(design: Design, posteriors: Posteriors) -> Floats:
    """`(T, C)`: the chance of each column, at first steps too."""
    occupancy = posteriors.inside.copy()
    occupancy[:, design.columns[:, -1]] += posteriors.first
    return occupancy


def _tables(channel: _Channel, design: Design, posteriors: Posteriors) -> tuple[Floats, Floats]:
    """A channel's likelihoods inside a skill and at its first step."""
    shape, rows = (channel.given.size, channel.stream.size, -1), channel.rows
    later = tally(rows, posteriors.inside, shape[0] * shape[1]).reshape(shape)
    firsts = tally(rows, posteriors.first, shape[0] * shape[1]).reshape(shape)
    every = later.copy()
    every[..., design.columns[:, -1]] += firsts
    opens_freely = channel.is_action and not design.ordered  # whatever action came before
    counts = later if opens_freely else every

    seen = np.bincount(rows, minlength=shape[0] * shape[1]).reshape(shape[:2])
    overall = _shares(seen.sum(axis=0) + 0.5)
    shared = _shares(seen + 2 * overall, 1)
    lift = (counts.sum(axis=0) + 0.5) / (shared.T @ counts.sum(axis=1) + 0.5)
    inside = _shares(counts + _PRIOR_STEPS * _shares(shared[..., None] * lift, 1), 1)
    first = inside[..., design.columns[:, -1]]
    if opens_freely:
        marginal = _shares(every.sum(axis=0) + 2 * overall[:, None])
        first = np.broadcast_to(_shares(firsts.sum(axis=0) + _PRIOR_STEPS * marginal), first.shape)
    power = design.weight if channel.is_action else 1
    return inside.reshape(-1, inside.shape[-1]) ** power, first.reshape(-1, design.kinds) ** power


def _hazard(outcomes: Stream, design: Design, posteriors: Posteriors) -> Floats:
    left = tally(outcomes.symbols, posteriors.leaving, outcomes.size)
    seen = tally(outcomes.symbols, _occupancy(design, posteriors), outcomes.size)
    if design.ordered:
        hazard = np.tile((left.sum(axis=0) + 0.5) / (seen.sum(axis=0) + 1), (outcomes.size, 1))
    else:
        shared = (left.sum(axis=1) + 2 * left.sum() / seen.sum()) / (seen.sum(axis=1) + 2)
        hazard = (left + _PRIOR_HAZARDS * shared[:, None]) / (seen + _PRIOR_HAZARDS)
    return np.asarray(hazard.clip(1e-4, 1 - 1e-3))


def _shares(counts: Floats, axis: int | None = 0) -> Floats:
    return np.asarray(counts / counts.sum(axis=axis, keepdims=True))
