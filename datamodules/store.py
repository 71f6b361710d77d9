"""Byte ranges of the files under a folder or a URL."""

import os
import re
import time
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any

import fsspec

from craftzoo.errors import InputError

_RETRY_AFTER = (0.2, 2.0)  # seconds; a network's hiccup should not end a week of training


def is_url(root: str | Path) -> bool:
    return re.match(r"[a-z][a-z0-9+]*(://|::)", str(root)) is not None


@cache
def _filesystem(root: str, process: int) -> tuple[Any, str]:
    """One for each process, as a connection does not survive a fork."""
    if not is_url(root):  # so that `::` and the like mean nothing in a folder's name
        return fsspec.filesystem("file"), root
    try:
        filesystem, path = fsspec.url_to_fs(root)
    except (ImportError, ValueError) as error:
        raise InputError(f"{root}: cannot open this kind of URL. {error}") from error
    return filesystem, path


class Store:
    """Holds nothing open, so it can be pickled, forked and shared among threads."""

    def __init__(self, root: str | Path) -> None:
        self.root = (
            str(root).rstrip("/") if is_url(root) else str(Path(root).expanduser().absolute())
        )

    def location(self, name: str) -> str:
        return f"{self.root}/{name}"

    def read(self, name: str, start: int | None = None, end: int | None = None) -> bytes:
        """Bytes `start` to `end` of a file, or fewer if it ends before.

        Raises:
            FileNotFoundError: There is no such file.
            InputError: It cannot be read for another reason.
        """
        filesystem, folder = _filesystem(self.root, os.getpid())
        pauses = list(_RETRY_AFTER if is_url(self.root) else ())
        while True:
            try:
                data: bytes = filesystem.cat_file(f"{folder}/{name}", start, end)
            except FileNotFoundError:
                raise
            except Exception as error:  # Each back end has errors of its own.
                if getattr(error, "status", None) == 416:  # HTTP: the range is past the end
                    return b""
                if not pauses:
                    raise InputError(
                        f"{self.location(name)}: cannot be read ({error}). Check the address, and "
                        "that you may read it."
                    ) from error
                time.sleep(pauses.pop(0))
            else:
                # A web server that does not know ranges sends the whole file.
                whole = start is not None and end is not None and len(data) > end - start
                return data[start:end] if whole else data

    def sizes(self, names: Sequence[str]) -> list[int | None]:
        """The size of each file, asked for all at once. None where it cannot be had that way."""
        filesystem, folder = _filesystem(self.root, os.getpid())
        try:
            return list(filesystem.sizes([f"{folder}/{name}" for name in names]))
        except Exception:
            return [None] * len(names)
