"""A vector for each frame that says how the demonstrator is behaving there."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import median_filter

from craftzoo.segmentation.detector import Signals

Floats = NDArray[np.float32]
Groups = dict[str, Floats]
"""Descriptors `(T, D)` by name. A name starts with the signal that they come from."""

_FASTEST = 0.98  # Changes above this quantile are clipped: an angle wraps round, a tracker jumps.
_SLOWEST = 0.01  # of a column's mean speed. Below this, all speeds count as still.
_FOURIER_FEATURES, _BANDWIDTH = 64, 1.5
_MOST_COLUMNS = 64  # A wider group is shortened by a random projection.
_MOST_CHOICES = 61  # A head with more shares its indicators. A prime spreads the choices evenly.
_LAGS = 4
_FAINTEST_MOTION = 1e-3  # as a share of the pixels
_LEAST_VARIANCE = {"picture": 1e-2, "motion": 0.1}  # Less is flicker, or a codec's noise.


def numbers_of(signals: Signals) -> Floats:
    """The state and the continuous actions, `(T, N)`. N may be 0."""
    heads = signals.action_space.numbers if signals.action_space else ()
    state = () if signals.state is None else (signals.state,)
    columns = [np.empty((signals.length, 0)), *state, *(signals.actions[head] for head in heads)]
    return np.column_stack(columns).astype(np.float32)


def choices_of(signals: Signals) -> dict[str, NDArray[np.int64]]:
    """The discrete actions, as independent parts. Minecraft's buttons become one for each key."""
    return signals.action_space.split(signals.actions) if signals.action_space else {}


def forward_change(values: Floats) -> Floats:
    """The change from each row to the next. The last is repeated."""
    changes = np.diff(values, axis=0)
    return np.concatenate([changes, changes[-1:]]) if len(changes) else 0 * values


@dataclass(frozen=True)
class Scales:
    """The usual size of each signal in a corpus.

    Attributes:
        mean: Of each column of `numbers_of`.
        deviation: Its standard deviation.
        fastest: The largest change between frames that counts.
        speed: The mean size of its changes.
        motion: The mean share of the pixels that change between frames.
    """

    mean: Floats
    deviation: Floats
    fastest: Floats
    speed: Floats
    motion: float

    @classmethod
    def of(cls, sample: Sequence[Signals]) -> Self:
        numbers = list(map(numbers_of, sample))
        values = np.concatenate(numbers).astype(np.float64)
        speeds = np.abs(np.concatenate(list(map(forward_change, numbers))))
        fastest = np.array(
            [np.quantile(one[one > 0], _FASTEST) if one.any() else 1 for one in speeds.T]
        )
        spreads = np.stack([values.std(axis=0), fastest, np.minimum(speeds, fastest).mean(axis=0)])
        deviation, fastest, speed = np.where(spreads > 0, spreads, 1).astype(np.float32)
        motions = [s.motion.sum(axis=1) for s in sample if s.motion is not None]
        return cls(
            values.mean(axis=0).astype(np.float32),
            deviation,
            fastest,
            speed,
            max(float(np.concatenate(motions).mean()) if motions else 0, _FAINTEST_MOTION),
        )

    def velocity(self, signals: Signals) -> Floats:
        """The clipped change of each of `numbers_of`, in its own units."""
        return forward_change(numbers_of(signals)).clip(-self.fastest, self.fastest)

    def phase(self, signals: Signals) -> Floats:
        """The standardised `numbers_of`, and then their velocities, `(T, 2N)`."""
        position = (numbers_of(signals) - self.mean) / self.deviation
        return np.hstack([position, self.velocity(signals) / self.speed])

    def describe(self, signals: Signals) -> Groups:
        """The descriptors of each signal that the recording has. They are not yet weighted."""
        groups: Groups = {}
        if len(self.mean):
            signal, phase = "actions" if signals.state is None else "state", self.phase(signals)
            groups[f"{signal} speed"] = np.log(np.abs(phase[:, len(self.mean) :]) + _SLOWEST)
            groups[f"{signal} phase"] = _fourier_features(phase)
        if choices := choices_of(signals):
            assert signals.action_space
            counts = {p: n for parts, n in signals.action_space.factors.values() for p in parts}
            groups |= _describe_choices(choices, counts)
        if signals.motion is not None and signals.thumbnails is not None:
            steady = median_filter(signals.motion, (3, 1), mode="nearest")  # A cut is no motion.
            groups["motion"] = np.log(steady / self.motion + 0.02)
            groups["picture thumbnails"] = signals.thumbnails
        if signals.features is not None and len(signals.steps):
            latest = np.searchsorted(signals.steps, np.arange(signals.length), "right") - 1
            groups["picture features"] = signals.features[latest.clip(min=0)]
        return {name: shortened(values).astype(np.float32) for name, values in groups.items()}


def group_weights(variances: Mapping[str, float]) -> dict[str, float]:
    """What to multiply each group by, given its total variance in the corpus.

    Each group gets a variance of 1. But how things look counts for less than how they move, and a
    video counts for less beside a log of the same behaviour.
    """
    video = 0.3 if {"state", "actions"} & {*map(signal_of, variances)} else 1
    shares = {"actions repeat": 0.7, "motion": video, "picture": 0.3 * video}
    return {
        name: shares.get(name, shares.get(signal_of(name), 1))
        / max(variance, _LEAST_VARIANCE.get(signal_of(name), 1e-3)) ** 0.5
        for name, variance in variances.items()
    }


def signal_of(group: str) -> str:
    """`state`, `actions`, `motion` or `picture`."""
    return group.partition(" ")[0]


def _describe_choices(
    choices: Mapping[str, NDArray[np.int64]], counts: Mapping[str, int]
) -> Groups:
    """Which action it is, and whether it repeats a recent one, which tells rhythms apart."""
    indicators = [
        np.eye(size := min(counts[part], _MOST_CHOICES), dtype=np.float32)[indices % size]
        for part, indices in choices.items()
    ]
    joint = np.column_stack(list(choices.values()))
    frames = np.arange(len(joint))
    repeats = [
        (joint == joint[(frames - lag).clip(min=0)]).mean(axis=1) for lag in range(1, _LAGS + 1)
    ]
    return {"actions": np.hstack(indicators), "actions repeat": np.column_stack(repeats)}


def _fourier_features(values: Floats) -> Floats:
    """Random features whose products approximate a Gaussian kernel (Rahimi and Recht 2007)."""
    random, width = np.random.RandomState(0), values.shape[1]  # a frozen stream
    directions = random.normal(0, (2 * _BANDWIDTH / width) ** 0.5, (width, _FOURIER_FEATURES))
    phases = random.uniform(0, 2 * np.pi, _FOURIER_FEATURES)
    return np.asarray(np.cos(values @ directions.astype(np.float32) + phases), np.float32)


def shortened(values: Floats) -> Floats:
    """`values`, or a fixed random projection of them if they have very many columns."""
    if values.shape[1] <= _MOST_COLUMNS:
        return values
    signs = np.random.RandomState(0).choice([-1, 1], (values.shape[1], _MOST_COLUMNS))
    return np.asarray(values @ (signs / _MOST_COLUMNS**0.5).astype(np.float32), np.float32)
