"""From the paths that a user gives to the recordings that they hold."""

import os
import warnings
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import NoReturn

from craftzoo.datamodules.manifest import MANIFEST_NAME, SHARD_FOLDER, holds_shards
from craftzoo.datamodules.shards import Shards
from craftzoo.datamodules.store import is_url
from craftzoo.errors import InputError
from craftzoo.io.files import write_json_lines, write_text
from craftzoo.io.ownership import is_ours, remove
from craftzoo.io.urls import without_secrets
from craftzoo.recordings.datasets.hub import is_hub_id
from craftzoo.recordings.datasets.webdataset import WebDatasetReader
from craftzoo.recordings.episode import Episode, Source
from craftzoo.recordings.in_memory import episode_sources
from craftzoo.recordings.readers import (
    ReadOptions,
    RecordingReader,
    all_readers,
    file_suffixes,
    reader_of,
    unrecognised,
)

FAILURES_NAME = "failures.jsonl"
OUTPUT_MARK = ".craftzoo-output"
_OF_THE_DRIVE = ("lost+found", "$RECYCLE.BIN", "System Volume Information")

Inputs = str | Path | Episode | Sequence[str | Path | Episode]
Found = tuple[str, RecordingReader | None]


@dataclass(frozen=True)
class Failure:
    """A recording that could not be used, and why."""

    file: str
    error: str


def write_failures(folder: Path, failures: Sequence[Failure]) -> None:
    """Write `failures.jsonl`, or remove an earlier run's if nothing failed."""
    if failures:
        write_json_lines(folder / FAILURES_NAME, without_secrets([*map(vars, failures)]))
    else:
        remove(folder / FAILURES_NAME)


def mark_output(folder: Path) -> None:
    """Keep the videos that craftzoo writes under `folder` out of searches of its parents.

    Clips and links repeat recordings that the user already has. The user's own are still found.
    """
    if not (folder / OUTPUT_MARK).exists():
        write_text(folder / OUTPUT_MARK, "The videos that craftzoo wrote here are not inputs.\n")


class ShardReader(RecordingReader):
    """The shards that `craftzoo pack` or `craftzoo record` wrote, in a folder or at a URL."""

    holds_copies = True

    def recognises(self, path: str) -> bool:
        """Other people also keep their tar files in a folder called `shards`."""
        if not holds_shards(path):
            return False
        if "://" in path or os.path.exists(Path(path, MANIFEST_NAME)):  # noqa: PTH110
            return True
        first = min(Path(path, SHARD_FOLDER).glob("*.tar"), default="")
        return not WebDatasetReader().recognises(str(first))

    def sources(self, path: str) -> list[Source]:
        return Shards(path).sources()


def input_paths(inputs: Inputs) -> list[str | Path]:
    """Those of the `inputs` that are not in memory."""
    return [one for one in _as_list(inputs) if not isinstance(one, Episode)]


def as_stored(place: str | Path) -> str:
    """An absolute path, to find `place` again. A URL, an id or a model's name stays as it is."""
    path = Path(place).expanduser()
    return str(place) if is_url(place) or not path.exists() else str(path.absolute())


def _as_list(inputs: Inputs) -> list[str | Path | Episode]:
    given = [inputs] if isinstance(inputs, str | os.PathLike | Episode) else list(inputs)
    for one in given:
        if not isinstance(one, str | os.PathLike | Episode):
            raise InputError(
                f"An input must be a path or an Episode, not {type(one).__name__}. For arrays, "
                "give `craftzoo.Episode(state=..., actions=..., frames=..., fps=...)`."
            )
    return given


def find_sources(
    inputs: Inputs, cursor: str | Path | None = None, camera: str | None = None
) -> list[Source]:
    """List the recordings under `inputs` in name order, without opening any.

    A path that is missing or unreadable is listed too, and fails when it is opened.

    Args:
        inputs: Anything that a `RecordingReader` recognises, folders to search for such things, or
            episodes.
        cursor: As in `ReadOptions`. In shards, the cursor was drawn when they were packed.
        camera: As in `ReadOptions`.
    """
    given = input_paths(inputs := _as_list(inputs))
    readers = all_readers(ReadOptions(cursor, camera))
    originals: dict[Path, list[Source]] = {}
    copies: dict[tuple[str, str], Source] = {}
    for path, reader in (found for one in given for found in _paths(one, readers)):
        if reader and reader.holds_copies:
            copies |= {(source.location, source.name): source for source in reader.sources(path)}
        else:
            originals[Path(os.path.abspath(path))] = _listed(path, reader, readers)  # noqa: PTH100
    sources = [*_named_apart(originals), *copies.values()]
    sources += episode_sources([one for one in inputs if isinstance(one, Episode)])
    if not sources:
        raise InputError(
            f"No recordings in {', '.join(map(str, given)) or 'an empty list of inputs'}. Give "
            f"files ending in {', '.join(file_suffixes(readers))}, folders of them, or shards. "
            "A table without a video needs a game.yaml beside it."
        )
    sources.sort(key=lambda source: source.name)
    for one, other in pairwise(sources):
        if one.name == other.name:
            raise InputError(
                f"{one.location} and {other.location} both hold a recording named {one.name}. "
                "Give only one of them."
            )
    return sources


