"""Which of a dataset's arrays are its actions and its state, and what their columns are called."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby
from math import prod
from typing import Any

import numpy as np
from numpy.typing import NDArray

from craftzoo.actions.custom import column_names, space_of
from craftzoo.actions.space import ActionSpace
from craftzoo.errors import InputError, blamed_on
from craftzoo.io.files import digest
from craftzoo.recordings.arrays import INFERRED_SPACE
from craftzoo.recordings.checks import NUMBER_KINDS, check_episode
from craftzoo.recordings.episode import Episode
from craftzoo.recordings.frames import Frames

Arrays = Mapping[str, NDArray[Any]]
Columns = Mapping[str, tuple[str, ...]]
"""The names of each array's columns, by the array's key in the dataset."""

_MOST_CHOICES = 256  # Larger integers are measurements, such as a servo's ticks.
_WIDEST_STATE = 1024  # numbers of one array in a step. A wider one is a depth map or a point cloud.
_ASSUMED_FPS = 20.0


def is_state(shape: Sequence[int], dtype: np.dtype[Any]) -> bool:
    """Whether an array with this `shape` for each step is small enough to count as state."""
    return dtype.kind in NUMBER_KINDS and 0 < prod(shape) <= _WIDEST_STATE


def numbered(prefix: str, shape: Sequence[int]) -> tuple[str, ...]:
    return column_names(prefix, prod(shape))


class Choices:
    """Finds, from all the actions of a dataset, which columns hold choices and how many."""

    def __init__(self) -> None:
        self.counts: dict[str, int | None] = {}

    def add(self, names: Sequence[str], actions: NDArray[Any]) -> None:
        """An array of the wrong shape is passed over, because its episode fails later."""
        if not actions.size or prod(actions.shape[1:]) != len(names):
            return
        for name, values in zip(names, actions.reshape(len(actions), -1).T, strict=True):
            known = self.counts.get(name, 0)
            is_choice = (
                values.dtype.kind in "biu" and 0 <= values.min() <= values.max() < _MOST_CHOICES
            )
            self.counts[name] = (
                max(known, int(values.max()) + 1) if is_choice and known is not None else None
            )


@dataclass(frozen=True)
class Layout:
    """What every episode of a dataset has.

    Attributes:
        choices: How many each column of actions has. The other columns hold continuous actions.
        fps: None if the dataset does not give its rate.
    """

    actions: Columns
    state: Columns
    choices: Mapping[str, int | None]
    fps: float | None

    @cached_property
    def space(self) -> ActionSpace | None:
        """It is named as that of plain arrays, so equal columns make one space in any format."""
        heads = {name: self.choices.get(name) for name in _names(self.actions)}
        return space_of(INFERRED_SPACE, heads) if heads else None

    @cached_property
    def key(self) -> str:
        return digest([*self.actions.items()], [*self.state.items()], dict(self.choices), self.fps)

    def episode(
        self,
        name: str,
        where: str,
        observed: Arrays,
        acted: Arrays,
        frames: Frames | None,
        rewards: NDArray[Any] | None = None,
        task: str | Sequence[str] | None = None,
    ) -> Episode:
        """A checked episode. `task` is one text, or a text for each step."""
        with blamed_on(where):
            actions, state = _columns(acted, self.actions), _columns(observed, self.state)
            lengths = {key: len(acted[key]) for key in self.actions}
            lengths |= {key: len(observed[key]) for key in self.state}
            if len(set(lengths.values())) > 1:
                listed = ", ".join(f"{key} has {steps:,}" for key, steps in lengths.items())
                raise InputError(f"its arrays differ in their steps: {listed}. Make them equal.")
            if frames is None and not lengths:
                raise InputError("it has no frames, actions or state. Check the dataset.")
            space = self.space
        for head in space.heads if space else ():
            if actions[head].dtype.kind != "f":
                actions[head] = actions[head].astype(np.int64)
        steps = next(iter(lengths.values())) if frames is None else len(frames)
        assumed = f"{where}: it gives no rate, so {_ASSUMED_FPS:g} steps a second are assumed."
        episode = Episode(
            name,
            frames,  # type: ignore[arg-type]
            _ASSUMED_FPS if self.fps is None else self.fps,
            space,
            actions,
            rewards=rewards,
            warnings=(assumed,) if self.fps is None else (),
            instructions=_spans([task] * steps if isinstance(task, str) else task or ()),
            state=np.column_stack(list(state.values())) if state else None,
            state_names=tuple(state),
        )
        return check_episode(episode, where)


def usual(candidates: Iterable[Columns]) -> Columns:
    """The columns that most episodes have, so that an odd one fails alone even if it is first."""
    counts = Counter(tuple(sorted(columns.items())) for columns in candidates)
    return dict(max(counts, key=lambda columns: (counts[columns], len(columns)), default=()))


def _names(columns: Columns) -> list[str]:
    return [name for names in columns.values() for name in names]


def _columns(arrays: Arrays, columns: Columns) -> dict[str, NDArray[Any]]:
    found: dict[str, NDArray[Any]] = {}
    for key, names in columns.items():
        if (array := arrays.get(key)) is None:
            raise InputError(f"it lacks {key}, which the dataset has. Add it, or leave this out.")
        if array.dtype.kind not in NUMBER_KINDS or not array.ndim:
            raise InputError(f"its {key} is not an array of numbers. Fix it or leave it out.")
        if (width := prod(array.shape[1:])) != len(names):
            raise InputError(
                f"its {key} has {width} columns, and the dataset's has {len(names)}. Fix it or "
                "leave it out."
            )
        found |= zip(names, array.reshape(len(array), width).T, strict=True)
    if len(found) < len(_names(columns)):
        repeated = Counter(_names(columns)).most_common(1)[0][0]
        raise InputError(f"two of its columns are named {repeated}. Rename one of them.")
    return found


def _spans(texts: Sequence[str]) -> tuple[tuple[int, int, str], ...]:
    spans, first = [], 0
    for text, run in groupby(texts):
        count = len(list(run))
        if text.strip():
            spans.append((first, first + count - 1, text.strip()))
        first += count
    return tuple(spans)
