"""Adding recordings to a folder of shards, and writing its manifest."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from typing import Any

from craftzoo.actions import names_apart
from craftzoo.corpus.duplicates import find_duplicates
from craftzoo.corpus.inputs import Failure
from craftzoo.corpus.loop import CorpusJob, Outcome
from craftzoo.corpus.packer import Packer, SizeChoice
from craftzoo.corpus.shard_folder import RECEIPTS_FOLDER, Receipt, ShardFolder
from craftzoo.corpus.workers import core_count
from craftzoo.datamodules.manifest import SHARD_FOLDER, Entry, write_manifest
from craftzoo.datamodules.shards import HOW_TO_GET_ACTIONS
from craftzoo.datamodules.store import is_url
from craftzoo.errors import InputError
from craftzoo.io.urls import without_secrets
from craftzoo.progress import Progress, silent
from craftzoo.recordings.episode import Episode, Source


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
    """Add `sources` to the shards in `out`. Other arguments are as in `pipelines.pack.pack`.

    Args:
        note: Makes a JSON value of each opened episode. The value is not stored in the shards. It
            is returned in `Packed.notes`, even when a later run reuses the shard.
        unique: Whether to leave out sources that repeat another recording.
        phase: What `progress` calls the work.
    """
    _check(sources, out)
    folder = ShardFolder(Path(out).expanduser().absolute())
    packer = Packer(folder, encoding, size, note, workers or core_count(), phase)
    tidy = [folder.path / SHARD_FOLDER, folder.path / RECEIPTS_FOLDER]
    with CorpusJob(folder.path, progress=progress, tidy=tidy) as job:
        earlier = folder.entries()
        published = {entry.digest for entry in folder.listed().values()}
        outcome = job.run(packer, sources)
        renamed = _renamed(folder, earlier, outcome.results)
        earlier = {name: entry for name, entry in earlier.items() if name not in renamed}
        if lost := _lost_originals(folder, earlier, outcome):
            for name in lost:
                folder.receipt_path(name).unlink()
            outcome |= job.run(packer, [source for source in sources if source.name in lost])
        job.finish(outcome, "packed")

        listed = _entries(earlier, outcome)
        duplicates: dict[str, Entry] = {}
        repeats: list[str] = []
        if unique:
            duplicates, repeats = find_duplicates(folder, listed, outcome.results, published)
        listed = [entry for entry in listed if entry.name not in duplicates]
        write_manifest(folder.path, listed)
        for old, _ in renamed.values():
            folder.remove(old)
        for name, original in duplicates.items():
            folder.remove_duplicate(outcome.results[name], original)

    done = [outcome.results[entry.name] for entry in listed if entry.name in outcome.results]
    warnings = _without_actions([receipt.entry for receipt in done]) + repeats + _mixed(listed)
    warnings += [warning for receipt in done for warning in receipt.warnings]
    warnings += [
        f"{name} is now named {new}, to tell it from another recording with the same file name. "
        "Segment it again if a table has its old name."
        for name, (_, new) in renamed.items()
    ]
    return Packed(
        steps={receipt.entry.name: receipt.entry.steps for receipt in done},
        bytes=sum(receipt.entry.bytes for receipt in done),
        reused=len(outcome.reused - duplicates.keys()),
        others=len(listed) - len(done),
        failures=outcome.failures,
        warnings=warnings,
        notes={receipt.entry.name: receipt.note for receipt in done} if note else {},
        duplicates={name: original.name for name, original in duplicates.items()},
    )


def _entries(earlier: Mapping[str, Entry], outcome: Outcome[Receipt]) -> list[Entry]:
    """The recordings that have a shard after this run, in name order."""
    packed = {name: r.entry for name, r in outcome.results.items() if not r.duplicate_of}
    others = {name: entry for name, entry in earlier.items() if name not in outcome.results}
    return [entry for _, entry in sorted((others | packed).items())]


def _renamed(
    folder: ShardFolder, earlier: Mapping[str, Entry], given: Mapping[str, Receipt]
) -> dict[str, tuple[Receipt, str]]:
    """For each earlier recording that was given under a new name, its old receipt and that name.

    A name gains or loses its leading folders as other files of the same name come and go.
    """

    def origin(receipt: Receipt) -> tuple[str, str]:
        return receipt.location, PurePosixPath(receipt.entry.name).name

    names = {origin(receipt): name for name, receipt in given.items() if not receipt.duplicate_of}
    olds = filter(None, (folder.receipt(name) for name in earlier if name not in given))
    return {old.entry.name: (old, names[origin(old)]) for old in olds if origin(old) in names}


def _lost_originals(
    folder: ShardFolder, earlier: Mapping[str, Entry], outcome: Outcome[Receipt]
) -> set[str]:
    """The duplicates that need a shard after all, because their originals have changed or gone."""
    present = {entry.digest for entry in _entries(earlier, outcome) if folder.is_whole(entry)}
    receipts = outcome.results.items()
    return {name for name, r in receipts if r.duplicate_of and r.duplicate_of not in present}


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


def _check(sources: Sequence[Source], out: str | Path) -> None:
    if is_url(out):
        url = without_secrets(str(out))
        raise InputError(f"{url}: shards are written to a folder. Pack there, then upload it.")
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
