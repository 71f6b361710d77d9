"""Reading shards back as episodes, a few blocks of frames at a time."""

import json
import zlib
from collections import Counter
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import zstandard

from craftzoo import limits
from craftzoo.actions import ActionSpace, find_space, names_apart
from craftzoo.datamodules.encodings import DECODING_ERRORS, ENCODINGS
from craftzoo.datamodules.manifest import Entry, read_manifest
from craftzoo.datamodules.splits import split_names
from craftzoo.datamodules.steps import episode_from_json
from craftzoo.datamodules.store import Store
from craftzoo.errors import InputError
from craftzoo.io.documents import MALFORMED
from craftzoo.io.files import digest
from craftzoo.recordings.episode import Episode, Source
from craftzoo.recordings.frames import Frames, NoFrames
from craftzoo.recordings.resize import Image, Size

if TYPE_CHECKING:
    from craftzoo.datamodules.stream import ShardStream

_MOST_BLOCKS = 16  # in one request
_BLOCKS_COMPARED = 64
HOW_TO_GET_ACTIONS = (
    "Put each video's log beside it, or its table and a game.yaml, or infer its actions with "
    "`craftzoo label`. Then pack again."
)
REQUESTS = 8
"""How many shards are read at once when all of them are checked."""


class Shards:
    """The recordings that `craftzoo pack` or `craftzoo record` wrote. Only the manifest is read.

    Args:
        root: Their folder, or its URL in any form that fsspec knows.

    Attributes:
        names: The recordings' names, sorted.
    """

    def __init__(self, root: str | Path) -> None:
        self._store = Store(root)
        self.root = self._store.root
        self.entries = read_manifest(self._store)
        self.names = list(self.entries)

    @property
    def action_space(self) -> ActionSpace:
        """The action space of the recordings. Raises `InputError` unless there is exactly one."""
        entries = [entry for entry in self.entries.values() if entry.action_space]
        spaces = {entry.game or find_space(str(entry.action_space)): entry for entry in entries}
        if len(spaces) == 1:
            return next(iter(spaces))
        if not spaces:
            raise InputError(
                f"{self.root}: the shards hold no recording with actions, and training needs them. "
                f"{HOW_TO_GET_ACTIONS}"
            )
        one, other, *_ = sorted(spaces, key=lambda space: space.name)
        found = "actions of {} and {}".format(*names_apart(one, other))
        raise InputError(
            f"{self.root}: the shards hold {found}, as in {spaces[one].name} and "
            f"{spaces[other].name}. Pack the recordings of each game into a folder of its own."
        )

    @property
    def has_frames(self) -> bool:
        """Whether any recording with actions has a video."""
        return any(entry.has_frames for entry in self.entries.values() if entry.action_space)

    @property
    def state_names(self) -> tuple[str, ...]:
        """The state's columns. Raises `InputError` if they differ among recordings with actions."""
        kinds = {frozenset(e.state): e for e in reversed(self.entries.values()) if e.action_space}
        if len(kinds) > 1:
            other, one, *_ = sorted(kinds.values(), key=lambda entry: -len(entry.state))
            raise InputError(
                f"{self.root}: {other.name} has the state {min({*other.state} - {*one.state})!r}, "
                f"and {one.name} does not. Pack them apart, or list the columns that all have in "
                "`model.encoder.state.columns`."
            )
        return next(iter(kinds.values())).state if kinds else ()

    def read(self, name: str) -> Episode:
        """Open a recording. Its frames are fetched and decoded only when they are asked for."""
        return read_shard(self._store, self._entry(name))

    def stream(
        self,
        names: Sequence[str] | None = None,
        *,
        window: int = 128,
        size: Size | None = None,
        shuffle: bool = False,
    ) -> "ShardStream":
        """A `WebDataset` of decoded windows, to extend with `.shuffle`, `.map` or `.batched`.

        Each rank, and each worker of a `DataLoader`, reads its own share of the recordings.

        Args:
            names: The recordings to read, such as `shards.split("train")`. By default, all.
            window: The steps in a sample, `T`. A recording's last sample is padded with zeros.
            size: The height and width of the frames. By default, the largest that is stored.
            shuffle: Read the recordings in a new order on each pass, drawn with Python's `random`.

        Returns:
            Samples that are dicts: `frames` `(T, H, W, 3)` uint8, `state` `(T, N)` and
            `actions.HEAD` `(T,)` for each head, as far as the recording has them; `mask` `(T,)`,
            false for padding; and the recording's `name` and the `first` step of the window.
        """
        from craftzoo.datamodules.stream import ShardStream  # It imports PyTorch.

        names = self.names if names is None else [names] if isinstance(names, str) else names
        sizes = [self._entry(name).size for name in names]
        if not sizes:
            raise InputError(f"{self.root}: there is no recording to stream. Give other `names`.")
        if window < 1:
            raise InputError(f"`window` is {window}. Make it 1 or more.")
        return ShardStream(self, names, window, size or max(sizes), shuffle)

    def sources(self) -> list[Source]:
        """The recordings as inputs of a job, such as `segment`. None is opened yet."""
        return [_Shard(self._store, entry).source() for entry in self.entries.values()]

    def split(
        self, split: str, val_fraction: float = 0.05, test_fraction: float = 0.0
    ) -> list[str]:
        """The names in `train`, `val` or `test`, as the datamodules divide them."""
        usable = (name for name, entry in self.entries.items() if entry.action_space)
        splits = split_names(usable, val_fraction, test_fraction, self.same_video)
        if split not in splits:
            raise InputError(f"Unknown split {split!r}. Choose one of: {', '.join(splits)}.")
        return splits[split]

    @cached_property
    def same_video(self) -> dict[str, str]:
        """For each recording that repeats the frames of an earlier name, the first such name."""
        return _same_video(self._store, list(self.entries.values()))

    def check(self) -> None:
        """Raise `InputError` for a shard that is missing or cut short. It compares only sizes."""
        entries = list(self.entries.values())
        for start in range(0, len(entries), 256):
            group = entries[start : start + 256]
            sizes = self._store.sizes([entry.shard for entry in group])
            for entry, size in zip(group, sizes, strict=True):
                if size != entry.bytes:
                    self.read(entry.name)

    def _entry(self, name: str) -> Entry:
        if name not in self.entries:
            raise InputError(f"{self.root}: no recording named {name!r}. See `Shards.names`.")
        return self.entries[name]


