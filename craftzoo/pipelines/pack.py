"""Recordings to shards, in parallel and resumably (docs/shards.md)."""

import json
import os
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal

from craftzoo.actions import names_apart
from craftzoo.actions.custom import CustomSpace
from craftzoo.datamodules.encodings import ENCODINGS
from craftzoo.datamodules.manifest import (
    MANIFEST_NAME,
    SHARD_FOLDER,
    Entry,
    read_manifest,
    write_manifest,
)
from craftzoo.datamodules.store import Store, is_url
from craftzoo.datamodules.writer import shard_name, write_shard
from craftzoo.documents import MALFORMED, read_json
from craftzoo.errors import InputError
from craftzoo.files import digest, owning, remove_partial_files, replacing, write_json
from craftzoo.pipelines.inputs import FAILURES_NAME, Failure, Inputs, find_sources, write_failures
from craftzoo.pipelines.workers import core_count, run_jobs
from craftzoo.progress import Progress, silent
from craftzoo.recordings.episode import Episode, Source
from craftzoo.recordings.resize import Size

__all__ = ["Packed", "pack"]

_VPT_SIZE = (128, 128)
_RECEIPTS = ".packed"
_VERSION = 1  # Raise it when the same recording would give another shard.

SizeChoice = Size | Literal["native"] | None


@dataclass(frozen=True)
class Packed:
    """What became of the recordings that were given.

    Attributes:
        steps: The length of each one that is now in the shards, by name.
        bytes: The size of their shards.
        reused: How many of them an earlier run had packed.
        others: How many more recordings the folder holds from earlier runs.
        failures: Those that could not be packed.
        warnings: What their readers found odd.
        notes: What the `note` of `write_shards` said of each, by name.
    """

    steps: dict[str, int]
    bytes: int
    reused: int
    others: int
    failures: list[Failure]
    warnings: list[str]
    notes: dict[str, Any]


def pack(
    inputs: Inputs,
    out: str | Path,
    *,
    encoding: str = "exact",
    size: SizeChoice = None,
    cursor: str | Path | None = None,
    workers: int | None = None,
    progress: Progress = silent,
) -> Packed:
    """Add recordings to the shards in `out`, passing over those that are there already.

    Args:
        inputs: Recordings, folders of them, or other shards.
        out: A folder on this machine.
        encoding: `exact`, or the much smaller `compact`.
        size: The height and width to store, or `native`. By default frames larger than 128x128
            become 128x128, and smaller ones stay as they are.
        cursor: A PNG to draw as the mouse cursor in menus, in place of our own arrow.
        workers: Processes to use. By default, one for each core.
        progress: Told of each recording that is done.

    Raises:
        InputError: No recording could be packed.
    """
    given = [inputs] if isinstance(inputs, str | Path) else inputs
    folder, *others = (os.path.realpath(Path(path).expanduser()) for path in (out, *given))
    if folder in others:
        raise InputError(f"{out}: this is an input too. Give the shards a folder of their own.")
    sources = find_sources(inputs, cursor)
    return write_shards(
        sources, out, encoding=encoding, size=size, workers=workers, progress=progress
    )


def write_shards(
    sources: Sequence[Source],
    out: str | Path,
    *,
    encoding: str = "exact",
    size: SizeChoice = None,
    workers: int | None = None,
    note: Callable[[Episode], Any] | None = None,
    keep_others: bool = True,
    progress: Progress = silent,
    phase: str = "Packing",
) -> Packed:
    """`pack`, for any sources.

    Args:
        note: Makes a JSON value of each opened episode. It stays out of the shards, and comes
            back in `Packed.notes`, also when a later run passes over the source.
        keep_others: If false, recordings in `out` that are not among `sources` are deleted.
        phase: What `progress` calls the work.
    """
    _check(sources, out, encoding, size)
    packer = _Packer(Path(out).expanduser().absolute(), encoding, size, note, keep_others)
    with owning(packer.folder):
        entries = packer.earlier_entries()
        receipts = {s.name: receipt for s in sources if (receipt := packer.finished(s))}
        reused, failures = len(receipts), []
        pending = sorted((s for s in sources if s.name not in receipts), key=lambda s: -s.weight)
        workers = min(workers or core_count(), len(pending))
        progress(phase, reused, len(sources))
        with closing(run_jobs(packer.write, pending, workers, _crashed)) as results:
            for result in results:
                if isinstance(result, Failure):
                    failures.append(result)
                else:
                    receipts[result.entry.name] = result
                progress(phase, len(receipts) + len(failures), len(sources))
        remove_partial_files(packer.folder / SHARD_FOLDER)  # those of workers that died
        failures.sort(key=lambda failure: failure.file)
        write_failures(packer.folder, failures)
        if not receipts:
            more = f" See {packer.folder / FAILURES_NAME} for the rest." if failures[1:] else ""
            raise InputError(f"Nothing could be packed. {failures[0].error}{more}")
        others = [entry for name, entry in entries.items() if name not in receipts]
        done = [receipts[name] for name in sorted(receipts)]
        kept = others if keep_others else []
        listed = kept + [receipt.entry for receipt in done]
        write_manifest(packer.folder, listed)
        for entry in [] if keep_others else others:
            packer.remove(entry)
    return Packed(
        steps={receipt.entry.name: receipt.entry.steps for receipt in done},
        bytes=sum(receipt.entry.bytes for receipt in done),
        reused=reused,
        others=len(kept),
        failures=failures,
        warnings=[warning for receipt in done for warning in receipt.warnings] + _mixed(listed),
        notes={receipt.entry.name: receipt.note for receipt in done} if note else {},
    )


