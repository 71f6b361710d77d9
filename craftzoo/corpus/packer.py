"""The corpus step that writes one recording's shard."""

import filecmp
import json
import os
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal

from craftzoo.corpus.loop import Advance, Step
from craftzoo.corpus.shard_folder import Receipt, ShardFolder, checksum
from craftzoo.datamodules.encodings import ENCODINGS
from craftzoo.datamodules.manifest import Entry
from craftzoo.datamodules.writer import shard_name, write_shard
from craftzoo.errors import InputError
from craftzoo.io.files import digest, replacing
from craftzoo.io.ownership import move_aside
from craftzoo.io.urls import without_secrets
from craftzoo.recordings.episode import Episode, Source
from craftzoo.recordings.identity import default_size
from craftzoo.recordings.resize import Size

_VERSION = 1  # Raise it when the same recording would give another shard.

SizeChoice = Size | Literal["native"] | None


@dataclass
class Packer(Step[Receipt]):
    """Writes a shard and a receipt for each recording. The settings are those of `write_shards`."""

    folder: ShardFolder
    encoding: str
    size: SizeChoice
    note: Callable[[Episode], Any] | None
    workers: int = 1
    phase: str = "Packing"

    def __post_init__(self) -> None:
        if self.encoding not in ENCODINGS:
            choices = ", ".join(ENCODINGS)
            raise InputError(f"Unknown encoding {self.encoding!r}. Choose one of: {choices}.")
        if self.size not in (None, "native") and not (
            isinstance(self.size, tuple | list) and len(self.size) == 2 and min(self.size) >= 1
        ):
            raise InputError(f"{self.size!r} is not a size. Give (height, width) or 'native'.")

    def key(self, source: Source) -> str:
        return digest(_VERSION, source.stamp, self.encoding, self.size, self.note is not None)

    def load(self, source: Source, key: str) -> Receipt | None:
        receipt = self.folder.receipt(source.name)
        if receipt is None or receipt.key != key:
            return None
        return receipt if receipt.duplicate_of or self.folder.is_whole(receipt.entry) else None

    def run(self, source: Source, advance: Advance) -> Receipt:
        path, location = (
            self.folder.path / shard_name(source.name),
            without_secrets(source.location),
        )
        episode = source.open()
        note = json.loads(json.dumps(self.note(episode))) if self.note else None
        named = replace(episode, name=source.name, warnings=_portable(episode, source))
        with replacing(path, cache=True) as temporary:
            entry = write_shard(temporary, named, self.encoding, self._size(episode.frames.size))
            written = checksum(temporary)
            if path.exists() and not filecmp.cmp(temporary, path, shallow=False):
                self._make_room(path, location, entry)
            # After a kill, the old receipt must not be taken for that of the new shard.
            self.folder.receipt_path(source.name).unlink(missing_ok=True)
        key, file = self.key(source), _file_checksum(source)
        receipt = Receipt(key, location, entry, episode.warnings, note, file, checksum=written)
        self.folder.write_receipt(receipt)
        return receipt

    def _size(self, native: Size) -> Size:
        if self.size is None:
            return default_size(native)
        return native if self.size == "native" else (int(self.size[0]), int(self.size[1]))

    def _make_room(self, path: Path, location: str, entry: Entry) -> None:
        """A recording that was changed or moved may replace its shard. A different one may not."""
        if (old := self.folder.receipt(entry.name)) is None:
            move_aside(path)
        elif without_secrets(old.location) == location or old.entry.digest == entry.digest:
            self.folder.remove(old)
        else:
            raise InputError(
                f"{location}: the shards hold a different {entry.name}, packed from "
                f"{old.location}. Rename this one, or delete {path} to replace that one."
            )


def _file_checksum(source: Source) -> str | None:
    """None unless the recording is a whole file on this machine."""
    with suppress(OSError):
        if Path(source.location).name == Path(source.name).name:
            return checksum(Path(source.location))
    return None


def _portable(episode: Episode, source: Source) -> tuple[str, ...]:
    """Its warnings without this machine's folders. A log may be in a folder beside the video's."""
    warnings = episode.warnings
    for folder in Path(source.location).parents[:2]:
        if folder.name:
            warnings = tuple(warning.replace(f"{folder}{os.sep}", "") for warning in warnings)
    return warnings
