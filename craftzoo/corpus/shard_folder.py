"""A local folder of shards, with the receipts that say how each shard was made."""

import hashlib
import json
import tarfile
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from craftzoo.actions.custom import CustomSpace
from craftzoo.datamodules.manifest import MANIFEST_NAME, Entry, read_manifest
from craftzoo.datamodules.shards import read_shard
from craftzoo.datamodules.steps import steps_to_json
from craftzoo.datamodules.store import Store
from craftzoo.datamodules.writer import shard_name
from craftzoo.errors import InputError
from craftzoo.io.documents import MALFORMED, read_json
from craftzoo.io.files import write_json
from craftzoo.io.ownership import move_aside

RECEIPTS_FOLDER = ".packed"


@dataclass(frozen=True)
class Receipt:
    """The record of a finished shard. It holds the local paths, so that shards need none.

    Attributes:
        key: A digest of the recording's stamp and of the settings that it was packed with.
        location: Where the recording was read from.
        entry: Its line in the manifest.
        warnings: What its reader found odd.
        note: What the `note` of `write_shards` said of it.
        file: A checksum of the file that it was packed from.
        duplicate_of: If it has no shard because it repeats another recording, that one's digest.
        checksum: A checksum of the shard. Older receipts have none.
    """

    key: str
    location: str
    entry: Entry
    warnings: Sequence[str]
    note: Any
    file: str | None = None
    duplicate_of: str | None = None
    checksum: str | None = None


@dataclass(frozen=True)
class ShardFolder:
    """Reads and writes the receipts in the folder `path`, and removes shards that are outdated."""

    path: Path

    def receipt(self, name: str) -> Receipt | None:
        """The receipt of the recording `name`, unless it is missing or damaged."""
        return _read_receipt(self.receipt_path(name))

    def receipts(self) -> list[Receipt]:
        """Every receipt that can be read."""
        return [*filter(None, map(_read_receipt, (self.path / RECEIPTS_FOLDER).glob("*.json")))]

    def receipt_path(self, name: str) -> Path:
        """Where the receipt of the recording `name` is stored."""
        return self.path / RECEIPTS_FOLDER / f"{Path(shard_name(name)).stem}.json"

    def write_receipt(self, receipt: Receipt) -> None:
        """Store `receipt`, in place of any earlier one for its recording."""
        games, states = list[Any](), list[Any]()
        row = vars(receipt) | {"entry": receipt.entry.to_json(games, states)}
        path = self.receipt_path(receipt.entry.name)
        tables = {name: one for name, one in (("games", games), ("states", states)) if one}
        write_json(path, row | tables, cache=True)

    def listed(self) -> dict[str, Entry]:
        """The recordings in the manifest whose shards still exist."""
        entries = read_manifest(Store(self.path)) if (self.path / MANIFEST_NAME).exists() else {}
        return {name: e for name, e in entries.items() if (self.path / e.shard).exists()}

    def entries(self) -> dict[str, Entry]:
        """The `listed` recordings, and those that a killed run packed but did not list."""
        packed = (receipt.entry for receipt in self.receipts() if not receipt.duplicate_of)
        return self.listed() | {e.name: e for e in packed if (self.path / e.shard).exists()}

    def is_whole(self, entry: Entry) -> bool:
        """Whether the shard of `entry` exists and has the right size."""
        shard = self.path / entry.shard
        return shard.exists() and shard.stat().st_size == entry.bytes

    def remove(self, receipt: Receipt) -> None:
        """Delete a shard and its receipt. A shard that was edited is moved aside instead."""
        self._remove_shard(receipt)
        self.receipt_path(receipt.entry.name).unlink(missing_ok=True)

    def remove_duplicate(self, receipt: Receipt, original: Entry) -> None:
        """Remove a shard but keep its receipt, so that later runs skip the recording."""
        self.write_receipt(replace(receipt, duplicate_of=original.digest))
        self._remove_shard(receipt)

    def _remove_shard(self, receipt: Receipt) -> None:
        shard = self.path / receipt.entry.shard
        if self._is_unchanged(receipt):
            shard.unlink()
        elif shard.exists():
            move_aside(shard)

    def _is_unchanged(self, receipt: Receipt) -> bool:
        if not self.is_whole(receipt.entry):
            return False
        if receipt.checksum:
            return checksum(self.path / receipt.entry.shard) == receipt.checksum
        try:
            return self._agrees_with_index(receipt.entry)
        except (InputError, tarfile.TarError, *MALFORMED):
            return False

    def _agrees_with_index(self, entry: Entry) -> bool:
        """Compare a shard's frames and steps with its index, whose digest is in `entry`."""
        episode, covered = read_shard(Store(self.path), entry), 0
        for _ in episode.frames.read():  # Reading checks each block's CRC.
            pass
        with tarfile.open(self.path / entry.shard) as tar:
            for member in tar:
                if member.name.endswith(".json") and (file := tar.extractfile(member)):
                    row = json.load(file)
                    steps = range(covered, covered := covered + row["steps"])
                    expected = steps_to_json(episode, steps) | {"size": entry.size}
                    if row != json.loads(json.dumps(expected)):
                        return False
        return covered == entry.steps


def checksum(path: Path) -> str:
    """The SHA-256 of a file."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _read_receipt(path: Path) -> Receipt | None:
    try:
        row = read_json(path)
        games = list(map(CustomSpace.parse, row.pop("games", ())))
        states = list(map(tuple, row.pop("states", ())))
        return Receipt(**row | {"entry": Entry.from_json(row["entry"], games, states)})
    except (FileNotFoundError, *MALFORMED):
        return None
