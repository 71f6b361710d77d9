"""Downloading one file: resumed, retried, verified, and only then given its name."""

import base64
import hashlib
import os
import re
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path
from threading import Event

import httpx

from craftzoo.io.documents import MALFORMED, read_json
from craftzoo.io.downloads.connection import Absent, DownloadError, is_temporary, request
from craftzoo.io.downloads.retries import RetryableError, retry_after, retrying
from craftzoo.io.files import write_json
from craftzoo.io.ownership import remove
from craftzoo.io.urls import comparable
from craftzoo.progress import Progress, silent

RETRIES = 5
TIMEOUT = 30.0  # seconds of silence
_MOST_MISMATCHES = 2


def download(
    url: str,
    target: Path,
    *,
    checksum: str | None = None,
    retries: int = RETRIES,
    progress: Progress = silent,
    stop: Event | None = None,
) -> None:
    """Fetch `url` to `target`. The caller keeps other processes away from `target`.

    Args:
        url: An http or https address.
        target: It appears whole or not at all. What has arrived so far is kept beside it.
        checksum: As `ALGORITHM:HEX`. By default the host's, if it gives one.
        retries: How many attempts in a row may fail without getting any further.
        progress: Told of the bytes.
        stop: Setting it raises `KeyboardInterrupt` here, for a download in another thread.
    """
    stop = stop or Event()
    for _ in range(_MOST_MISMATCHES):
        part, whole = _Part(url, target, checksum), False
        try:
            while not whole:
                whole = retrying(retries, stop.wait)(part.advance, progress, stop)
        except RetryableError as error:
            advice = "Check the connection, and run the same command again to resume."
            raise DownloadError(url, str(error), advice) from None
        if not (fault := part.finish()):
            return
    cause = f"the host sent other bytes than were published: {fault}"
    raise DownloadError(url, cause, "Nothing was kept. Try later, or on another network.")


def checksum_of(path: Path, algorithm: str) -> str:
    with path.open("rb") as file:
        hashed = hashlib.file_digest(file, lambda: hashlib.new(algorithm, usedforsecurity=False))
    return f"{algorithm}:{hashed.hexdigest()}"


def mismatch(path: Path, checksum: str | None) -> str | None:
    """How the file differs from `checksum`, if it does."""
    if not checksum or (found := checksum_of(path, checksum.partition(":")[0])) == checksum:
        return None
    return f"its checksum is {found}, not {checksum}"


@dataclass(frozen=True)
class _Version:
    """What a host says of a file. Two responses with equal versions are parts of the same file."""

    size: int | None = None
    tag: str | None = None  # the ETag, or else the time of the last change
    checksum: str | None = field(default=None, compare=False)


