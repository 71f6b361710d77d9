"""Consecutive windows, for models that carry their memory from batch to batch.

Recordings are laid end to end on a tape. Each row of each rank is a lane, which reads its own
stretch of that tape, so only the ends of lanes are padded.
"""

import heapq
from dataclasses import dataclass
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
        batch_size: Rows in a batch, on each device.
        num_workers: Decoding processes for each device. The batches do not depend on it.
        seed: For the order of training. The splits do not depend on it.
        val_fraction: The share of recordings held out for validation.
        test_fraction: The share held out for testing.
        group_by: A regular expression. Recordings in whose names it finds the same text, such as
            a player or a level, share a split. OpenAI's recordings are grouped by sitting.
        mask_idle: Leave steps without input out of the loss. The model still sees their frames.
    """

    def __init__(
        self,
        root: str | Path,
        *,
        window: int = 128,
        batch_size: int = 8,
        num_workers: int = 0,
        seed: int = 0,
        val_fraction: float = 0.05,
        test_fraction: float = 0.0,
        group_by: str | None = None,
        mask_idle: bool = False,
    ) -> None:
        super().__init__(
            root, batch_size, num_workers, seed, val_fraction, test_fraction, mask_idle, group_by
        )
        require_at_least(1, window=window)
        self.window = window

    def _order_settings(self) -> list[object]:
        return [self.window]

    def _plan(self, recordings: Indices, random: np.random.Generator | None) -> Plan:
        if random is None:
            rows = min(self.batch_size, ceil(len(recordings) / self._ranks))
            tape, bounds = _whole_recordings(recordings, self._lengths, rows * self._ranks)
        else:
            tape = random.permutation(recordings)
            total, lanes = int(self._lengths[tape].sum()), self.batch_size * self._ranks
            # The tape is a loop, entered anywhere, so that even one recording's windows vary.
            bounds = np.arange(lanes + 1) * total // lanes + random.integers(total)
        mine = np.stack([bounds[:-1], bounds[1:]], axis=1)[self._rank :: self._ranks]
        count = ceil(np.diff(bounds).max() / self.window)
        return _Lanes(tape, np.cumsum([0, *self._lengths[tape]]), mine, self.window, count)


def _whole_recordings(recordings: Indices, lengths: Indices, lanes: int) -> tuple[Indices, Indices]:
    """A tape and the bounds of lanes that are about even but cut no recording.

    Each step then has the same past, and so the same loss, however many lanes there are.
    """
    loads = [(0, lane) for lane in range(lanes)]
    members: list[list[int]] = [[] for _ in range(lanes)]
    for recording in recordings[np.argsort(-lengths[recordings], kind="stable")].tolist():
        load, lane = loads[0]
        members[lane].append(recording)
        heapq.heapreplace(loads, (load + int(lengths[recording]), lane))
    tape = np.array([recording for lane in members for recording in lane], np.int64)
    return tape, np.cumsum([0, *(lengths[lane].sum() for lane in members)])


@dataclass(frozen=True)
class _Lanes:
    """The plan for one rank.

    Attributes:
        tape: Recordings, in order.
        starts: Where each begins on the tape, and then the tape's length.
        lanes: Where each row begins and ends on the tape, `(B, 2)`. Places wrap round.
    """

    tape: Indices
    starts: Indices
    lanes: Indices
    window: int
    count: int

    def __len__(self) -> int:
        return self.count

    def read(self, reader: Reader, index: int) -> dict[str, Any]:
        batch = reader.blank(len(self.lanes), self.window)
        for row, (begin, end) in enumerate(self.lanes.tolist()):
            here = begin + index * self.window
            column, stop = 0, min(self.window, end - here)
            while column < stop:
                recording, steps = self._run(here + column, stop - column)
                reader.fill(batch, row, column, recording, steps)
                for frame in reader.episode(recording).frames.read(steps, reader.size):
                    batch["frames"][row, column] = frame
                    column += 1
        batch["first"] = batch["step"] <= 0  # a recording's start, and padding
        return batch

    def _run(self, place: int, most: int) -> tuple[int, range]:
        """The recording at a place on the tape, and up to `most` of its steps from there."""
        place %= int(self.starts[-1])
        number = int(self.starts.searchsorted(place, side="right")) - 1
        start, end = self.starts[number : number + 2].tolist()
        return int(self.tape[number]), range(place - start, min(place + most, end) - start)
