"""Finding the recordings among shards that repeat another under a second name."""

from collections import Counter
from collections.abc import Mapping, Sequence

from craftzoo.corpus.shard_folder import Receipt, ShardFolder
from craftzoo.datamodules.manifest import Entry
from craftzoo.datamodules.shards import block_checksums, read_shard
from craftzoo.datamodules.steps import steps_to_json
from craftzoo.datamodules.store import Store
from craftzoo.errors import InputError
from craftzoo.io.files import digest

_NOT_CONTENT = ("name", "fps", "times")  # Another container may round the times otherwise.


def find_duplicates(
    folder: ShardFolder, entries: Sequence[Entry], given: Mapping[str, Receipt], published: set[str]
) -> tuple[dict[str, Entry], list[str]]:
    """The entries to leave out, each with the one that it repeats, and warnings about all repeats.

    A duplicate has the same log, and either the same stored frames or the same video file.

    Args:
        folder: The folder of shards.
        entries: All that it holds.
        given: The receipts of this run's recordings. Only these can be left out.
        published: The digests of entries that the manifest has listed before. They stay, because
            fits and tables may rely on them.
    """
    store = Store(folder.path)
    files = {receipt.entry.name: receipt.file for receipt in folder.receipts()}
    staying = published | {entry.digest for entry in entries if entry.name not in given}
    lengths = Counter(entry.steps for entry in entries)
    by_video: dict[str, Entry] = {}
    by_content: dict[tuple[str, str], Entry] = {}
    duplicates, warnings = {}, []
    for entry in sorted(entries, key=lambda entry: (entry.digest not in staying, entry.name)):
        if lengths[entry.steps] == 1:
            continue
        try:
            episode = read_shard(store, entry)
        except InputError:  # A damaged shard cannot replace another.
            continue
        row = steps_to_json(episode, range(len(episode)))
        log = digest({name: value for name, value in row.items() if name not in _NOT_CONTENT})
        videos = [*filter(None, (digest(block_checksums(episode)), files.get(entry.name)))]
        original = next(filter(None, (by_content.get((video, log)) for video in videos)), None)
        if original and entry.digest not in staying:
            duplicates[entry.name] = original
            continue
        if original:
            warnings.append(
                f"{entry.name} is the same recording as {original.name}, and an earlier run packed "
                f"both. To keep only one, delete {store.location(entry.shard)} and pack again."
            )
        elif other := next(filter(None, map(by_video.get, videos)), None):
            warnings.append(
                f"{entry.name} is the same video as {other.name}, but their logs differ, so both "
                "are packed. Check that each log belongs to that video."
            )
        for video in videos:
            by_video.setdefault(video, entry)
            by_content.setdefault((video, log), entry)
    originals = {entry.digest: duplicates.get(entry.name, entry) for entry in entries}
    duplicates |= {name: originals[r.duplicate_of] for name, r in given.items() if r.duplicate_of}
    return duplicates, [
        f"{name} is the same recording as {original.name}, so it is packed once, under that name."
        for name, original in sorted(duplicates.items())
    ] + warnings
