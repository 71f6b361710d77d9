"""Fetching the contractor recordings that one of OpenAI's index files lists."""

import re
from collections.abc import Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Event
from typing import Any
from urllib.parse import quote

from craftzoo.corpus.inputs import FAILURES_NAME, Failure, write_failures
from craftzoo.errors import InputError
from craftzoo.io.documents import expecting, read_json
from craftzoo.io.downloads.connection import Absent, DownloadError, check_allowed
from craftzoo.io.downloads.transfer import RETRIES, download
from craftzoo.io.files import owning
from craftzoo.io.urls import joined
from craftzoo.progress import Progress, silent

WORKERS = 4
_PARTS = (".jsonl", ".mp4")  # The log comes first, so that no video is ever seen without it.
_PLAIN_NAME = r"\w[\w .,+=@()-]{0,199}"
_MOST_UNANSWERED = 8  # entries in a row, after which the host is taken to be down
_PHASE = "Downloading recordings"


@dataclass(frozen=True)
class Index:
    """Where the recordings are, and each one's path there, once and without a suffix."""

    base: str
    stems: list[str]


@dataclass
class Downloaded:
    """What `download_recordings` did.

    Attributes:
        listed: The recordings in the index.
        videos: Those that are now here with their logs, in the index's order.
        reused: How many of them were here before.
        failures: The entries that were tried and could not be downloaded.
    """

    listed: int
    videos: list[Path] = field(default_factory=list)
    reused: int = 0
    failures: list[Failure] = field(default_factory=list)


def read_index(index: str | Path) -> Index:
    """Read `{"basedir": URL, "relpaths": [...]}` from a file or an address."""
    remedy = (
        'Give JSON with "basedir" and "relpaths", as OpenAI publishes, or a name from '
        "`craftzoo list`."
    )
    with expecting(index, "an index", remedy):
        found = _contents(index)
        base, paths = found["basedir"], found["relpaths"]
        if not isinstance(paths, list) or not all(isinstance(p, str) for p in (base, *paths)):
            raise ValueError("basedir must be text, and relpaths a list of texts")
    if not paths:
        raise InputError(f"{index}: the index lists no recordings. Give another.")
    stems = dict.fromkeys(re.sub(r"\.(mp4|jsonl)$", "", path) for path in paths)
    return Index(base, list(stems))


def download_recordings(
    index: str | Path,
    out: str | Path,
    *,
    limit: int | None = None,
    workers: int = WORKERS,
    retries: int = RETRIES,
    progress: Progress = silent,
) -> Downloaded:
    """Fetch each entry's video and log into `out`, under the entry's own path.

    Args:
        index: The index file, or its address.
        out: Recordings that it already holds are skipped, and partial ones are continued.
        limit: Stop at this many whole recordings: the first of the index that can be downloaded.
        workers: How many are fetched at once.
        retries: How often to try a file again, counted since its last progress.
        progress: Called with a phase's name, the work done and the total.
    """
    listing, folder = read_index(index), Path(out).expanduser()
    check_allowed(listing.base)
    result, stop = Downloaded(len(listing.stems)), Event()
    wanted = min(limit or result.listed, result.listed)
    order = {stem: place for place, stem in enumerate(listing.stems)}
    done: list[str] = []

    def outcomes(pool: ThreadPoolExecutor) -> Iterator[tuple[str, Future[bool]]]:
        waiting, running = iter(listing.stems), dict[Future[bool], str]()
        while True:
            for stem in islice(waiting, min(workers, wanted - len(done)) - len(running)):
                running[pool.submit(_fetch, listing.base, stem, folder, retries, stop)] = stem
            if not running:
                return
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                yield running.pop(future), future

    with owning(folder), ThreadPoolExecutor(workers) as pool:
        unanswered = 0
        progress(_PHASE, 0, wanted)
        try:
            for stem, future in outcomes(pool):
                try:
                    fetched = future.result()
                except InputError as error:
                    result.failures.append(Failure(stem, str(error)))
                    if isinstance(error, DownloadError):
                        unanswered = 0 if isinstance(error, Absent) else unanswered + 1
                    if unanswered == _MOST_UNANSWERED:
                        raise InputError(
                            f"Stopped after {unanswered} entries in a row failed (see "
                            f"{folder / FAILURES_NAME}). The last was {error}"
                        ) from error
                else:
                    done.append(stem)
                    result.reused += not fetched
                    unanswered = 0 if fetched else unanswered
                progress(_PHASE, len(done), min(wanted, result.listed - len(result.failures)))
        finally:
            stop.set()
            result.failures.sort(key=lambda failure: order[failure.file])
            write_failures(folder, result.failures)
    result.videos = [folder / f"{stem}.mp4" for stem in sorted(done, key=order.__getitem__)]
    return result


def _contents(index: str | Path) -> Any:
    if "://" not in str(index):
        return read_json(Path(index).expanduser())
    with TemporaryDirectory() as folder:
        download(str(index), Path(folder, "index.json"))
        return read_json(Path(folder, "index.json"))


def _fetch(base: str, stem: str, folder: Path, retries: int, stop: Event) -> bool:
    """Get what is missing of one recording, and say whether anything was."""
    parent = (folder / stem).parent
    if not all(re.fullmatch(_PLAIN_NAME, name) for name in stem.split("/")) or (
        not parent.resolve().is_relative_to(folder.resolve())
    ):
        raise InputError(f"{stem!r}: not a plain path inside {folder}, so it is left out.")
    missing = [stem + suffix for suffix in _PARTS if not _is_whole(folder / (stem + suffix))]
    try:
        parent.mkdir(parents=True, exist_ok=True)
        for name in missing:
            download(joined(base, quote(name)), folder / name, retries=retries, stop=stop)
    except (FileExistsError, NotADirectoryError, IsADirectoryError) as error:
        raise InputError(
            f"{stem}: another file or folder is in its place ({error.strerror}). Move that away."
        ) from error
    return bool(missing)


def _is_whole(path: Path) -> bool:
    return path.is_file() and path.stat().st_size > 0
