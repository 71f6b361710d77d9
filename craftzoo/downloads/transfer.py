"""Downloading one file: resumed, retried, verified, and only then given its name."""

import hashlib
import os
from contextlib import suppress
from dataclasses import asdict, replace
from pathlib import Path
from threading import Event

from craftzoo.documents import MALFORMED, read_json
from craftzoo.downloads.connection import (
    Absent,
    DownloadError,
    Setback,
    UnknownHost,
    Version,
    request,
)
from craftzoo.files import write_json
from craftzoo.progress import Progress, silent

RETRIES = 5
FIRST_WAIT, LONGEST_WAIT = 1.0, 60.0  # seconds
_MOST_MISMATCHES = 2


class _Mismatch(Setback):
    pass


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
    part, stop = _Part(url, target, checksum), stop or Event()
    failures, mismatches, furthest = 0, 0, part.size
    while not stop.is_set():
        try:
            part.extend(progress, stop)
            return part.finish()
        except Setback as setback:
            mismatches += isinstance(setback, _Mismatch)
            if mismatches == _MOST_MISMATCHES:
                advice = "Nothing was kept. Try later, or on another network."
                raise DownloadError(url, str(setback), advice) from setback
            failures = 0 if part.size > furthest else failures + 1
            furthest = 0 if isinstance(setback, _Mismatch) else max(furthest, part.size)
            never_online = isinstance(setback, UnknownHost) and not part.size
            if failures > (min(retries, 2) if never_online else retries):
                advice = "Check the connection, and run the same command again to resume."
                raise DownloadError(url, str(setback), advice) from setback
            stop.wait(min(max(setback.wait, FIRST_WAIT * 2 ** (failures - 1)), LONGEST_WAIT))
    raise KeyboardInterrupt


def checksum_of(path: Path, algorithm: str) -> str:
    with path.open("rb") as file:
        hashed = hashlib.file_digest(file, lambda: hashlib.new(algorithm, usedforsecurity=False))
    return f"{algorithm}:{hashed.hexdigest()}"


def mismatch(path: Path, checksum: str | None) -> str | None:
    """How the file differs from `checksum`, if it does."""
    if not checksum or (found := checksum_of(path, checksum.partition(":")[0])) == checksum:
        return None
    return f"its checksum is {found}, not {checksum}"


class _Part:
    """The start of a file, with a note of the version that it is the start of."""

    def __init__(self, url: str, target: Path, checksum: str | None) -> None:
        self.url, self.target, self.checksum = url, target, checksum
        self.path = target.with_name(f".{target.name}.part")
        self.note = target.with_name(f".{target.name}.version")
        self.version: Version | None = None
        with suppress(OSError, *MALFORMED):  # If nothing says what the part is, it is overwritten.
            noted = read_json(self.note)
            self.version = Version(**noted["version"]) if noted["url"] == url else None

    @property
    def size(self) -> int:
        return self.path.stat().st_size if self.path.exists() else 0

    def extend(self, progress: Progress, stop: Event) -> None:
        """Add what is missing, or start again if the host's file is not provably the same one."""
        known = self.version
        resumable = known and self.size < (known.size or 0) and (known.tag or known.checksum)
        done = self.size if resumable else 0
        with request(self.url, done) as answer:
            found = answer.version
            if answer.start == 0:
                done = 0
                self._begin(replace(found, checksum=self.checksum or found.checksum))
            elif not known or (answer.start, found.size, found.tag) != (
                done,
                known.size,
                known.tag,
            ):
                self.discard()
                raise Setback("the file changed on the host while it was being fetched")
            megabytes = f" ({found.size / 1e6:,.1f} MB)" if found.size else ""
            with self.path.open("ab") as file:
                for block in answer.blocks():
                    if stop.is_set():
                        raise KeyboardInterrupt
                    done += file.write(block)
                    if found.size:
                        progress(f"Downloading {self.target.name}{megabytes}", done, found.size)
                file.flush()
                os.fsync(file.fileno())
            if found.size is not None and done != found.size:
                raise Setback(f"the connection closed after {done:,} of {found.size:,} bytes")
            if found.size is None and not (answer.response.chunked or self.checksum):
                self.discard()
                raise Setback("the host does not give the file's size, so it may not be whole")

    def finish(self) -> None:
        assert self.version
        if not self.size:
            self.discard()
            raise Absent(self.url, "the file is empty", "There is nothing to fetch.")
        if fault := mismatch(self.path, self.checksum or self.version.checksum):
            self.discard()
            raise _Mismatch(f"the host sent other bytes than were published: {fault}")
        self.path.replace(self.target)
        self.discard()

    def discard(self) -> None:
        self.version = None
        self.path.unlink(missing_ok=True)
        self.note.unlink(missing_ok=True)

    def _begin(self, version: Version) -> None:
        self.discard()
        self.version = version
        write_json(self.note, {"url": self.url, "version": asdict(version)})