def _paths(given: str | Path, readers: Sequence[RecordingReader]) -> Iterator[Found]:
    """What one of the user's inputs stands for: itself, or what a search of that folder finds."""
    path = os.path.expanduser(given)  # noqa: PTH111
    is_local = isinstance(given, os.PathLike) and is_hub_id(path)  # Only a string can be an id.
    if is_local or os.path.lexists(path):  # A URL or an id stays as it is.
        path = os.path.abspath(path)  # noqa: PTH100
    if (reader := reader_of(path, readers)) or not os.path.isdir(path):  # noqa: PTH112
        yield path, reader
    else:
        yield from _search(Path(path), [one for one in readers if not one.holds_copies])


def _search(path: Path, readers: Sequence[RecordingReader]) -> Iterator[Found]:
    """The files and datasets under `path`, and the folders that cannot be searched for them."""
    visited = set(path.resolve().parents)  # A link that leads up is a loop, too.
    closed: list[OSError] = []
    marks: dict[Path, Path | None] = {}
    for name, folders, names in os.walk(path, onerror=closed.append, followlinks=True):
        folder = Path(name)
        real = folder.resolve()
        if real in visited:
            folders.clear()
            continue
        visited.add(real)
        if reader := reader_of(name, readers):
            folders.clear()
            yield name, reader
            continue
        folders[:] = sorted(n for n in folders if not n.startswith(".") and n not in _OF_THE_DRIVE)
        is_marked = OUTPUT_MARK in names and folder != path
        mark = marks[folder] = folder / OUTPUT_MARK if is_marked else marks.get(folder.parent)
        visible = (folder / name for name in sorted(names) if not name.startswith("."))
        files = {file: reader for file in visible if (reader := reader_of(str(file), readers))}
        for file in _without_outputs(list(files), mark) if mark else files:
            yield str(file), files[file]
    yield from ((error.filename, None) for error in closed)


def _without_outputs(files: Sequence[Path], mark: Path) -> list[Path]:
    """Those of the `files` under a marked folder that are the user's own."""
    theirs = [file for file in files if not is_ours(file)]
    if theirs and not mark.stat().st_size:  # An empty mark is from before outputs had receipts.
        warnings.warn(
            f"{theirs[0].parent}: {len(theirs)} video(s) here were skipped, because {mark} says "
            "that they are craftzoo's own output. If they are recordings, delete that file.",
            stacklevel=1,
        )
        return []
    return theirs


def _listed(
    path: str, reader: RecordingReader | None, readers: Sequence[RecordingReader]
) -> list[Source]:
    """The recordings at `path`. If they cannot be listed, one source that fails with the cause."""
    try:
        if reader is None:
            raise unrecognised(path, readers)
        return list(reader.sources(path))
    except InputError as error:
        shown = without_secrets(path)
        return [Source(Path(shown).name, shown, "", 0, partial(_fail, str(error)))]


def _fail(message: str) -> NoReturn:
    raise InputError(message)


def _datasets_apart(found: Mapping[Path, Sequence[Source]]) -> Mapping[Path, Sequence[Source]]:
    """If two datasets share a name, all of their episodes are named by dataset, not only those."""
    datasets = {
        path: [s for s in sources if s.name != path.name] for path, sources in found.items()
    }
    counts = Counter(source.name for sources in datasets.values() for source in sources)
    alike = [path for path, sources in datasets.items() if any(counts[s.name] > 1 for s in sources)]
    shared = os.path.commonpath(alike) if alike else ""
    return {**found} | {
        path: [replace(s, name=(path / s.name).relative_to(shared).as_posix()) for s in found[path]]
        for path in alike
    }


def _named_apart(found: Mapping[Path, Sequence[Source]]) -> Iterator[Source]:
    """Where a name repeats, it gets the path of its folder or dataset from the one they share."""
    namesakes = defaultdict(list)
    for path, sources in _datasets_apart(found).items():
        for source in sources:
            namesakes[source.name].append(
                (path.parent if path.name == source.name else path, source)
            )
    for name, group in namesakes.items():
        shared = os.path.commonpath([folder for folder, _ in group])
        for folder, source in group:
            yield replace(source, name=(folder / name).relative_to(shared).as_posix())