class _Part:
    """The start of a file, with a note of the version that it is the start of."""

    def __init__(self, url: str, target: Path, checksum: str | None) -> None:
        self.url, self.target, self.checksum = url, target, checksum
        self.path = target.with_name(f".{target.name}.part")
        self.note = target.with_name(f".{target.name}.version")
        self.version, self.furthest = _Version(), self.size
        with suppress(OSError, *MALFORMED):  # If nothing says what the part is, it is overwritten.
            if (noted := read_json(self.note))["url"] == comparable(url):
                self.version = _Version(**noted["version"])

    @property
    def size(self) -> int:
        return self.path.stat().st_size if self.path.exists() else 0

    def advance(self, progress: Progress, stop: Event) -> bool:
        """Fetch more, and say if the file is whole. Fails only if it got no further than before."""
        if stop.is_set():
            raise KeyboardInterrupt
        known = self.version
        resumable = self.size < (known.size or 0) and (known.tag or known.checksum)
        headers = {"Range": f"bytes={self.size}-"} if resumable and self.size else {}
        try:
            with request(
                "GET", self.url, headers=headers, timeout=TIMEOUT, follow_redirects=True
            ) as response:
                if headers and response.status_code == 416:  # The file has become shorter.
                    self._discard()
                    return False
                self._append(response, progress, stop)
        except RetryableError as error:
            if self.size:  # The host has been found before, so the network may come back.
                error.most_attempts = None
            if self.size <= self.furthest:
                raise
            self.furthest = self.size
            return False
        return True

    def finish(self) -> str | None:
        """Give the whole file its name, or discard it and say how it differs from its checksum."""
        if not self.size:
            self._discard()
            raise Absent(self.url, "the file is empty", "There is nothing to fetch.")
        if not (fault := mismatch(self.path, self.checksum or self.version.checksum)):
            if self.target.is_symlink() or (self.target.is_file() and self.target.stat().st_size):
                remove(self.target)
            self.path.replace(self.target)
        self._discard()
        return fault

    def _append(self, response: httpx.Response, progress: Progress, stop: Event) -> None:
        """Add the body, or start again if the host's file is not provably the same one."""
        _check_status(self.url, response)
        start, size = _extent(response)
        tag = response.headers.get("ETag") or response.headers.get("Last-Modified")
        found = _Version(size, tag, self.checksum or _published_checksum(response))
        if start == 0:
            self._discard()
            self.version = found
            write_json(self.note, {"url": comparable(self.url), "version": asdict(found)})
        elif (start, found) != (self.size, self.version):
            self._discard()
            raise RetryableError("the file changed on the host while it was being fetched")
        with self.path.open("ab") as file:
            for block in response.iter_raw():
                if stop.is_set():
                    raise KeyboardInterrupt
                file.write(block)
                if size:
                    phase = f"Downloading {self.target.name} ({size / 1e6:,.1f} MB)"
                    progress(phase, file.tell(), size)
            file.flush()
            os.fsync(file.fileno())
        if size is not None and self.size != size:
            raise RetryableError(f"the host sent {self.size:,} of {size:,} bytes")
        if size is None and not ("Transfer-Encoding" in response.headers or self.checksum):
            self._discard()
            raise RetryableError("the host does not give the file's size, so it may not be whole")

    def _discard(self) -> None:
        self.version = _Version()
        self.path.unlink(missing_ok=True)
        self.note.unlink(missing_ok=True)


def _check_status(url: str, response: httpx.Response) -> None:
    cause = f"the host answered {response.status_code} {response.reason_phrase}"
    if response.status_code in (404, 410):
        raise Absent(url, cause, "The file may have been moved or withdrawn.")
    if is_temporary(response.status_code):
        raise RetryableError(cause, retry_after(response.headers))
    if not response.is_success:
        raise DownloadError(url, cause, "The host, or a proxy, refuses it.")
    if response.headers.get("Content-Type", "").lower().startswith("text/html"):
        raise DownloadError(url, "the host sent a web page, not the file", "Try it in a browser.")


def _extent(response: httpx.Response) -> tuple[int, int | None]:
    """Where in the file the body starts, and the size of the whole file."""
    if response.status_code != 206:
        length = response.headers.get("Content-Length")
        return 0, int(length) if length else None
    if span := re.fullmatch(r"bytes (\d+)-\d+/(\d+)", response.headers.get("Content-Range", "")):
        return int(span[1]), int(span[2])
    raise RetryableError("the host sent a part of the file without saying which")


def _published_checksum(response: httpx.Response) -> str | None:
    """The SHA-256 that the Hugging Face Hub sends with its redirect, or Azure's MD5."""
    for step in (*response.history, response):
        if found := re.fullmatch(r'"?([0-9a-f]{64})"?', step.headers.get("X-Linked-Etag", "")):
            return f"sha256:{found[1]}"
    name = "Content-MD5" if response.status_code == 200 else "x-ms-blob-content-md5"
    with suppress(ValueError):
        if len(md5 := base64.b64decode(response.headers.get(name, ""))) == 16:
            return f"md5:{md5.hex()}"
    return None
