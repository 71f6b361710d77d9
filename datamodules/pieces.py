"""A segment table as one small array, with long segments cut into pieces that fit in a row."""

from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from lightning.pytorch.utilities import rank_zero_warn
from numpy.typing import NDArray

from craftzoo.datamodules.shards import REQUESTS, Shards
from craftzoo.errors import InputError
from craftzoo.recordings.identity import identify
from craftzoo.segmentation.table import (
    Segment,
    check_events,
    check_made_from,
    read_identities,
    read_table,
    spelt_as,
)

Pieces = NDArray[np.void]
"""Each is `length` steps of a `recording` from `start`, in the segment from `first` to `last`."""

_PIECE = np.dtype([(name, np.int32) for name in ("recording", "start", "length", "first", "last")])


def read_pieces(path: str | Path | None, shards: Shards, max_length: int) -> Pieces:
    """The segments of a table. It may cover more recordings than the shards hold, or fewer.

    Without a table, a segment begins every `max_length` steps of each recording.
    """
    if path is not None:
        return _table_pieces(path, shards, max_length)
    parts = []
    for recording, entry in enumerate(shards.entries.values()):
        firsts = range(0, entry.steps, max_length)
        spans = [(first, min(first + max_length, entry.steps) - 1) for first in firsts]
        parts.append(_cut(recording, spans, max_length))
    return np.concatenate(parts)


def _table_pieces(path: str | Path, shards: Shards, max_length: int) -> Pieces:
    table = spelt_as(read_table(path), shards.names)
    usable = {name for name, entry in shards.entries.items() if entry.action_space}
    _refuse_other_recordings(path, shards, {name: table[name] for name in usable & table.keys()})
    parts = []
    for recording, (name, entry) in enumerate(shards.entries.items()):
        if name not in usable or not table.get(name):
            continue
        if (last := max(segment.last for segment in table[name])) >= entry.steps:
            raise InputError(
                f"{path}: a segment of {name} ends at step {last}, but in {shards.root} that "
                f"recording has {entry.steps} steps. The table was made from other recordings: "
                "segment these shards."
            )
        parts.append(_cut(recording, [(s.first, s.last) for s in table[name]], max_length))
    if not parts:
        raise InputError(
            f"{path}: the table has no segments for the recordings in {shards.root}. Its names are "
            f"like {min(table, default=None)!r}, and theirs like {min(usable, default=None)!r}. "
            "Segment these shards."
        )
    if len(parts) < max(len(usable), len(table)):
        rank_zero_warn(
            f"{path}: using the {len(parts)} recordings that are in both the table and "
            f"{shards.root}. The table has {len(table)}, and the shards have {len(usable)}."
        )
    return np.concatenate(parts)


def _refuse_other_recordings(
    path: str | Path, shards: Shards, table: Mapping[str, Sequence[Segment]]
) -> None:
    identities = spelt_as(read_identities(path), shards.names)

    def check(name: str) -> None:
        known = identities.get(name)
        if known and (known.is_complete or known.frames != shards.entries[name].steps):
            check_made_from(path, name, known, identify(shards.read(name)), shards.root)
        elif any(segment.events for segment in table[name]):
            check_events(path, name, table[name], shards.read(name), shards.root)

    with ThreadPoolExecutor(REQUESTS) as pool:
        list(pool.map(check, sorted(table)))


def _cut(recording: int, spans: Sequence[tuple[int, int]], max_length: int) -> Pieces:
    rows = []
    for first, last in spans:
        steps = last - first + 1
        count = -(-steps // max_length)
        for part in range(count):
            start, stop = first + part * steps // count, first + (part + 1) * steps // count
            rows.append((recording, start, stop - start, first, last))
    return np.array(rows, _PIECE)
