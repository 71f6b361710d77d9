"""Consecutive windows, for models that carry their memory from batch to batch.

The recordings are joined end to end into one sequence of steps. Each row of each rank reads its own
stretch of that sequence, called a lane, so only the ends of lanes are padded.
"""

import heapq
from functools import partial
from math import ceil
from pathlib import Path
from typing import Any

import numpy as np

from craftzoo.datamodules.base import Indices, ShardDataModule, require_at_least
from craftzoo.datamodules.loader import Plan, Reader


class WindowDataModule(ShardDataModule):
    """Batches whose row b goes on from row b of the batch before, until `first` says otherwise.

    Args:
        root: A folder of shards, or its URL.
        window: Steps in a row.
        **settings: The batch size, the splits and so on. See `ShardDataModule`.
    """

    def __init__(self, root: str | Path, *, window: int = 128, **settings: Any) -> None:
        super().__init__(root, **settings)
        require_at_least(1, window=window)
        self.window = window

    def _order_settings(self) -> list[object]:
        return [self.window]

    def _plan(self, recordings: Indices, random: np.random.Generator | None) -> Plan:
        if random is None:
            rows = min(self.batch_size, ceil(len(recordings) / self._ranks))
            order, bounds = _whole_recordings(recordings, self._lengths, rows * self._ranks)
        else:
            order = random.permutation(recordings)
            total, lanes = int(self._lengths[order].sum()), self.batch_size * self._ranks
            # The sequence wraps round from a random start, so even one recording's windows vary.
            bounds = np.arange(lanes + 1) * total // lanes + random.integers(total)
        mine = np.stack([bounds[:-1], bounds[1:]], axis=1)[self._rank :: self._ranks]
        starts = np.cumsum([0, *self._lengths[order]])
        offsets = np.arange(0, np.diff(bounds).max(), self.window)
        return Plan(offsets, partial(_batch, order, starts, mine, self.window))

    def _plan_around(
        self, recordings: Indices, steps: Indices, random: np.random.Generator
    ) -> Plan:
        """Unrelated windows, each from empty memory, around `steps` of the joined recordings."""
        starts = np.cumsum([0, *self._lengths[recordings]])
        begins = (steps - random.integers(self.window, size=len(steps))).clip(min=0)
        mine = begins.reshape(-1, self.batch_size * self._ranks)[:, self._rank :: self._ranks]
        return Plan(mine, partial(_scattered_batch, recordings, starts, self.window))


def _scattered_batch(
    order: Indices, starts: Indices, window: int, reader: Reader, begins: Indices
) -> dict[str, Any]:
    batch = _batch(order, starts, np.column_stack([begins, begins + window]), window, reader, 0)
    batch["first"][:, 0] = True
    return batch


def _whole_recordings(recordings: Indices, lengths: Indices, lanes: int) -> tuple[Indices, Indices]:
    """An order of the recordings, and the bounds of lanes that are about even but cut none.

    Each step then has the same past, and so the same loss, however many lanes there are.
    """
    loads = [(0, lane) for lane in range(lanes)]
    members: list[list[int]] = [[] for _ in range(lanes)]
    for recording in recordings[np.argsort(-lengths[recordings], kind="stable")].tolist():
        load, lane = loads[0]
        members[lane].append(recording)
        heapq.heapreplace(loads, (load + int(lengths[recording]), lane))
    order = np.array([recording for lane in members for recording in lane], np.int64)
    return order, np.cumsum([0, *(lengths[lane].sum() for lane in members)])


def _batch(
    order: Indices, starts: Indices, lanes: Indices, window: int, reader: Reader, offset: int
) -> dict[str, Any]:
    """The window that begins `offset` steps into each lane.

    Args:
        order: The recordings of the sequence.
        starts: Where each begins in the sequence, and then the sequence's length.
        lanes: Where each row begins and ends in the sequence, `(B, 2)`. Places wrap round.
    """
    batch = reader.blank(len(lanes), window)
    for row, (begin, end) in enumerate(lanes.tolist()):
        column, columns = 0, min(window, end - begin - offset)
        while column < columns:
            place = (begin + offset + column) % starts[-1]
            number = starts.searchsorted(place, side="right") - 1
            start, stop = starts[number], min(place + columns - column, starts[number + 1])
            steps = range(place - start, stop - start)
            reader.fill(batch, row, column, int(order[number]), steps)
            column += len(steps)
    batch["first"] = batch["step"] <= 0  # a recording's start, and padding
    return batch
