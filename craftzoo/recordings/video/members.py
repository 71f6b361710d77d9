"""A video that is stored whole inside a tar file, and is read where it lies."""

import tarfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import BinaryIO, cast

from craftzoo.io import files


@dataclass(frozen=True)
class Member:
    """The `size` bytes from `offset` on of an uncompressed tar file."""

    archive: Path
    name: str
    offset: int
    size: int

    def __str__(self) -> str:
        return f"{self.archive}, {self.name}"

    @property
    def suffix(self) -> str:
        return PurePosixPath(self.name).suffix

    @contextmanager
    def open(self, mode: str = "rb") -> Iterator[BinaryIO]:
        """As `Path.open`, but only for reading bytes."""
        info = tarfile.TarInfo(self.name)
        info.offset_data, info.size = self.offset, self.size
        with tarfile.open(self.archive, "r:") as tar, cast(BinaryIO, tar.extractfile(info)) as file:
            yield file


VideoFile = Path | Member


def size_of(file: VideoFile) -> int:
    return file.size if isinstance(file, Member) else file.stat().st_size


def fingerprint(file: VideoFile) -> str:
    if isinstance(file, Member):
        return files.digest(files.fingerprint(file.archive), file.offset)
    return files.fingerprint(file)