def read_shard(store: Store, entry: Entry) -> Episode:
    """One recording, whether or not a manifest lists it yet."""
    return _Shard(store, entry).open()


def block_checksums(episode: Episode) -> list[tuple[int, int]]:
    """The length and CRC-32 of each block of a packed recording's frames.

    A recording without frames has a single block: its state, or else its actions.
    """
    if not episode.has_frames:
        arrays = episode.actions.values() if episode.state is None else [episode.state]
        content = b"".join(array.tobytes() for array in arrays)
        return [(len(content), zlib.crc32(content))]
    assert isinstance(episode.frames, ShardFrames)
    return episode.frames.checksums


def _same_video(store: Store, entries: Sequence[Entry]) -> dict[str, str]:
    """For each of `entries` that shows the video of an earlier one, the name of the first.

    Two logs of one video can draw the cursor in different places, so most blocks of frames must be
    equal, not all. Only the indexes of recordings of equal length are read, and no frames.
    """

    def checksums(entry: Entry) -> list[tuple[int, int]]:
        return block_checksums(read_shard(store, entry))[:_BLOCKS_COMPARED]

    lengths = Counter(entry.steps for entry in entries)
    entries = [entry for entry in entries if lengths[entry.steps] > 1]
    holders: dict[object, str] = {}  # the first recording with each block
    firsts: dict[str, str] = {}
    with ThreadPoolExecutor(REQUESTS) as pool:
        for entry, blocks in zip(entries, pool.map(checksums, entries), strict=True):
            keys = [(entry.steps, place, *block) for place, block in enumerate(blocks)]
            shared = Counter(holders.setdefault(key, entry.name) for key in keys)
            first, count = shared.most_common(1)[0]
            if first != entry.name and count > len(keys) / 2:
                firsts[entry.name] = firsts.get(first, first)
            else:  # An exact copy is found even if its blocks were first seen in several others.
                first = holders.setdefault(tuple(keys), entry.name)
                firsts |= {entry.name: first} if first != entry.name else {}
    return firsts


