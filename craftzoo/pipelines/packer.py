"""Writing one recording's shard, and the receipt by which a later run passes over it."""

import json
import os
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal

from craftzoo.actions.custom import CustomSpace
from craftzoo.datamodules.manifest import (
    MANIFEST_NAME,
    SHARD_FOLDER,
    Entry,
    read_manifest,
)
from craftzoo.datamodules.shards import read_shard
from craftzoo.datamodules.steps import steps_to_json
from craftzoo.datamodules.store import Store
from craftzoo.datamodules.writer import shard_name, write_shard
from craftzoo.documents import MALFORMED, read_json
from craftzoo.errors import InputError
from craftzoo.files import digest, remove_partial_files, replacing, write_json
from craftzoo.pipelines.inputs import Failure
from craftzoo.recordings.episode import Episode, Source
from craftzoo.recordings.resize import Size
from craftzoo.recordings.video import is_turned

_VPT_SIZE = (128, 128)
_RECEIPTS = ".packed"
_VERSION = 1  # Raise it when the same recording would give another shard.

SizeChoice = Size | Literal["native"] | None


@dataclass(frozen=True)
class Receipt:
    """Proof that a shard is finished. Paths and times go here, so that shards have none."""

    key: str
    location: str
    entry: Entry
    warnings: Sequence[str]
    note: Any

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
        write_json(path, row | {"games": games} if games else row)


@dataclass(frozen=True)
class Packer:
    """An output folder and the settings for it. Workers get a copy."""

    folder: Path
    encoding: str
    size: SizeChoice
    note: Callable[[Episode], Any] | None
    keep_others: bool

    def _receipt_path(self, name: str) -> Path:
        return self.folder / _RECEIPTS / f"{Path(shard_name(name)).stem}.json"

    def _key(self, stamp: str) -> str:
        return digest(_VERSION, stamp, self.encoding, self.size, self.note is not None)

    def earlier_entries(self) -> dict[str, Entry]:
        """The recordings of earlier runs, finished or killed, but for deleted shards."""
        remove_partial_files(self.folder / SHARD_FOLDER)
        remove_partial_files(self.folder / _RECEIPTS)
        listed = (self.folder / MANIFEST_NAME).exists()
        entries = read_manifest(Store(self.folder)) if listed else {}
        receipts = map(Receipt.read, (self.folder / _RECEIPTS).glob("*.json"))
        entries |= {receipt.entry.name: receipt.entry for receipt in receipts if receipt}
        return {name: e for name, e in entries.items() if (self.folder / e.shard).exists()}

    def finished(self, source: Source) -> Receipt | None:
        receipt = Receipt.read(self._receipt_path(source.name))
        if receipt is None or receipt.key != self._key(source.stamp):
            return None
        shard = self.folder / receipt.entry.shard
        return receipt if shard.exists() and shard.stat().st_size == receipt.entry.bytes else None

    def renamed(self, others: Sequence[Entry], done: Sequence[Receipt]) -> dict[str, str]:
        """The new names of `others` whose files are among `done` too, and would be there twice."""
        names = {receipt.location: receipt.entry.name for receipt in done}
        olds = filter(None, (Receipt.read(self._receipt_path(entry.name)) for entry in others))
        return {old.entry.name: names[old.location] for old in olds if old.location in names}

    def remove(self, entry: Entry) -> None:
        (self.folder / entry.shard).unlink(missing_ok=True)
        self._receipt_path(entry.name).unlink(missing_ok=True)

    def write(self, source: Source) -> Receipt | Failure:
        path, receipt_path = self.folder / shard_name(source.name), self._receipt_path(source.name)
        try:
            episode = source.open()
            note = json.loads(json.dumps(self.note(episode))) if self.note else None
            named = replace(episode, name=source.name, warnings=_portable(episode, source))
            if (entry := self._still_true(source, named)) is None:
                size = self._size(episode.frames.size)
                with replacing(path) as temporary:
                    entry = write_shard(temporary, named, self.encoding, size)
                    self._protect_namesake(source, entry)
                    receipt_path.unlink(missing_ok=True)  # It must never vouch for the new shard.
        except InputError as error:
            return Failure(source.name, str(error))
        receipt = Receipt(self._key(source.stamp), source.location, entry, episode.warnings, note)
        receipt.write(receipt_path)
        return receipt

    def _still_true(self, source: Source, episode: Episode) -> Entry | None:
        """The shard that earlier readers gave, if these give the same. Its frames are not read."""
        old = Receipt.read(self._receipt_path(source.name))
        if not (old and source.former_stamp and old.key == self._key(source.former_stamp)):
            return None
        with suppress(InputError):
            packed = read_shard(Store(self.folder), old.entry)
            before, now = (
                (steps_to_json(one, range(len(one))), one.warnings) for one in (packed, episode)
            )
            if before == now and not is_turned(source.location):
                return old.entry
        return None

    def _size(self, native: Size) -> Size:
        if self.size is None:
            return _VPT_SIZE if max(native) > max(_VPT_SIZE) else native
        return native if self.size == "native" else (int(self.size[0]), int(self.size[1]))

    def _protect_namesake(self, source: Source, entry: Entry) -> None:
        """A recording may replace itself, changed or moved, but not another one of its name."""
        old = Receipt.read(self._receipt_path(source.name))
        if not (self.keep_others and old and (self.folder / old.entry.shard).exists()):
            return
        if old.location != source.location and old.entry.digest != entry.digest:
            raise InputError(
                f"{source.location}: the shards hold a different {source.name}, packed from "
                f"{old.location}. Rename this one, or delete {self.folder / old.entry.shard} to "
                "replace that one."
            )


def _portable(episode: Episode, source: Source) -> tuple[str, ...]:
    """Its warnings without this machine's folders. A log may be in a folder beside the video's."""
    warnings = episode.warnings
    for folder in Path(source.location).parents[:2]:
        if folder.name:
            warnings = tuple(warning.replace(f"{folder}{os.sep}", "") for warning in warnings)
    return warnings
