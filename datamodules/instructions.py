"""Steps of crafting, each with the instruction that it follows and the actions before it."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, lru_cache, partial
from pathlib import Path
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import ArrayLike

from craftzoo.actions.minecraft import IDLE, MINECRAFT, carry_rounding
from craftzoo.actions.space import Actions
from craftzoo.batches import PREVIOUS_STEPS
from craftzoo.datamodules.base import Indices, ShardDataModule, require_at_least
from craftzoo.datamodules.derived.layout import Layout, find_layout
from craftzoo.datamodules.derived.targets import Targets, derive_targets
from craftzoo.datamodules.loader import Plan, Reader
from craftzoo.errors import InputError, blamed_on
from craftzoo.recordings.episode import Episode
from craftzoo.worlds.crafting.instructions import encode, parse

_RECORDING = 0  # its column in a row
_CARRIED: WeakKeyDictionary[Episode, Actions] = WeakKeyDictionary()  # while a reader keeps it open
_DERIVED: WeakKeyDictionary[Episode, Targets] = WeakKeyDictionary()
_Labels = Callable[[Episode], Targets]


class InstructionDataModule(ShardDataModule):
    """Batches whose rows each hold some steps of one instruction. An epoch serves each step once.

    The cursor's motion is rounded to the camera's bins with the error carried forward, so that the
    actions that a model clones add up to the path that was taken.

    Args:
        root: A folder from `craftzoo record crafting`, or its URL.
        window: Steps in a row, at most.
        stride: How far apart they are. Neighbouring frames are nearly the same, so a policy with
            no memory learns more from a batch with a stride above 1.
        annotations: Add what the simulator knew at each step, for a model that trains on it.
        derived_targets: Add the same kind of targets, but derive them from the frames, the actions
            and the instructions. The recordings need no annotations.
        **settings: The batch size, the splits and so on. See `ShardDataModule`.
    """

    def __init__(
        self,
        root: str | Path,
        *,
        window: int = 8,
        stride: int = 1,
        annotations: bool = False,
        derived_targets: bool = False,
        **settings: Any,
    ) -> None:
        super().__init__(root, mask_idle=False, **settings)
        require_at_least(1, window=window, stride=stride)
        if annotations and derived_targets:
            raise InputError("Set either `annotations` or `derived_targets` to true, not both.")
        self.window, self.stride = window, stride
        self.annotations, self.derived_targets = annotations, derived_targets

    @cached_property
    def layout(self) -> Layout:
        """The slots' positions and the cursor's scale, as the training recordings show them.

        Shards that are only scored have no training split, so all their recordings are used.
        """
        with blamed_on(self.root):
            if self.names("train"):
                return find_layout(self.training_episodes())
            return find_layout(map(self.shards.read, self.names("predict")))

    @cached_property
    def _rows(self) -> Indices:
        """`(rows, 4)`: a recording, one of its instructions, and where the steps start and stop."""
        rows, reach = [], self.window * self.stride
        for recording, name in enumerate(self.shards.names):
            episode = self.shards.read(name)
            if self.annotations and episode.instructions and not episode.annotations:
                raise InputError(
                    f"{self.root}: {name} has no annotations. Record it with them, or train on "
                    "the actions alone, as the config crafting/pointer_actions does."
                )
            for span, (first, last, _) in enumerate(episode.instructions):
                for begin in range(first, last + 1, reach):
                    stop = min(begin + reach, last + 1)
                    starts = range(begin, min(begin + self.stride, stop))
                    rows += [(recording, span, start, stop) for start in starts]
        if not rows:
            raise InputError(
                f"{self.root}: no recording has an instruction. Make some with `craftzoo record "
                "crafting`."
            )
        return np.array(rows, np.int64)

    def _order_settings(self) -> list[object]:
        return [self.window, self.stride]

    def _covered(self) -> ArrayLike:
        return self._rows[:, _RECORDING]

    def _plan(self, recordings: Indices, random: np.random.Generator | None) -> Plan:
        order = np.flatnonzero(np.isin(self._rows[:, _RECORDING], recordings))
        if random is not None:
            random.shuffle(order)
        labels: _Labels = _recorded if self.annotations else _none
        if self.derived_targets:
            labels = _Derived(self.layout)
        build = partial(_batch, self._rows, self.window, self.stride, labels)
        return Plan(self._deal(order), build)


def _none(episode: Episode) -> Targets:
    return {}


def _recorded(episode: Episode) -> Targets:
    return dict(episode.annotations)


@dataclass(frozen=True)
class _Derived:
    layout: Layout

    def __call__(self, episode: Episode) -> Targets:
        if episode not in _DERIVED:
            _DERIVED[episode] = derive_targets(episode, self.layout)
        return _DERIVED[episode]


def _batch(
    rows: Indices, window: int, stride: int, labels: _Labels, reader: Reader, places: Indices
) -> dict[str, Any]:
    """The `rows` at `places`. A place of -1 gives none."""
    counted = places.max() >= 0
    rows = rows[places[places >= 0] if counted else [0]]
    shape = (len(rows), window)
    batch = reader.blank(*shape)
    batch["first"][:, 0] = True
    batch["previous"] = {
        head: np.zeros((*shape, PREVIOUS_STEPS), np.int64) for head in batch["actions"]
    }
    notes = labels(reader.episode(int(rows[0, _RECORDING])))
    batch["annotations"] = {
        name: np.zeros((*shape, *note.shape[1:]), note.dtype) for name, note in notes.items()
    }
    instructions = []
    for row, (recording, span, start, stop) in enumerate(rows.tolist()):
        episode, steps = reader.episode(recording), range(start, stop, stride)
        first, _, text = episode.instructions[span]
        instructions.append(_ids(text))
        reader.fill(batch, row, 0, recording, steps)
        actions = _actions(episode)
        for head, past in _previous(actions, steps, first).items():
            batch["actions"][head][row, : len(steps)] = actions[head][steps]
            batch["previous"][head][row, : len(steps)] = past
        for name, note in labels(episode).items():
            batch["annotations"][name][row, : len(steps)] = note[start:stop:stride]
    if not counted:  # A rank with nothing left gets one masked row, to keep step with the others.
        batch["mask"][:], batch["recording"][:], batch["step"][:] = False, -1, -1
    return batch | {"instruction": np.stack(instructions)}


@lru_cache(maxsize=4096)
def _ids(text: str) -> Indices:
    return encode(parse(text))


def _actions(episode: Episode) -> Actions:
    if episode.camera is None:
        return dict(episode.actions)
    if episode not in _CARRIED:
        keys = MINECRAFT.decode(episode.actions)
        _CARRIED[episode] = MINECRAFT.encode(keys | {"camera": carry_rounding(episode.camera)})
    return _CARRIED[episode]


def _previous(actions: Actions, steps: range, first: int) -> dict[str, Indices]:
    """Each head's actions before each step, latest first. Before `first`, the player was idle."""
    wanted = np.array(steps)[:, None] - 1 - np.arange(PREVIOUS_STEPS)
    return {
        head: np.where(wanted >= first, indices[wanted.clip(0)], IDLE[head])
        for head, indices in actions.items()
    }
