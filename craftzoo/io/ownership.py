"""The one rule for outputs: craftzoo replaces or deletes only what it wrote, if that is unchanged.

Each output has a receipt with its checksum, in a hidden folder beside it. A file that has no
matching receipt is the user's. It is moved to `kept-1/` beside it, and a warning says so.
"""

import hashlib
import os
import warnings
from collections.abc import Iterable
from contextlib import suppress
from itertools import count
from pathlib import Path

from craftzoo.errors import InputError

RECEIPTS_FOLDER = ".craftzoo"


def is_ours(path: Path) -> bool:
    """Whether craftzoo wrote `path`, and it has not changed since."""
    recorded = _recorded_checksums(path)
    return bool(recorded) and _checksum(path) in recorded


def record_written(path: Path) -> None:
    """Record `path` as craftzoo's own, after appending to it or creating it as a link."""
    _write_receipt(path, [_checksum(path)])


def put_in_place(new: Path, path: Path) -> None:
    """Rename the file `new` to `path`, keeping whatever the user had there."""
    old_checksum, new_checksum = _checksum(path), _checksum(new)
    replaceable = old_checksum in (new_checksum, *_recorded_checksums(path))
    if os.path.lexists(path) and not replaceable:
        move_aside(path)
    # The receipt covers both versions, because a kill can come before or after the renaming.
    _write_receipt(path, [new_checksum, old_checksum if replaceable else None])
    new.replace(path)


def remove(path: Path) -> None:
    """Delete an output that is out of date, or move it aside if it is the user's."""
    if is_ours(path):
        path.unlink()
    elif os.path.lexists(path):
        move_aside(path)
    with suppress(OSError):
        _receipt(path).unlink()
        _receipt(path).parent.rmdir()


def move_aside(
    path: Path, why: str = "it was edited or craftzoo has no record of writing it"
) -> Path:
    """Move the user's `path` into `kept-1/`, or into `kept-2/` and so on if that has one."""
    folders = (path.with_name(f"kept-{number}") for number in count(1))
    folder = next(
        folder
        for folder in folders
        if not os.path.lexists(folder / path.name if folder.is_dir() else folder)
    )
    folder.mkdir(exist_ok=True)
    kept = path.rename(folder / path.name)
    warnings.warn(
        f"{path}: moved to {kept}, because {why}.",
        stacklevel=1,
    )
    return kept


def refuse_overwriting(inputs: Iterable[str | Path | None], outputs: Iterable[Path]) -> None:
    """Raise `InputError` if a file that a job reads is also one that it would write."""
    existing = [path for path in outputs if path.exists()]
    for given in filter(None, inputs):
        path = Path(given).expanduser()
        if path.exists() and any(path.samefile(output) for output in existing):
            raise InputError(
                f"{given}: this input would be overwritten by an output of the same name. Choose "
                "another output folder, or rename the file."
            )


def _checksum(path: Path) -> str | None:
    """The SHA-256 of a file's content or of a link's target. None for anything else."""
    if path.is_symlink():
        return "link-" + hashlib.sha256(os.fsencode(path.readlink())).hexdigest()
    if not (path.is_file() and os.access(path, os.R_OK)):
        return None
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _receipt(path: Path) -> Path:
    return path.parent / RECEIPTS_FOLDER / hashlib.sha256(os.fsencode(path.name)).hexdigest()[:32]


def _recorded_checksums(path: Path) -> list[str]:
    try:
        return _receipt(path).read_text(encoding="ascii", errors="replace").split()
    except OSError:
        return []


def _write_receipt(path: Path, checksums: Iterable[str | None]) -> None:
    _receipt(path).parent.mkdir(exist_ok=True)
    _receipt(path).write_text("\n".join(filter(None, checksums)), encoding="ascii")
