"""From a plan of batches to tensors. The main process decides all order; workers only decode."""

from collections import OrderedDict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from torch.utils.data import Dataset, default_convert

from craftzoo.actions.space import ActionSpace
from craftzoo.datamodules.shards import Shards
from craftzoo.datamodules.workers import load_in_workers
from craftzoo.errors import InputError
from craftzoo.recordings.episode import Episode
from craftzoo.recordings.observations import Observations, ObservationSpace, action_chunks

_KEPT_STEPS = 1_000_000  # of opened episodes, without their frames: about 40 MB in each process
_EPISODE_COST = 100  # steps' worth of memory that even the shortest episode takes


def _cost(episode: Episode) -> int:
    numbers = len(episode.state_names) + len(episode.actions)
    return len(episode) * (1 + numbers // 10) + _EPISODE_COST


class Reader:
    """Copies runs of steps out of shards and into batches."""

    def __init__(
        self,
        shards: Shards,
        space: ActionSpace,
        observations: ObservationSpace,
        mask_idle: bool,
        chunk: int = 1,
    ) -> None:
        self.shards, self.observations = shards, observations
        self._space, self._mask_idle, self._chunk = space, mask_idle, chunk
        self._episodes: OrderedDict[int, Episode] = OrderedDict()
        self._kept = 0

    def episode(self, recording: int) -> Episode:
        """Open a recording by its place in `Shards.names`. The most recent ones stay open."""
        if recording in self._episodes:
            self._episodes.move_to_end(recording)
            return self._episodes[recording]
        episode = self.shards.read(self.shards.names[recording])
        self._kept += _cost(episode)
        while self._kept > _KEPT_STEPS and self._episodes:
            self._kept -= _cost(self._episodes.popitem(last=False)[1])
        self._episodes[recording] = episode
        return episode

    def blank(self, rows: int, length: int) -> dict[str, Any]:
        """A `Batch` of NumPy arrays that is all padding.

        It also says where each step is from: the `recording`, as a place in `Shards.names`, and
        the `step` in it. Both are -1 for padding.
        """
        shape, space, seen = (rows, length), self._space, self.observations
        batch: dict[str, Any] = {}
        if seen.size:
            batch["frames"] = np.zeros((*shape, *seen.size, 3), np.uint8)
        if seen.columns:
            batch["state"] = np.zeros((*shape, len(seen.columns)), np.float32)
        if self._chunk > 1:
            batch["action_chunk"] = np.zeros((*shape, self._chunk, len(space.numbers)), np.float32)
        return batch | {
            "actions": {head: np.zeros(shape, space.dtype(head)) for head in space.names},
            "first": np.zeros(shape, np.bool_),
            "mask": np.zeros(shape, np.bool_),
            "recording": np.full(shape, -1, np.int64),
            "step": np.full(shape, -1, np.int64),
        }

    def fill(
        self,
        batch: dict[str, Any],
        row: int,
        column: int,
        recording: int,
        steps: range,
        clip: Sequence[int] = (),
    ) -> Observations:
        """Write `steps` of a recording into a row of a `blank` batch, starting at `column`.

        Returns:
            What is seen at the steps `clip`. Reading that here decodes each block only once.
        """
        episode = self.episode(recording)
        place = row, slice(column, column + len(steps))
        part = slice(steps.start, steps.stop, steps.step)
        for head, indices in episode.actions.items():
            batch["actions"][head][place] = indices[part]
        idle = episode.idle if self._mask_idle else None
        batch["mask"][place] = True if idle is None else ~idle[part]
        batch["recording"][place] = recording
        batch["step"][place] = steps
        if self._chunk > 1:
            chunks = action_chunks(episode, self._space.numbers, batch["step"][place], self._chunk)
            batch["action_chunk"][place] = chunks
        seen, frames, state = self.observations, None, None
        if seen.columns:
            both = seen.state(episode, [*steps, *clip])
            batch["state"][place], state = both[: len(steps)], both[len(steps) :]
        if seen.size:
            wanted, frames = sorted({*steps, *clip}), np.empty((len(clip), *seen.size, 3), np.uint8)
            for step, frame in zip(wanted, episode.frames.read(wanted, seen.size), strict=True):
                if step in steps:
                    batch["frames"][row, column + steps.index(step)] = frame
                if step in clip:
                    frames[clip.index(step)] = frame
        return seen.join(frames, state)


@dataclass(frozen=True)
class Plan:
    """One rank's batches for one pass over a split. Every rank has the same number of them.

    Attributes:
        batches: For each batch, the numbers that say what it holds.
        build: Makes a batch of NumPy arrays from a `Reader` and those numbers. It runs in a worker,
            so it must be picklable, and its result must not depend on earlier calls.
    """

    batches: NDArray[np.int64]
    build: Callable[[Reader, Any], dict[str, Any]]

    def __len__(self) -> int:
        return len(self.batches)

    def read(self, reader: Reader, index: int) -> dict[str, Any]:
        return self.build(reader, self.batches[index])


@dataclass
class _Batches(Dataset[Any]):
    plan: Plan
    reader: Reader

    def __getitem__(self, index: int) -> Any:
        try:
            return default_convert(self.plan.read(self.reader, index))  # type: ignore[no-untyped-call]
        except InputError as error:
            return error  # for `load_in_workers` to raise


class Loader:
    """The batches of a split, for one rank.

    It is not a `DataLoader`, whose sampler Lightning would replace with one that pads and
    interleaves.

    Args:
        plan: Makes the plan of the pass that began after this many batches.
        position: The batches consumed before this pass and in it, if a Trainer is counting.
            Otherwise each iteration is a new pass.
        remembers: Says whether the model has restored its memory, when a pass is resumed.
    """

    def __init__(
        self,
        plan: Callable[[int], Plan],
        reader: Reader,
        *,
        workers: int,
        pin_memory: bool,
        position: Callable[[], tuple[int, int] | None],
        remembers: Callable[[], bool],
    ) -> None:
        self._plan, self._reader, self._position = plan, reader, position
        self._workers, self._pin_memory = workers, pin_memory
        self._remembers = remembers
        self._length = len(plan(0))
        self._passes = 0

    def __len__(self) -> int:
        return self._length

    def __iter__(self) -> Iterator[Any]:
        # As a generator, this starts at the first `next`. Lightning calls `iter` earlier, before
        # it has put its counters right after a resume.
        before, start = self._position() or (self._passes * len(self), 0)
        self._passes += 1
        indices = range(start, len(self))
        batches = load_in_workers(
            _Batches(self._plan(before), self._reader),
            min(self._workers, len(indices)),
            sampler=indices,
            pin_memory=self._pin_memory,
        )
        for index, batch in enumerate(batches, start):
            if index == start and "first" in batch and not (start and self._remembers()):
                batch["first"][:, 0] = True
            yield batch

    # These two tell Lightning that the loader resumes. Its position is in Lightning's own state.
    def state_dict(self) -> dict[str, Any]:
        return {}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        pass
