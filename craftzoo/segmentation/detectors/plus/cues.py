"""Cues: the frames at which a skill may end although the behaviour looks alike on both sides.

Two reaches look the same, and so do two walks. What parts them is a rest, an action that is done
on the spot, or an event.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import uniform_filter1d
from scipy.signal import find_peaks

from craftzoo.segmentation.detector import Signals
from craftzoo.segmentation.detectors.plus.descriptors import Scales, choices_of
from craftzoo.segmentation.detectors.plus.movements import (
    Speed,
    movements,
    onsets,
    scene_changes,
    smoothness,
)
from craftzoo.segmentation.events import boundary_frames

Floats = NDArray[np.float64]
Indices = NDArray[np.int64]

KINDS = ("event", "menu", "action", "pause", "surprise", "scene")

_ON_THE_SPOT = 0.25  # An action is done on the spot if it moves less than this share of others.
_SURPRISING, _SURPRISE_SECONDS = 2.0, 3.0  # standard deviations above the mean of these seconds


@dataclass(frozen=True)
class Cues:
    """Finds each kind of cue in a recording.

    Attributes:
        on_the_spot: For each part of the action, its choices that are not idle but move nothing.
        smoothness: From 0 to 1, how nearly the corpus's movements are single bursts of speed.
        surprising: The rise of the predictor's loss that counts as a surprise, in nats.
    """

    scales: Scales
    speed: Speed
    with_events: bool
    on_the_spot: Mapping[str, Indices]
    smoothness: float
    surprising: float

    @classmethod
    def of(cls, sample: Sequence[Signals], scales: Scales, with_events: bool) -> Self:
        rises = [rise for signals in sample if (rise := _loss_rise(signals)).any()]
        surprising = _SURPRISING * float(np.concatenate(rises).std()) if rises else 1.0
        speed = Speed.of(sample, scales)
        smooth = smoothness([part for signals in sample for part in movements(speed(signals))])
        return cls(scales, speed, with_events, _on_the_spot(sample, scales), smooth, surprising)

    def find(self, signals: Signals) -> dict[str, Indices]:
        """The frames that each kind of cue would make the first of a segment."""
        found = {"event": np.array(boundary_frames(signals.events) * self.with_events, np.int64)}
        acting = np.zeros(signals.length, np.bool_)
        for part, indices in choices_of(signals).items():
            acting |= np.isin(indices, self.on_the_spot[part])
        found["action"] = np.flatnonzero(acting[:-1] & ~acting[1:]) + 1
        found["pause"] = onsets(self.speed(signals))
        if signals.gui is not None:
            found["menu"] = np.flatnonzero(np.diff(signals.gui)) + 1
        if signals.thumbnails is not None and signals.state is None and not signals.actions:
            found["scene"] = scene_changes(signals.thumbnails, signals.fps)
        if signals.losses is not None:
            found["surprise"] = find_peaks(_loss_rise(signals), self.surprising)[0]
        return {kind: at[(at > 0) & (at < signals.length)] for kind, at in found.items()}

    def reliability(self, kind: str) -> float:
        """How often a cue of this kind ends a skill at best, before the corpus has its say."""
        if kind == "pause":
            return 0.9 * float(np.interp(self.smoothness, (0.65, 0.85), (0, 1)))
        return {"event": 1.0, "menu": 1.0, "action": 0.8, "surprise": 0.5, "scene": 1.0}[kind]


def _displacement(signals: Signals, scales: Scales) -> Floats:
    """How far the state moves at each frame, or else how much of the picture does."""
    if signals.state is not None:
        velocity = scales.velocity(signals)[:, : signals.state.shape[1]]
        return np.asarray(np.linalg.norm(velocity, axis=1), np.float64)
    if signals.motion is not None:
        return np.asarray(signals.motion.sum(axis=1), np.float64)
    return np.zeros(signals.length)


def _on_the_spot(sample: Sequence[Signals], scales: Scales) -> dict[str, Indices]:
    """If no frame is known to be idle, the commonest still choice is taken to be the idle one."""
    parts = list(map(choices_of, sample))
    speed = np.concatenate([_displacement(signals, scales) for signals in sample])
    idle = np.concatenate([np.zeros(s.length, bool) if s.idle is None else s.idle for s in sample])
    usual = speed[~idle].mean() if not idle.all() else 0
    found = {}
    for part in parts[0]:
        indices = np.concatenate([choices[part] for choices in parts])
        counts = np.bincount(indices)
        still = np.flatnonzero(np.bincount(indices, speed) < _ON_THE_SPOT * usual * counts)
        resting = indices[idle] if idle.any() else indices[np.isin(indices, still)]
        found[part] = still[still != np.bincount(resting, minlength=1).argmax()]
    return found


def _loss_rise(signals: Signals) -> Floats:
    """By frame, how far the predictor's loss is above its mean over the last few seconds."""
    rise = np.zeros(signals.length)
    if signals.losses is not None and len(signals.losses):
        size = 2 * round(_SURPRISE_SECONDS * signals.fps / 2) + 1
        recent = uniform_filter1d(signals.losses, size, mode="nearest", origin=size // 2)
        rise[signals.steps] = signals.losses - recent
    return rise
