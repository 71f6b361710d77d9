"""How fast a demonstrator moves, and where one movement comes to rest and the next begins."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import gaussian_filter1d, median_filter
from scipy.signal import find_peaks

from craftzoo.segmentation.detector import Signals
from craftzoo.segmentation.detectors.plus.descriptors import Scales, forward_change

Floats = NDArray[np.float64]
Indices = NDArray[np.int64]

_SMOOTHING, _MOST_DENOISING = 0.06, 0.15  # seconds
_NOISE = 0.04  # The velocity is filtered until its noise is this share of the mean speed.
_TWO_LEVELS = 0.85  # A column is a switch if it is at its ends for this share of the time.
_DEPTH = 3  # A rest is this many times slower than the movements on both sides.
_ONSET = 0.05  # The next movement begins at this share of its peak.
_LEAST_JUMP, _JUMP = 0.03, 4  # of the range of brightness, and times any jump near it
_SHORTEST = 5  # frames. A shorter movement has no shape to judge.


@dataclass(frozen=True)
class Speed:
    """Measures the speed in which rests are sought.

    Attributes:
        limits: The largest change of each column of the state that counts. It is 0 for a switch,
            such as a gripper, which moves just when the rest is still.
        denoising: The width of the filter on the velocity, in frames.
    """

    limits: NDArray[np.float32]
    denoising: float

    @classmethod
    def of(cls, sample: Sequence[Signals], scales: Scales) -> Self:
        if not (states := [signals.state for signals in sample if signals.state is not None]):
            return cls(np.zeros(0, np.float32), 0.0)
        values = np.concatenate(states)
        low, high = np.quantile(values, [0.01, 0.99], axis=0)
        at_ends = np.minimum(values - low, high - values) <= 0.05 * (high - low)
        is_switch = at_ends.mean(axis=0) > _TWO_LEVELS
        counts = ~is_switch | (is_switch.mean() >= 0.5)
        limits, fps = 3 * scales.fastest[: len(counts)] * counts, sample[0].fps
        # Third differences of a smooth movement are small, and leave its sensor's noise.
        rough = np.concatenate([np.diff(state, 3, axis=0) for state in states] + [0 * values[:1]])
        noise = np.linalg.norm(np.median(np.abs(rough), axis=0) * counts) / (0.6745 * 20**0.5)
        usual = np.concatenate(
            [cls(limits, _SMOOTHING * fps)(signals) for signals in sample]
        ).mean()
        width = (noise / (2 * np.pi**0.25 * _NOISE * max(usual, 1e-30))) ** (2 / 3)
        return cls(limits, float(min(width, _MOST_DENOISING * fps)))

    def __call__(self, signals: Signals) -> Floats:
        """That of the state, or else of a logged mouse, or else of the picture."""
        if signals.state is not None:
            velocity = forward_change(signals.state).clip(-self.limits, self.limits)
            speed = np.linalg.norm(_filtered(velocity, self.denoising), axis=1)
        elif signals.camera is not None:
            speed = np.linalg.norm(signals.camera, axis=1)
            if signals.idle is not None:  # A player who holds a key is not at rest.
                speed = speed + ~signals.idle * speed.max() / _DEPTH
        else:
            speed = _picture_speed(signals)
        return _filtered(speed, _SMOOTHING * signals.fps)


def _picture_speed(signals: Signals) -> Floats:
    """How much of the picture moves. A change of scene is no movement."""
    if signals.motion is None or signals.thumbnails is None:
        return np.zeros(signals.length)
    speed, jumps = signals.motion.sum(axis=1), scene_changes(signals.thumbnails, signals.fps)
    around = np.r_[jumps - 1, jumps]
    speed[around] = median_filter(speed, 3, mode="mirror")[around]
    return np.asarray(speed, np.float64)


def scene_changes(thumbnails: NDArray[np.float32], fps: float) -> Indices:
    """Where an edited video jumps, far more than at any other frame within half a second."""
    jumps = np.abs(np.diff(thumbnails, axis=0)).mean(axis=1)
    reach = max(round(fps / 2), 2)
    sudden = np.flatnonzero(jumps > _LEAST_JUMP)
    others = [np.sort(jumps[max(at - reach, 0) : at + reach + 1])[-2:][0] for at in sudden]
    return np.asarray(sudden[jumps[sudden] > _JUMP * np.array(others)] + 1, np.int64)


def movements(speed: Floats) -> list[Floats]:
    """`speed`, cut at each rest."""
    depths = -np.log(speed + 0.05 * speed.mean() + 1e-30)
    return np.split(speed, find_peaks(depths, prominence=np.log(_DEPTH), wlen=2001)[0])


def onsets(speed: Floats) -> Indices:
    """The frames at which a movement begins after a rest."""
    parts = movements(speed)
    delays = [(part - part[0] >= _ONSET * (part.max() - part[0])).argmax() for part in parts]
    return np.asarray(np.cumsum([0, *map(len, parts[:-1])]) + delays, np.int64)[1:]


def smoothness(parts: Sequence[Floats]) -> float:
    """The share of the movements' rises and falls that one rise and one fall would explain."""
    explained = 0.0
    for speed in parts:
        if len(speed) >= _SHORTEST and (variation := np.abs(np.diff(speed)).sum()) > 0:
            explained += len(speed) * (2 * speed.max() - speed[0] - speed[-1]) / variation
    return float(explained / sum(map(len, parts))) if len(parts) > 2 else 0.0


def _filtered(values: NDArray[np.floating], width: float) -> Floats:
    width = float(np.clip(width, 0.01, len(values)))
    return np.asarray(gaussian_filter1d(values, width, axis=0, output=np.float64))