def _check(sources: Sequence[Source], out: str | Path, encoding: str, size: SizeChoice) -> None:
    if is_url(out):
        raise InputError(f"{out}: shards are written to a folder. Pack there, then upload it.")
    if encoding not in ENCODINGS:
        raise InputError(f"Unknown encoding {encoding!r}. Choose one of: {', '.join(ENCODINGS)}.")
    if size not in (None, "native") and not (
        isinstance(size, tuple | list) and len(size) == 2 and min(size) >= 1
    ):
        raise InputError(f"{size!r} is not a size. Give (height, width) or 'native'.")
    if not sources:
        raise InputError(f"{out}: there are no recordings to write here. Give at least one.")
    name, count = Counter(source.name for source in sources).most_common(1)[0]
    if count > 1:
        raise InputError(f"{count} recordings are named {name}. Give each a name of its own.")


def _mixed(entries: Sequence[Entry]) -> list[str]:
    """A warning if the shards hold two games, as when `game.yaml` changed between two runs."""
    games = {entry.game: entry.name for entry in entries if entry.game}
    if len(games) < 2:
        return []
    one, other, *_ = games
    names = names_apart(one, other)
    return [
        f"{games[one]} is of {names[0]}, and {games[other]} of {names[1]}. No model can be fitted "
        "on both: pack all of them with one game.yaml, or each game into a folder of its own."
    ]


def _portable(episode: Episode, source: Source) -> tuple[str, ...]:
    """Its warnings without this machine's folders. A log may be in a folder beside the video's."""
    warnings = episode.warnings
    for folder in Path(source.location).parents[:2]:
        if folder.name:
            warnings = tuple(warning.replace(f"{folder}{os.sep}", "") for warning in warnings)
    return warnings


def _crashed(source: Source) -> Failure:
    return Failure(
        source.name,
        f"{source.location}: the process that read it crashed or ran out of memory. Check that "
        "the file is sound.",
    )


@dataclass(frozen=True)
class _Receipt:
    """Proof that a shard is finished. Paths and times go here, so that shards have none."""

    key: str
    location: str
    entry: Entry
    warnings: Sequence[str]
    note: Any

    @classmethod
    def read(cls, path: Path) -> "_Receipt | None":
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
class _Packer:
    """An output folder and the settings for it. Workers get a copy."""

    folder: Path
    encoding: str
    size: SizeChoice
    note: Callable[[Episode], Any] | None
    keep_others: bool

    def _receipt_path(self, name: str) -> Path:
        return self.folder / _RECEIPTS / f"{Path(shard_name(name)).stem}.json"

    def _key(self, source: Source) -> str:
        return digest(_VERSION, source.stamp, self.encoding, self.size, self.note is not None)

    def earlier_entries(self) -> dict[str, Entry]:
        """The recordings of earlier runs, finished or killed, but for deleted shards."""
        remove_partial_files(self.folder / SHARD_FOLDER)
        remove_partial_files(self.folder / _RECEIPTS)
        listed = (self.folder / MANIFEST_NAME).exists()
        entries = read_manifest(Store(self.folder)) if listed else {}
        receipts = map(_Receipt.read, (self.folder / _RECEIPTS).glob("*.json"))
        entries |= {receipt.entry.name: receipt.entry for receipt in receipts if receipt}
        return {name: e for name, e in entries.items() if (self.folder / e.shard).exists()}

    def finished(self, source: Source) -> _Receipt | None:
        receipt = _Receipt.read(self._receipt_path(source.name))
        if receipt is None or receipt.key != self._key(source):
            return None
        shard = self.folder / receipt.entry.shard
        return receipt if shard.exists() and shard.stat().st_size == receipt.entry.bytes else None

    def remove(self, entry: Entry) -> None:
        (self.folder / entry.shard).unlink(missing_ok=True)
        self._receipt_path(entry.name).unlink(missing_ok=True)

    def write(self, source: Source) -> _Receipt | Failure:
        path, receipt_path = self.folder / shard_name(source.name), self._receipt_path(source.name)
        try:
            episode = source.open()
            note = json.loads(json.dumps(self.note(episode))) if self.note else None
            named = replace(episode, name=source.name, warnings=_portable(episode, source))
            size = self._size(episode.frames.size)
            with replacing(path) as temporary:
                entry = write_shard(temporary, named, self.encoding, size)
                self._protect_namesake(source, entry)
                receipt_path.unlink(missing_ok=True)  # It must never vouch for the new shard.
        except InputError as error:
            return Failure(source.name, str(error))
        receipt = _Receipt(self._key(source), source.location, entry, episode.warnings, note)
        receipt.write(receipt_path)
        return receipt

    def _size(self, native: Size) -> Size:
        if self.size is None:
            return _VPT_SIZE if max(native) > max(_VPT_SIZE) else native
        return native if self.size == "native" else (int(self.size[0]), int(self.size[1]))

    def _protect_namesake(self, source: Source, entry: Entry) -> None:
        """A recording may replace itself, changed or moved, but not another one of its name."""
        old = _Receipt.read(self._receipt_path(source.name))
        if not (self.keep_others and old and (self.folder / old.entry.shard).exists()):
            return
        if old.location != source.location and old.entry.digest != entry.digest:
            raise InputError(
                f"{source.location}: the shards hold a different {source.name}, packed from "
                f"{old.location}. Rename this one, or delete {self.folder / old.entry.shard} to "
                "replace that one."
            )
