"""The base classes of readers, which turn a path into recordings, and the table of built-in ones.

A package adds a reader with an entry point in the group `craftzoo.readers`.
"""

import os
import sys
import warnings
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache, partial
from pathlib import Path
from stat import S_ISREG
from typing import ClassVar

from craftzoo.errors import InputError
from craftzoo.io.files import digest, stamp
from craftzoo.plugins import import_class, registered
from craftzoo.recordings.episode import Episode, Source

__all__ = ["FileReader", "ReadOptions", "RecordingReader"]

READERS = {
    "lerobot": "craftzoo.recordings.datasets.lerobot:LeRobotReader",
    "minari": "craftzoo.recordings.datasets.minari:MinariReader",
    "robomimic": "craftzoo.recordings.datasets.robomimic:RobomimicReader",
    "zarr": "craftzoo.recordings.datasets.replay_buffer:ReplayBufferReader",
    "webdataset": "craftzoo.recordings.datasets.webdataset:WebDatasetReader",
    "crafter": "craftzoo.recordings.reading:CrafterReader",
    "video": "craftzoo.recordings.reading:VideoReader",
    "table": "craftzoo.recordings.game.without_video:TableReader",
    "shards": "craftzoo.corpus.inputs:ShardReader",
}


@dataclass(frozen=True)
class ReadOptions:
    """What the user chose about reading. Each reader uses the options that apply to its format.

    Attributes:
        cursor: A PNG to draw as the mouse cursor in Minecraft's menus, in place of our own arrow.
        camera: Which video to read, in a dataset that has several for each episode, or `none`.
    """

    cursor: str | Path | None = None
    camera: str | None = None


class RecordingReader(ABC):
    """Recognises the paths of one format, and lists the recordings that each path holds.

    A path is a file, a folder that is a whole dataset, a URL or a dataset's id. It goes to the
    first reader that recognises it, and installed readers are asked before built-in ones. A folder
    that no reader recognises is searched, and the readers are asked about everything in it.

    Attributes:
        holds_copies: Whether the format holds copies of other recordings, as shards do. A search
            then skips it, so that no recording is found twice, and its names are never changed.
    """

    holds_copies: ClassVar[bool] = False

    def __init__(self, options: ReadOptions | None = None) -> None:
        self.options = options or ReadOptions()

    @abstractmethod
    def recognises(self, path: str) -> bool:
        """Whether `path` is meant to be in this format, even if it is damaged.

        This is called for every file of a search, so it must be quick and must not raise.
        """

    @abstractmethod
    def sources(self, path: str) -> Iterable[Source]:
        """List the recordings at `path` without opening them. Their names must differ.

        Raises:
            InputError: They cannot be listed. If only one recording is damaged, list it all the
                same, and raise the error when it is opened.
        """

    def why_not(self, path: Path) -> str | None:
        """Why a file that is named like this format's is not recognised, and what to do instead."""
        return None


class FileReader(RecordingReader):
    """A reader for a format with one recording in each file. Set `suffixes` and write `read`.

    Attributes:
        suffixes: How the names of its files end, in lower case, such as `(".npz",)`.
        version: Raise it when `read` changes, so that cached results are made again.
    """

    suffixes: ClassVar[Sequence[str]]
    version: ClassVar[int] = 1

    @abstractmethod
    def read(self, path: Path) -> Episode:
        """Open the file `path`, which exists, or raise `InputError`."""

    def dependencies(self, path: Path) -> Sequence[Path]:
        """The other files that `read` uses, such as a log. A change to one changes the stamp."""
        return ()

    def recognises(self, path: str) -> bool:
        is_local = "://" not in path and not os.path.isdir(path)  # noqa: PTH112
        return is_local and path.lower().endswith(tuple(self.suffixes))

    def sources(self, path: str) -> list[Source]:
        file, location = Path(path), os.path.abspath(path)  # noqa: PTH100
        try:
            stamps = [stamp(part) for part in (file, *self.dependencies(file))]
            weight = file.stat().st_size
        except OSError:  # `open` reports it.
            stamps, weight = [], 0
        key = digest(self.version, location, stamps)
        return [Source(file.name, location, key, weight, partial(self._open, file))]

    def _open(self, path: Path) -> Episode:
        check_recording(path, self.suffixes)
        return self.read(path)


def check_recording(path: Path, suffixes: Sequence[str], kind: str = "recording") -> None:
    """Refuse a path that is not a file with one of `suffixes`."""
    try:
        is_file = S_ISREG(path.stat().st_mode)
        if path.is_dir():
            os.scandir(path).close()  # A search lists a folder that it may not enter.
    except FileNotFoundError:
        cause = "This link leads nowhere" if path.is_symlink() else "No such file or folder"
        raise InputError(f"{path}: {cause}. Check the path.") from None
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}. Check the path.") from error
    if not is_file or not path.name.lower().endswith(tuple(suffixes)):
        raise InputError(f"{path}: not a {kind}. Give a file ending in {', '.join(suffixes)}.")
    if path.name.startswith("._"):
        raise InputError(
            f"{path}: this is macOS's note on {path.name[2:]}. Give that file instead."
        )


def all_readers(options: ReadOptions) -> list[RecordingReader]:
    """One of each reader, in the order in which they are asked about a path."""
    return [reader(options) for reader in _classes(tuple(sys.path))]


@lru_cache(maxsize=1)
def _classes(search_path: tuple[str, ...]) -> list[type[RecordingReader]]:
    """Listing entry points is slow, so it is done again only when `sys.path` has changed."""
    installed = []
    for name, path in sorted(registered("reader", READERS).items()):
        try:
            if name not in READERS:
                installed.append(import_class(path, RecordingReader))
        except InputError as error:
            warnings.warn(f"The installed reader {name} was skipped. {error}", stacklevel=1)
    return [*installed, *(import_class(path, RecordingReader) for path in READERS.values())]


def reader_of(path: str, readers: Sequence[RecordingReader]) -> RecordingReader | None:
    return next((reader for reader in readers if reader.recognises(path)), None)


def file_suffixes(readers: Sequence[RecordingReader]) -> list[str]:
    return [suffix for one in readers if isinstance(one, FileReader) for suffix in one.suffixes]


def unrecognised(path: str, readers: Sequence[RecordingReader]) -> InputError:
    """The error for a path that none of `readers` recognises."""
    of_datasets = (r.why_not(Path(path)) for r in readers if not isinstance(r, FileReader))
    if reason := next(filter(None, of_datasets), None):
        return InputError(f"{path}: {reason}")
    try:
        check_recording(Path(path), file_suffixes(readers))
    except InputError as error:
        return error
    named = (
        r for r in readers if isinstance(r, FileReader) and path.lower().endswith((*r.suffixes,))
    )
    reason = next(filter(None, (reader.why_not(Path(path)) for reader in named)), None)
    return InputError(
        f"{path}: {reason or 'it is named like a recording, but holds none. Check the file.'}"
    )
