"""From the paths that a user gives to the recordings that they hold."""

import os
import warnings
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from pathlib import Path

from craftzoo.datamodules.manifest import holds_shards
from craftzoo.datamodules.shards import Shards
from craftzoo.errors import InputError
from craftzoo.io.files import digest, stamp, write_json_lines, write_text
from craftzoo.io.ownership import is_ours, remove
from craftzoo.io.urls import without_secrets
from craftzoo.recordings.contractor.cursor import load_cursor
from craftzoo.recordings.episode import Source
from craftzoo.recordings.reading import SUFFIXES, VERSION, companions, is_recording, read

FAILURES_NAME = "failures.jsonl"
OUTPUT_MARK = ".craftzoo-output"
_OF_THE_DRIVE = ("lost+found", "$RECYCLE.BIN", "System Volume Information")

Inputs = str | Path | Sequence[str | Path]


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


def find_sources(inputs: Inputs, cursor: str | Path | None = None) -> list[Source]:
    """List the recordings under `inputs` in name order, without opening any.

    A path that is missing or of the wrong kind is listed too, and fails when it is opened. A
    folder or URL of shards stands for the recordings in it, whose cursor was drawn in packing.
    """
    given = [inputs] if isinstance(inputs, str | Path) else list(inputs)
    packed = [path for path in given if holds_shards(path)]
    found = (
        file for path in given if path not in packed for file in _files(Path(path).expanduser())
    )
    files = list({Path(os.path.abspath(file)): None for file in found})  # noqa: PTH100
    cursor_key = digest(load_cursor(cursor).tobytes())
    sources = [_source(file, name, cursor, cursor_key) for file, name in _names(files).items()]
    for shards in {shards.root: shards for shards in map(Shards, packed)}.values():
        sources += shards.sources()
    if not sources:
        raise InputError(
            f"No recordings in {', '.join(map(str, given)) or 'an empty list of inputs'}. "
            f"Give files ending in {', '.join(SUFFIXES)}, folders that hold them, or shards."
        )
    sources.sort(key=lambda source: source.name)
    for one, other in pairwise(sources):
        if one.name == other.name:
            raise InputError(
                f"{one.location} and {other.location} both hold a recording named {one.name}. "
                "Give only one of them."
            )
    return sources


def _files(path: Path) -> Iterator[Path]:
    """`path`, or the recordings under it and the folders that cannot be searched for them."""
    if not os.path.isdir(path):  # noqa: PTH112
        yield path
        return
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
        folders[:] = sorted(n for n in folders if not n.startswith(".") and n not in _OF_THE_DRIVE)
        is_marked = OUTPUT_MARK in names and folder != path
        mark = marks[folder] = folder / OUTPUT_MARK if is_marked else marks.get(folder.parent)
        visible = (name for name in sorted(names) if not name.startswith("."))
        files = [folder / name for name in visible if is_recording(folder / name)]
        yield from _without_outputs(files, mark) if mark else files
    yield from (Path(error.filename) for error in closed)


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


def _names(files: Sequence[Path]) -> dict[Path, str]:
    """Each file's own name, or where that repeats, its path from the folder that they share."""
    namesakes = defaultdict(list)
    for file in files:
        namesakes[file.name].append(file)
    names: dict[Path, str] = {}
    for group in namesakes.values():
        shared = os.path.commonpath([file.parent for file in group])
        names |= {file: file.relative_to(shared).as_posix() for file in group}
    return names


def _source(file: Path, name: str, cursor: str | Path | None, cursor_key: str) -> Source:
    try:
        stamps = [stamp(part) for part in (file, *companions(file))]
        weight = file.stat().st_size
    except OSError:
        stamps, weight = [], 0
    key = digest(VERSION, str(file), stamps, cursor_key)
    return Source(name, str(file), key, weight, partial(read, file, cursor=cursor))
