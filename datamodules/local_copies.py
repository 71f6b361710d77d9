"""The temporary folder in which all processes of a job keep their copies of remote files."""

import atexit
import os
import shutil
import tempfile
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from threading import Lock

from filelock import FileLock

from craftzoo.io.files import digest, replacing

_FOLDER = "_CRAFTZOO_LOCAL_COPIES"  # In the environment, it reaches workers and further ranks.
_PREFIX, _OWNER = "craftzoo-shards-", "owner.lock"
_creating = Lock()


def copies_folder() -> Path:
    """The job's folder. The first process to ask creates it, and deletes it when it exits.

    Loader workers cannot have folders of their own: they are replaced every epoch, and they exit
    without cleaning up.
    """
    with _creating:
        if not (_FOLDER in os.environ and Path(os.environ[_FOLDER]).is_dir()):
            _delete_abandoned_folders()
            folder = Path(tempfile.mkdtemp(prefix=_PREFIX))
            lock = FileLock(folder / _OWNER, thread_local=False)
            lock.acquire()
            atexit.register(_delete, folder, lock, os.getpid())
            os.environ[_FOLDER] = str(folder)
        return Path(os.environ[_FOLDER])


def local_copy(folder: Path, url: str, fetch: Callable[[str], object]) -> Path:
    """The copy of `url` in `folder`. One process calls `fetch` with a path, and the others wait."""
    path = folder / digest(url)
    if not path.exists():
        with FileLock(path.with_suffix(".lock")):
            if not path.exists():
                with replacing(path, cache=True) as temporary:
                    fetch(str(temporary))
    return path


def _delete(folder: Path, lock: FileLock, owner: int) -> None:
    if os.getpid() == owner:
        lock.release()
        shutil.rmtree(folder, ignore_errors=True)


def _delete_abandoned_folders() -> None:
    """Delete the copies of jobs that were killed. A live job holds its folder's lock."""
    for lock in Path(tempfile.gettempdir()).glob(f"{_PREFIX}*/{_OWNER}"):
        holds_copies = len([*lock.parent.glob("*")]) > 1  # A new folder may not be locked yet.
        if holds_copies:
            with suppress(OSError), FileLock(lock, blocking=False):
                shutil.rmtree(lock.parent)
