"""Where published files are kept, and fetching those that are not there yet."""

import os
from contextlib import suppress
from pathlib import Path

from filelock import FileLock, Timeout

from craftzoo.checkpoints.registry import BUNDLED, Entry, File
from craftzoo.errors import InputError
from craftzoo.io.downloads.connection import DownloadError
from craftzoo.io.downloads.transfer import download, mismatch
from craftzoo.io.files import stamp, write_text
from craftzoo.progress import Progress, silent

CACHE = "CRAFTZOO_CACHE"


def cache_folder() -> Path:
    caches = Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache")
    return Path(os.environ.get(CACHE) or caches / "craftzoo").expanduser()


def folder_of(entry: Entry) -> Path:
    return (cache_folder() if entry.files else BUNDLED) / (entry.same_as or entry.name)


def is_here(entry: Entry) -> bool:
    return all((folder_of(entry) / file.name).is_file() for file in entry.files)


def fetch(entry: Entry, progress: Progress = silent) -> Path:
    """The folder with the entry's files. Only the missing ones are downloaded."""
    folder = folder_of(entry)
    for file in entry.files:
        path = folder / file.name
        if not path.is_file():
            try:
                _fetch_once(file, path, progress)
            except DownloadError as error:
                raise InputError(
                    f"{entry.name}: could not download {file.name}: {error.cause}. Try again, "
                    f"which resumes, or open {file.page} in a browser and save the file as {path}"
                ) from error
            except OSError as error:
                raise InputError(
                    f"{folder}: cannot keep {file.name} here ({error.strerror}). Fix that, or "
                    f"set {CACHE} to another folder."
                ) from error
        _verify(file, path)
    return folder


def _fetch_once(file: File, path: Path, progress: Progress) -> None:
    """Download under a lock, so that only one of several processes, such as DDP's ranks, does."""
    path.parent.mkdir(parents=True, exist_ok=True)
    lock = FileLock(path.with_name(".lock"))
    try:
        held = lock.acquire(timeout=1)
    except Timeout:
        waiting = f"Waiting for another process to download {file.name}"
        progress(waiting, 0, 1)
        held = lock.acquire()
        progress(waiting, 1, 1)
    with held:
        if not path.is_file():
            download(file.url, path, checksum=file.checksum, progress=progress)
            _note_verified(file, path)


def _verify(file: File, path: Path) -> None:
    """Check a file that a person put here, or that has changed since it was checked."""
    with suppress(OSError):
        if _receipt(path).read_bytes() == f"{file.checksum} {stamp(path)}".encode():
            return
    if fault := mismatch(path, file.checksum):
        raise InputError(
            f"{path}: not the published file, or not all of it: {fault}. Delete it and try "
            f"again, or replace it with the file at {file.page}"
        )
    _note_verified(file, path)


def _note_verified(file: File, path: Path) -> None:
    if file.checksum:
        with suppress(OSError):  # A cache that is shared may be read-only.
            write_text(_receipt(path), f"{file.checksum} {stamp(path)}")


def _receipt(path: Path) -> Path:
    return path.with_name(f".{path.name}.verified")
