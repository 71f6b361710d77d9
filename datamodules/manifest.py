"""`manifest.json`: a line for each recording, with what is needed to plan an epoch and find it."""

import json
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from craftzoo.datamodules.store import Store, is_url
from craftzoo.errors import InputError
from craftzoo.files import write_text
from craftzoo.recordings.resize import Size

FORMAT = 1
MANIFEST_NAME = "manifest.json"
SHARD_FOLDER = "shards"
_KIND = "craftzoo-shards"
_SHARD = re.compile(r"([\w-]+/)*[\w-]+\.tar", re.ASCII)  # no `..`, no root, no protocol


@dataclass(frozen=True, slots=True)
class Entry:
    """One recording in the manifest.

    Attributes:
        name: The source recording's name.
        steps: Its length.
        action_space: The name of its action space, or None if it has no actions.
        encoding: A key of `ENCODINGS`.
        size: The height and width of its frames as stored.
        original_size: The same, before packing.
        shard: Its tar file, relative to the manifest.
        bytes: That file's size.
        index: The offset and length of its index in that file.
        digest: Of the index, which in turn has a checksum for each block of frames.
    """

    name: str
    steps: int
    action_space: str | None
    encoding: str
    size: Size
    original_size: Size
    shard: str
    bytes: int
    index: tuple[int, int]
    digest: str

    def to_json(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self.__dataclass_fields__}

    @classmethod
    def from_json(cls, row: Mapping[str, Any]) -> "Entry":
        values = {name: row[name] for name in cls.__dataclass_fields__}
        for name in ("size", "original_size", "index"):
            first, second = values[name]
            values[name] = first, second
        entry = cls(**values)
        counts = (entry.steps, entry.bytes, *entry.size, *entry.original_size, *entry.index)
        texts = (entry.name, entry.encoding, entry.digest, entry.action_space or "")
        if set(map(type, counts)) != {int} or min(counts) < 1 or set(map(type, texts)) != {str}:
            raise ValueError(f"the entry for {entry.name!r} has an impossible value")
        if not _SHARD.fullmatch(entry.shard):
            raise ValueError(f"{entry.shard!r} is not a .tar file inside this folder")
        return entry


def holds_shards(root: str | Path) -> bool:
    """Whether `root` is meant as shards, even if they are incomplete. Any URL is."""
    if is_url(root):
        return True
    folder = Path(root).expanduser()
    manifest = folder / MANIFEST_NAME
    ours = manifest.is_file() and _KIND.encode() in manifest.read_bytes()
    return ours or any((folder / SHARD_FOLDER).glob("*.tar"))


def write_manifest(folder: Path, entries: Iterable[Entry]) -> None:
    ordered = sorted(entries, key=lambda entry: entry.name)
    rows = ",\n".join(json.dumps(entry.to_json()) for entry in ordered)
    text = f'{{"kind": "{_KIND}", "format": {FORMAT}, "recordings": [\n{rows}\n]}}\n'
    write_text(folder / MANIFEST_NAME, text)


def read_manifest(store: Store) -> dict[str, Entry]:
    """The entries by name, in name order."""
    location = store.location(MANIFEST_NAME)
    try:
        manifest = json.loads(store.read(MANIFEST_NAME))
        if manifest["kind"] != _KIND:
            raise ValueError(f"its kind is {manifest['kind']!r}")
        if manifest["format"] > FORMAT:
            raise InputError(
                f"{location}: the shards have format {manifest['format']}, and this craftzoo "
                f"reads up to {FORMAT}. Upgrade craftzoo."
            )
        entries = sorted(map(Entry.from_json, manifest["recordings"]), key=lambda e: e.name)
        by_name = {entry.name: entry for entry in entries}
        if len(by_name) < len(entries):
            raise ValueError("it lists a recording twice")
    except InputError:
        raise
    except FileNotFoundError:
        raise InputError(
            f"{store.root}: no {MANIFEST_NAME} here, so these are not finished shards. Give the "
            "--out folder of `craftzoo pack` or `craftzoo record`, and if that command was "
            "stopped, run it again."
        ) from None
    except (ValueError, TypeError, KeyError, RecursionError) as error:
        cause = f"it has no {error}" if isinstance(error, KeyError) else error
        raise InputError(
            f"{location}: not a manifest of shards ({cause}). Copy it again, or move it away and "
            "pack again."
        ) from error
    return by_name
