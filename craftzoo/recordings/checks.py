"""Checking that the parts of an episode line up, and that its numbers are finite."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from craftzoo.errors import InputError
from craftzoo.limits import MAGNITUDE, STATE_COLUMNS
from craftzoo.recordings.episode import Episode

NUMBER_KINDS = "biuf"  # NumPy's kinds of flags, integers and floats
_BY_STEP = ("camera", "idle", "gui", "rewards", "state")


def check_episode(episode: Episode, location: str | None = None) -> Episode:
    """Return `episode`, or refuse one whose fault training would meet much later."""
    if fault := next(_faults(episode), None):
        raise InputError(
            f"{location or episode.name}: the recording has {fault}. Fix it or leave it out."
        )
    return episode


def _faults(episode: Episode) -> Iterator[str]:
    space, length = episode.action_space, len(episode)
    unit = "frames" if episode.has_frames else "steps"
    if length == 0:
        yield f"no {unit}"
    if {*(heads := space.names if space else ())} != episode.actions.keys():
        yield f"the heads {list(episode.actions)} in place of {list(heads)}"
    arrays = {name: getattr(episode, name) for name in _BY_STEP}
    for name, array in (*episode.actions.items(), *arrays.items(), *episode.annotations.items()):
        if array is not None and len(array) != length:
            yield f"{length} {unit} and {len(array)} steps of {name}"
    for head, choices in space.heads.items() if space else ():
        if np.any(
            ((indices := episode.actions[head]) < 0) | (indices >= choices) | (indices % 1 != 0)
        ):
            yield f"an action of head {head} outside 0 to {choices - 1}"
    yield from _number_faults(episode)
    for name, array in episode.annotations.items():
        if array.dtype.kind not in NUMBER_KINDS:
            yield f"an annotation {name} that is not numbers"
    for first, last, _ in episode.instructions:
        if not 0 <= first <= last < length:
            yield f"{length} {unit} and an instruction for steps {first} to {last}"
    if not 0 < episode.fps < np.inf:
        yield f"{episode.fps} frames a second"
    if (times := episode.frames.timestamps) is not None and not (
        times.shape == (length + 1,) and np.isfinite(times).all() and all(np.diff(times) >= 0)
    ):
        yield "timestamps that do not fit its frames"
    for step, names in episode.events.items():
        if not (step % 1 == 0 <= step and all(isinstance(name, str) for name in names)):
            yield f"the events {names!r:.60} at step {step}"


def _number_faults(episode: Episode) -> Iterator[str]:
    numbers = episode.action_space.numbers if episode.action_space else ()
    columns: dict[str, NDArray[Any]] = {f"the action {h}": episode.actions[h] for h in numbers}
    if episode.state is not None:
        width, names = episode.state.shape[1], episode.state_names
        if not 1 <= width <= STATE_COLUMNS:
            yield f"{width:,} columns of state, and the limit is {STATE_COLUMNS:,}"
        if not len(set(names)) == len(names) == width:
            yield f"{width} columns of state, and {len(set(names))} different names for them"
        columns |= {f"the state {n}": v for n, v in zip(names, episode.state.T, strict=True)}
    for name, values in columns.items():
        for step in np.flatnonzero(~(np.abs(values) <= MAGNITUDE))[:1]:
            yield f"the value {values[step]} in {name} at step {step}"
    if episode.rewards is not None:
        for step in np.flatnonzero(~np.isfinite(episode.rewards))[:1]:
            yield f"the reward {episode.rewards[step]} at step {step}"