class _Shard:
    """A tar file, and what the manifest says of it."""

    def __init__(self, store: Store, entry: Entry) -> None:
        self.store, self.entry = store, entry
        self.location = store.location(entry.shard)

    def source(self) -> Source:
        entry = self.entry
        return Source(entry.name, self.location, entry.digest, entry.steps, self.open)

    def damaged(self, cause: str) -> InputError:
        return InputError(
            f"{self.location}: the shard of {self.entry.name} is {cause}. Copy it again, or delete "
            "it and pack again."
        )

    def fetch(self, start: int, end: int) -> bytes:
        try:
            data = self.store.read(self.entry.shard, start, end)
        except FileNotFoundError:
            raise self.damaged("missing") from None
        if len(data) != end - start:
            raise self.damaged(f"truncated: it should have {self.entry.bytes} bytes")
        return data

    def open(self) -> Episode:
        entry = self.entry
        if entry.encoding not in ENCODINGS:
            raise InputError(
                f"{self.location}: this craftzoo does not know the encoding {entry.encoding!r}. "
                "Upgrade craftzoo."
            )
        offset, length = entry.index
        index = self.fetch(offset, entry.bytes)[:length]  # Reading to the end proves it whole.
        if digest(index) != entry.digest:
            raise self.damaged("damaged, or not the one that the manifest lists")
        try:
            size = zstandard.frame_content_size(index)
            limits.check_limit("the size of its index", size, limits.JSON_BYTES)
            row = json.loads(zstandard.decompress(index))
            space = row["action_space"] or {}
            listed = (entry.name, entry.steps, list(entry.size), entry.encoding, entry.action_space)
            found = (row["name"], row["steps"], row["size"], row["encoding"], space.get("name"))
            if found != listed or space.get("game") != (entry.game and entry.game.definition):
                raise ValueError("the manifest describes it wrongly")
            if tuple(row.get("state_names", ())) != entry.state:
                raise ValueError("the manifest describes its state wrongly")
            if not entry.has_frames:
                return episode_from_json(row, NoFrames(entry.steps, entry.name))
            return episode_from_json(row, ShardFrames(self, row["block"], row["blocks"]))
        except InputError as error:
            raise InputError(f"{self.location}: {error}") from error
        except (*MALFORMED, zstandard.ZstdError) as error:
            raise self.damaged(f"damaged ({error})") from error


class ShardFrames(Frames):
    """The frames in a shard.

    Attributes:
        original_size: Their size before packing. If that is not `size`, reading at a third size
            resizes them twice, and so gives other pixels than the recording itself does.
    """

    def __init__(self, shard: _Shard, block: int, blocks: Sequence[Sequence[int]]) -> None:
        entry = shard.entry
        self._shard, self._block = shard, ENCODINGS[entry.encoding].block
        self._blocks = np.array(blocks, np.int64)  # offset, length and CRC-32
        if (block, self._blocks.shape) != (self._block, (-(-entry.steps // self._block), 3)):
            raise ValueError("its blocks are not those of its steps")
        edges = self._blocks[:, :2].cumsum(axis=1).ravel()
        if np.any(np.diff(edges, prepend=0, append=entry.index[0]) < 0) or edges.min() < 0:
            raise ValueError("its blocks do not follow one another in the file")
        self.original_size = entry.original_size

    def __len__(self) -> int:
        return self._shard.entry.steps

    @property
    def size(self) -> Size:
        return self._shard.entry.size

    @property
    def fingerprint(self) -> str:
        return self._shard.entry.digest

    @property
    def checksums(self) -> list[tuple[int, int]]:
        return [(length, checksum) for _, length, checksum in self._blocks.tolist()]

    def _decode(self, steps: Sequence[int]) -> Iterator[Image]:
        decode = ENCODINGS[self._shard.entry.encoding].decode
        places = {
            number: [step % self._block for step in group]
            for number, group in groupby(steps, lambda step: step // self._block)
        }
        for run in _runs(list(places)):
            for number, block in zip(run, self._fetch(run), strict=True):
                try:
                    yield from decode(block, self.size, places[number])
                except DECODING_ERRORS as error:
                    raise self._shard.damaged(f"damaged ({error})") from error

    def _fetch(self, numbers: list[int]) -> Iterator[bytes]:
        """Fetch consecutive blocks with one request, and verify their checksums."""
        rows = self._blocks[numbers[0] : numbers[-1] + 1].tolist()
        start = rows[0][0]
        data = self._shard.fetch(start, rows[-1][0] + rows[-1][1])
        for number, (offset, length, checksum) in zip(numbers, rows, strict=True):
            block = data[offset - start : offset - start + length]
            if zlib.crc32(block) != checksum:
                raise self._shard.damaged(f"damaged near step {number * self._block}")
            yield block


def _runs(numbers: list[int]) -> Iterator[list[int]]:
    """Cut increasing numbers into runs of consecutive ones."""
    for _, pairs in groupby(enumerate(numbers), lambda pair: pair[1] - pair[0]):
        run = [number for _, number in pairs]
        yield from (run[start : start + _MOST_BLOCKS] for start in range(0, len(run), _MOST_BLOCKS))
