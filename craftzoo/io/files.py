"""Writing files so that a killed run never leaves a partial one under its final name."""

import csv
import hashlib
import io
import json
import os
import re
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO
from uuid import uuid4

from filelock import FileLock, Timeout

from craftzoo.errors import InputError, full_disk
from craftzoo.io.ownership import put_in_place

if TYPE_CHECKING:
    from numpy.typing import NDArray

_FORMULA = re.compile(r"\s*[=+\-@]|[\t\r]")  # how a cell starts if a spreadsheet would run it
_SAMPLES, _SAMPLE_BYTES = 32, 16_384
_PARTIAL_FILES = f".{'[0-9a-f]' * 32}.partial"  # as `replacing` names them


@contextmanager
def replacing(path: Path, *, cache: bool = False) -> Iterator[Path]:
    """Yield a temporary path beside `path`, and rename it to `path` if the block succeeds.

    A file of the user's at `path` is moved aside (see `craftzoo.io.ownership`). A full disk raises
    a plain `OSError` that names `path`. For that, give `torch.save` an open file and not the path.

    Args:
        path: The final name.
        cache: Whether `path` is named by a hash, so that no file of the user's can be there. Such
            files, and hidden ones, are replaced without a check.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary = path.with_name(f".{uuid4().hex}.partial")
    try:
        with temporary.open("wb") as held:
            _claim(held)
            yield temporary
            with temporary.open("rb+") as written:  # Some writers put another file in its place.
                os.fsync(written.fileno())
        if cache or path.name.startswith("."):
            temporary.replace(path)
        else:
            put_in_place(temporary, path)
    except (OSError, RuntimeError) as error:
        if full := full_disk(error):
            raise OSError(full.errno, os.strerror(full.errno or 0), str(path)) from None
        raise
    finally:
        temporary.unlink(missing_ok=True)


def remove_partial_files(folder: Path) -> None:
    """Delete what killed runs left in `folder`, but not what live ones are writing."""
    for path in folder.glob(_PARTIAL_FILES):
        with suppress(OSError):
            with path.open("rb+") as file:
                abandoned = _claim(file)
            if abandoned:
                path.unlink()


def _claim(file: BinaryIO) -> bool:
    """Lock `file` until it is closed or this process dies. False if another has it."""
    if sys.platform != "win32":  # There, a file that is open cannot be deleted anyway.
        import fcntl

        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except OSError as error:  # Some network file systems have no locks.
            return not isinstance(error, BlockingIOError)
    return True


def write_bytes(path: Path, content: bytes, *, cache: bool = False) -> None:
    with replacing(path, cache=cache) as temporary:
        temporary.write_bytes(content)


def write_npy(path: Path, array: "NDArray[Any]") -> None:
    """Save through memory, because `np.save` can miss a full disk when it writes a file itself."""
    import numpy as np

    np.save(content := io.BytesIO(), array)
    write_bytes(path, content.getvalue())


def write_text(path: Path, text: str, *, cache: bool = False) -> None:
    with replacing(path, cache=cache) as temporary:
        temporary.write_text(text, encoding="utf-8", errors="backslashreplace")


def write_json(path: Path, value: object, *, cache: bool = False) -> None:
    write_text(path, json.dumps(value, indent=2) + "\n", cache=cache)


def write_json_lines(path: Path, rows: Iterable[object]) -> None:
    with replacing(path) as temporary, temporary.open("w", encoding="utf-8") as file:
        file.writelines(json.dumps(row) + "\n" for row in rows)


def as_text_cell(cell: object) -> object:
    """A leading apostrophe tells a spreadsheet that a user's text is no formula."""
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell


def from_text_cell(cell: str) -> str:
    """The text that `as_text_cell` was given."""
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell[1:]) else cell


def csv_text(rows: Iterable[Iterable[object]]) -> str:
    """`rows` as CSV, in which no text is a formula."""
    csv.writer(text := io.StringIO(), lineterminator="\n").writerows(
        map(as_text_cell, row) for row in rows
    )
    return text.getvalue()


def digest(*parts: object) -> str:
    """A short key for JSON values and `bytes`, the same in every process."""
    hashed = hashlib.sha256()
    for part in parts:
        data = part if isinstance(part, bytes) else json.dumps(part, sort_keys=True).encode()
        hashed.update(len(data).to_bytes(8, "little") + data)
    return hashed.hexdigest()[:32]


def stamp(path: Path) -> str:
    """A key that changes when the file does, without reading it. It survives a move."""
    status = path.stat()
    return digest(path.name, status.st_size, status.st_mtime_ns)


def fingerprint(path: Path) -> str:
    """A `stamp` plus samples of the content, to tell apart two files of one name and size."""
    return digest(stamp(path), *_samples(path))


def content_key(path: Path) -> str:
    """A key of the size and of samples of the content alone. It survives a copy."""
    return digest(path.stat().st_size, *_samples(path))


def _samples(path: Path) -> Iterator[bytes]:
    size = path.stat().st_size
    with path.open("rb") as file:
        for place in range(_SAMPLES + 1):
            file.seek(max(size - _SAMPLE_BYTES, 0) * place // _SAMPLES)
            yield file.read(_SAMPLE_BYTES)


@contextmanager
def owning(folder: Path, *, wait: float = 0, job: str = "") -> Iterator[None]:
    """Create `folder` and keep other runs out of it. A killed process releases it.

    If another run has it, this one gives up after `wait` seconds. A run that names a `job` keeps
    out only others of that job.
    """
    try:
        folder.mkdir(parents=True, exist_ok=True)
        lock = FileLock(folder / f".lock{job and '-'}{job}", timeout=wait).acquire()
    except Timeout:
        raise InputError(
            f"{folder}: another run is writing here. Wait for it, or choose another folder."
        ) from None
    except OSError as error:
        raise InputError(
            f"{folder}: cannot write here ({error.strerror}). Choose another folder."
        ) from error
    with lock:
        remove_partial_files(folder)
        yield
