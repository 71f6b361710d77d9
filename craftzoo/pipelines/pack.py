"""Recordings to shards, in parallel and resumably (docs/shards.md)."""

import os
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from craftzoo.actions import names_apart
from craftzoo.corpus.duplicates import find_duplicates
from craftzoo.corpus.inputs import FAILURES_NAME, Failure, Inputs, find_sources, write_failures
from craftzoo.corpus.packer import Packer, Receipt, SizeChoice
from craftzoo.corpus.workers import core_count, run_jobs
from craftzoo.datamodules.encodings import ENCODINGS
from craftzoo.datamodules.manifest import SHARD_FOLDER, Entry, write_manifest
from craftzoo.datamodules.shards import HOW_TO_GET_ACTIONS
from craftzoo.datamodules.store import Store, is_url
from craftzoo.errors import InputError
from craftzoo.io.files import owning, remove_partial_files
from craftzoo.io.urls import without_secrets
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
        duplicates: Those that were left out, each with the name of the recording that it repeats.
    """

    steps: dict[str, int]
    bytes: int
    reused: int
    others: int
    failures: list[Failure]
    warnings: list[str]
    notes: dict[str, Any]
    duplicates: dict[str, str] = field(default_factory=dict)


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

    A recording that repeats another, frames and log alike, is packed once.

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
        raise InputError(
            f"{without_secrets(str(out))}: this is an input too. Give the shards a folder of their "
            "own."
        )
    sources = find_sources(inputs, cursor)
    return write_shards(
        sources, out, encoding=encoding, size=size, workers=workers, unique=True, progress=progress
    )


def write_shards(
    sources: Sequence[Source],
    out: str | Path,
    *,
    encoding: str = "exact",
    size: SizeChoice = None,
    workers: int | None = None,
    note: Callable[[Episode], Any] | None = None,
    unique: bool = False,
    progress: Progress = silent,
    phase: str = "Packing",
) -> Packed:
    """`pack`, for any sources.

    Args:
        note: Makes a JSON value of each opened episode. It stays out of the shards, and comes
            back in `Packed.notes`, also when a later run passes over the source.
        unique: Whether to leave out sources that repeat another recording.
        phase: What `progress` calls the work.
    """
    _check(sources, out, encoding, size)
    packer = Packer(Path(out).expanduser().absolute(), encoding, size, note)
    with owning(packer.folder):
        entries = packer.earlier_entries()
        published = {entry.digest for entry in packer.listed_entries().values()}
        receipts = _finished(packer, sources, entries)
        reused, failures = set(receipts), []
        pending = sorted((s for s in sources if s.name not in receipts), key=lambda s: -s.weight)
        workers = min(workers or core_count(), len(pending))
        progress(phase, len(reused), len(sources))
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
        done = [receipt for _, receipt in sorted(receipts.items()) if not receipt.duplicate_of]
        renamed = packer.renamed(others, done)
        listed = [e for e in others if e.name not in renamed] + [r.entry for r in done]
        duplicates, repeats = (
            _duplicates(packer, listed, receipts, published) if unique else ({}, [])
        )
        listed = [entry for entry in listed if entry.name not in duplicates]
        done = [receipt for receipt in done if receipt.entry.name not in duplicates]
        write_manifest(packer.folder, listed)
        for name in renamed:
            packer.remove(entries[name])
        for name, original in duplicates.items():
            packer.remove_duplicate(receipts[name], original)
    warnings = _without_actions([receipt.entry for receipt in done]) + repeats + _mixed(listed)
    warnings += [warning for receipt in done for warning in receipt.warnings]
    warnings += [
        f"{old} is now named {new}, by the namesakes that it was given with. Segment it again if a "
        "table has its old name."
        for old, new in renamed.items()
    ]
    return Packed(
        steps={receipt.entry.name: receipt.entry.steps for receipt in done},
        bytes=sum(receipt.entry.bytes for receipt in done),
        reused=len(reused - duplicates.keys()),
        others=len(listed) - len(done),
        failures=failures,
        warnings=warnings,
        notes={receipt.entry.name: receipt.note for receipt in done} if note else {},
        duplicates={name: original.name for name, original in duplicates.items()},
    )


def _finished(
    packer: Packer, sources: Sequence[Source], entries: Mapping[str, Entry]
) -> dict[str, Receipt]:
    """The sources that need no packing. A duplicate does if its original has gone or may change."""
    receipts = {s.name: receipt for s in sources if (receipt := packer.finished(s))}
    names = {source.location: source.name for source in sources}
    earlier = ((receipt.entry.name, receipt.location) for receipt in packer.receipts())
    renamed = {name for name, location in earlier if names.get(location, name) != name}
    changing = renamed | {source.name for source in sources if source.name not in receipts}
    staying = {e.digest for e in entries.values() if e.name not in changing and packer.is_whole(e)}
    return {n: r for n, r in receipts.items() if not r.duplicate_of or r.duplicate_of in staying}


def _duplicates(
    packer: Packer, listed: Sequence[Entry], given: Mapping[str, Receipt], published: set[str]
) -> tuple[dict[str, Entry], list[str]]:
    """Those of `given` that repeat one of `listed`, and what to say of all repeats."""
    files = {receipt.entry.name: receipt.file for receipt in packer.receipts() if receipt.file}
    staying = published | {entry.digest for entry in listed if entry.name not in given}
    found, warnings = find_duplicates(Store(packer.folder), listed, files, staying)
    originals = {entry.digest: found.get(entry.name, entry) for entry in listed}
    found |= {name: originals[r.duplicate_of] for name, r in given.items() if r.duplicate_of}
    return found, [
        f"{name} is the same recording as {original.name}, so it is packed once, under that name."
        for name, original in sorted(found.items())
    ] + warnings


def _without_actions(entries: Sequence[Entry]) -> list[str]:
    if not (names := [entry.name for entry in entries if entry.action_space is None]):
        return []
    which = f"{names[0]} has"
    if len(names) > 1:
        which = f"{len(names):,} of the {len(entries):,} recordings, such as {names[0]}, have"
    return [
        f"{which} no actions. `segment` and `skills` can use frames alone, but `fit` cannot. "
        + HOW_TO_GET_ACTIONS
    ]


def _check(sources: Sequence[Source], out: str | Path, encoding: str, size: SizeChoice) -> None:
    if is_url(out):
        url = without_secrets(str(out))
        raise InputError(f"{url}: shards are written to a folder. Pack there, then upload it.")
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
        f"{without_secrets(source.location)}: the process that read it crashed or ran out of "
        "memory. Check that the file is sound.",
    )
