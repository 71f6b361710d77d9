"""Recordings to shards, in parallel and resumably (docs/shards.md)."""

import os
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from craftzoo.actions import names_apart
from craftzoo.datamodules.encodings import ENCODINGS
from craftzoo.datamodules.manifest import SHARD_FOLDER, Entry, write_manifest
from craftzoo.datamodules.store import is_url
from craftzoo.errors import InputError
from craftzoo.files import owning, remove_partial_files
from craftzoo.pipelines.inputs import FAILURES_NAME, Failure, Inputs, find_sources, write_failures
from craftzoo.pipelines.packer import Packer, SizeChoice
from craftzoo.pipelines.workers import core_count, run_jobs
from craftzoo.progress import Progress, silent
from craftzoo.recordings.episode import Episode, Source

__all__ = ["Packed", "pack"]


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
    packer = Packer(Path(out).expanduser().absolute(), encoding, size, note, keep_others)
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
        renamed = packer.renamed(others, done)
        kept = [entry for entry in others if keep_others and entry.name not in renamed]
        listed = kept + [receipt.entry for receipt in done]
        write_manifest(packer.folder, listed)
        for entry in others:
            if entry.name in renamed or not keep_others:
                packer.remove(entry)
    warnings = [warning for receipt in done for warning in receipt.warnings] + _mixed(listed)
    warnings += [
        f"{old} is now named {new}, by the namesakes that it was given with. Segment it again if a "
        "table has its old name."
        for old, new in renamed.items()
    ]
    return Packed(
        steps={receipt.entry.name: receipt.entry.steps for receipt in done},
        bytes=sum(receipt.entry.bytes for receipt in done),
        reused=reused,
        others=len(kept),
        failures=failures,
        warnings=warnings,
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


def _crashed(source: Source) -> Failure:
    return Failure(
        source.name,
        f"{source.location}: the process that read it crashed or ran out of memory. Check that "
        "the file is sound.",
    )
