"""Writing one recording's shard, and the receipt by which a later run passes over it."""

import filecmp
import hashlib
import json
import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal

from craftzoo.actions.custom import CustomSpace
from craftzoo.corpus.inputs import Failure
from craftzoo.datamodules.manifest import (
    MANIFEST_NAME,
    SHARD_FOLDER,
    Entry,
    read_manifest,
)
from craftzoo.datamodules.store import Store
from craftzoo.datamodules.writer import shard_name, write_shard
from craftzoo.errors import InputError
from craftzoo.io.documents import MALFORMED, read_json
from craftzoo.io.files import digest, remove_partial_files, replacing, write_json
from craftzoo.io.ownership import move_aside
from craftzoo.io.urls import without_secrets
from craftzoo.recordings.episode import Episode, Source
from craftzoo.recordings.identity import default_size
from craftzoo.recordings.resize import Size

_RECEIPTS = ".packed"
_VERSION = 1  # Raise it when the same recording would give another shard.

SizeChoice = Size | Literal["native"] | None


@dataclass(frozen=True)
class Receipt:
    """Proof that a shard is finished. Paths and times go here, so that shards have none.

    Attributes:
        file: A checksum of the file that it was packed from.
        duplicate_of: If it has no shard because it repeats another recording, that one's digest.
    """

    key: str
    location: str
    entry: Entry
    warnings: Sequence[str]
    note: Any
    file: str | None = None
    duplicate_of: str | None = None

    @classmethod
    def read(cls, path: Path) -> "Receipt | None":
        try:
            row = read_json(path)
            games = list(map(CustomSpace.parse, row.pop("games", ())))
            return cls(**row | {"entry": Entry.from_json(row["entry"], games)})
        except (FileNotFoundError, *MALFORMED):
            return None

    def write(self, path: Path) -> None:
        games: list[Any] = []
        row = vars(self) | {"entry": self.entry.to_json(games)}
        write_json(path, row | ({"games": games} if games else {}), cache=True)


@dataclass(frozen=True)
class Packer:
    """An output folder and the settings for it. Workers get a copy."""

    folder: Path
    encoding: str
    size: SizeChoice
    note: Callable[[Episode], Any] | None

    def _receipt_path(self, name: str) -> Path:
        return self.folder / _RECEIPTS / f"{Path(shard_name(name)).stem}.json"

    def _key(self, stamp: str) -> str:
        return digest(_VERSION, stamp, self.encoding, self.size, self.note is not None)

    def listed_entries(self) -> dict[str, Entry]:
        """The recordings in the manifest, but for deleted shards."""
        listed = (self.folder / MANIFEST_NAME).exists()
        entries = read_manifest(Store(self.folder)) if listed else {}
        return {name: e for name, e in entries.items() if (self.folder / e.shard).exists()}

    def earlier_entries(self) -> dict[str, Entry]:
        """The recordings of earlier runs, finished or killed, but for deleted shards."""
        remove_partial_files(self.folder / SHARD_FOLDER)
        remove_partial_files(self.folder / _RECEIPTS)
        packed = (r.entry for r in self.receipts() if not r.duplicate_of)
        return self.listed_entries() | {
            e.name: e for e in packed if (self.folder / e.shard).exists()
        }

    def receipts(self) -> list[Receipt]:
        return [*filter(None, map(Receipt.read, (self.folder / _RECEIPTS).glob("*.json")))]

    def finished(self, source: Source) -> Receipt | None:
        """The receipt of `source`, if it has not changed and is packed or is a duplicate."""
        receipt = Receipt.read(self._receipt_path(source.name))
        if receipt is None or receipt.key != self._key(source.stamp):
            return None
        return receipt if receipt.duplicate_of or self.is_whole(receipt.entry) else None

    def is_whole(self, entry: Entry) -> bool:
        shard = self.folder / entry.shard
        return shard.exists() and shard.stat().st_size == entry.bytes

    def renamed(self, others: Sequence[Entry], done: Sequence[Receipt]) -> dict[str, str]:
        """The new names of `others` whose files are among `done` too, and would be there twice."""
        names = {receipt.location: receipt.entry.name for receipt in done}
        olds = filter(None, (Receipt.read(self._receipt_path(entry.name)) for entry in others))
        return {old.entry.name: names[old.location] for old in olds if old.location in names}

    def remove(self, entry: Entry) -> None:
        self._remove_shard(entry)
        self._receipt_path(entry.name).unlink(missing_ok=True)

    def remove_duplicate(self, receipt: Receipt, original: Entry) -> None:
        """Its receipt stays, so that later runs pass over it for as long as `original` is there."""
        replace(receipt, duplicate_of=original.digest).write(self._receipt_path(receipt.entry.name))
        self._remove_shard(receipt.entry)

    def _remove_shard(self, entry: Entry) -> None:
        """A shard's receipt is its entry. A file that does not fit that is the user's."""
        if self.is_whole(entry):
            (self.folder / entry.shard).unlink()
        elif (self.folder / entry.shard).exists():
            move_aside(self.folder / entry.shard)

    def write(self, source: Source) -> Receipt | Failure:
        path, receipt_path = self.folder / shard_name(source.name), self._receipt_path(source.name)
        location, old = without_secrets(source.location), Receipt.read(receipt_path)
        try:
            episode = source.open()
            note = json.loads(json.dumps(self.note(episode))) if self.note else None
            named = replace(episode, name=source.name, warnings=_portable(episode, source))
            with replacing(path, cache=True) as temporary:
                entry = write_shard(
                    temporary, named, self.encoding, self._size(episode.frames.size)
                )
                if path.exists() and not filecmp.cmp(temporary, path, shallow=False):
                    self._make_room(path, location, old, entry)
                receipt_path.unlink(missing_ok=True)  # It must never vouch for the new shard.
        except InputError as error:
            return Failure(source.name, without_secrets(str(error)))
        key, file = self._key(source.stamp), _checksum(source.location)
        receipt = Receipt(key, location, entry, episode.warnings, note, file)
        receipt.write(receipt_path)
        return receipt

    def _size(self, native: Size) -> Size:
        if self.size is None:
            return default_size(native)
        return native if self.size == "native" else (int(self.size[0]), int(self.size[1]))

    def _make_room(self, path: Path, location: str, old: Receipt | None, entry: Entry) -> None:
        """A recording may replace itself, changed or moved, but not another one of its name."""
        if old is None:
            move_aside(path)
        elif without_secrets(old.location) == location or old.entry.digest == entry.digest:
            self._remove_shard(old.entry)
        else:
            raise InputError(
                f"{location}: the shards hold a different {entry.name}, packed from "
                f"{old.location}. Rename this one, or delete {path} to replace that one."
            )


def _checksum(location: str) -> str | None:
    """None for a recording that is no file on this machine."""
    try:
        with Path(location).open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError:
        return None


def _portable(episode: Episode, source: Source) -> tuple[str, ...]:
    """Its warnings without this machine's folders. A log may be in a folder beside the video's."""
    warnings = episode.warnings
    for folder in Path(source.location).parents[:2]:
        if folder.name:
            warnings = tuple(warning.replace(f"{folder}{os.sep}", "") for warning in warnings)
    return warnings
