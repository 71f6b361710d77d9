"""Byte ranges of the files under a folder or a URL."""

import os
import re
import time
from collections.abc import Sequence
from contextlib import nullcontext, suppress
from functools import cache, partial
from pathlib import Path
from typing import Any
from urllib.parse import quote

from filelock import FileLock

from craftzoo.datamodules.local_copies import copies_folder, local_copy
from craftzoo.errors import InputError, full_disk
from craftzoo.io.downloads.retries import RetryableError, retry_after, retrying
from craftzoo.io.urls import escape_login, joined, without_secrets

_RETRIES = 2  # A network's hiccup should not end a week of training.
_CACHES = ("filecache", "simplecache")
_URL_CHARACTERS = "%/:?&=@+,;$!*'()[]"


def is_url(root: str | Path) -> bool:
    return re.match(r"[a-z][a-z0-9+]*(://|::)", str(root)) is not None


class Store:
    """Reads files under a root. It holds nothing open, so processes and threads can share it.

    Attributes:
        root: The folder or the URL, without any password or signature.
    """

    def __init__(self, root: str | Path) -> None:
        self._address = self.root = str(root)
        self._copies: Path | None = None
        self._copies_each_file = False
        if not is_url(root):
            self._address = self.root = str(Path(root).expanduser().absolute())
            return
        self.root = without_secrets(self._address).rstrip("/")
        self._address = escape_login(self._address)
        if caches := _temporary_caches(self._address):
            self._copies = copies_folder()
            # fsspec's caches would let one process read a file that another is still fetching.
            self._copies_each_file = self._address.startswith(f"{caches[0]}::")
            self._address = self._address.removeprefix(f"{caches[0]}::")

    def location(self, name: str) -> str:
        """Where a file is, for messages and records."""
        return f"{self.root}/{name}"

    def read(self, name: str, start: int | None = None, end: int | None = None) -> bytes:
        """Bytes `start` to `end` of a file, or fewer if it ends before.

        Raises:
            FileNotFoundError: There is no such file.
            InputError: It cannot be read for another reason.
        """
        is_remote = is_url(self.root)
        if not is_remote and start is not None and end is not None:
            # Training reads thousands of ranges a second. The slow way below explains a failure.
            with suppress(OSError), open(f"{self._address}/{name}", "rb") as file:  # noqa: PTH123
                file.seek(start)
                return file.read(max(end - start, 0))
        try:
            data = retrying(_RETRIES * is_remote, time.sleep)(self._read_once, name, start, end)
        except RetryableError as error:
            raise InputError(
                f"{self.location(name)}: cannot be read ({error}). Check the address, and that "
                "you may read it."
            ) from None
        # A web server that does not know ranges sends the whole file.
        whole = start is not None and end is not None and len(data) > end - start
        return data[start:end] if whole else data

    def sizes(self, names: Sequence[str]) -> list[int | None]:
        """The sizes of files, requested together. A size that could not be found is None."""
        filesystem, folder = _filesystem(self._address, self._copies, os.getpid())
        try:
            return list(filesystem.sizes([_path(folder, name) for name in names]))
        except Exception:
            return [None] * len(names)

    def _read_once(self, name: str, start: int | None, end: int | None) -> bytes:
        """A back end's own errors repeat the password or the signature, so none is passed on."""
        import fsspec

        filesystem, folder = _filesystem(self._address, self._copies, os.getpid())
        path = _path(folder, name)
        try:
            if self._copies and self._copies_each_file:
                fetch = partial(filesystem.get_file, path)
                path = str(local_copy(self._copies, f"{self._address}/{name}", fetch))
                filesystem = fsspec.filesystem("file")
            data: bytes = filesystem.cat_file(path, start, end)
        except FileNotFoundError:
            raise FileNotFoundError(self.location(name)) from None
        except Exception as error:  # Each back end has errors of its own.
            if full_disk(error):
                raise
            status = getattr(error, "status", None)
            if status == 416:  # HTTP: the range is past the end
                return b""
            if status in (401, 403):
                raise InputError(
                    f"{self.location(name)}: cannot be read (the server answered {status}). Give "
                    "the address with its current password or signature. craftzoo stores neither."
                ) from None
            wait = retry_after(getattr(error, "headers", None) or {})
            raise RetryableError(without_secrets(str(error)), wait) from None
        return data


def _temporary_caches(address: str) -> list[str]:
    """The caches in a chained URL for which the user's fsspec settings name no lasting folder."""
    import fsspec

    caches = (link for link in address.split("::")[:-1] if link in _CACHES)
    return [name for name in caches if "cache_storage" not in fsspec.config.conf.get(name, {})]


@cache
def _filesystem(address: str, copies: Path | None, process: int) -> tuple[Any, str]:
    """A file system and a path in it. Each process has its own, as a fork breaks connections."""
    import fsspec

    if not is_url(address):  # so that `::` and the like mean nothing in a folder's name
        return fsspec.filesystem("file"), address
    options: dict[str, Any] = {  # for a cache of an archive, as in `zip://::filecache::https://`
        name: {"cache_storage": str(copies)} for name in _temporary_caches(address)
    }
    lock = FileLock(copies / "archive.lock") if copies and options else nullcontext()
    if signed := re.match(r"(?:\w+::)*(https?)://.*\?", address):
        options[signed[1]] = {"encoded": True}  # A signature must arrive exactly as it is.
    try:
        with lock:
            filesystem, path = fsspec.url_to_fs(address, **options)
    except Exception as error:  # Opening an archive reads it, so any back end's error can come.
        cause = "kind of URL" if isinstance(error, ImportError | ValueError) else "URL"
        raise InputError(without_secrets(f"{address}: cannot open this {cause}. {error}")) from None
    return filesystem, path


def _path(folder: str, name: str) -> str:
    if re.match(r"https?://.*\?", folder):
        return quote(joined(folder, name), safe=_URL_CHARACTERS)
    return f"{folder.rstrip('/')}/{name}"
