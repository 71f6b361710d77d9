"""A Crafter episode, as `crafter.Recorder` and the human data set store it: one `.npz`.

Row t of the file holds image t and the action that *led to* it, so step t takes the action and the
reward of row t + 1. The last frame stays, as an idle step, because it shows the last result.
"""

import zlib
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from io import BytesIO
from math import prod
from pathlib import Path
from tokenize import TokenError
from typing import IO, Any, NamedTuple
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile, ZipInfo

import numpy as np
from numpy.lib import format as npy
from numpy.typing import NDArray

from craftzoo.actions.crafter import CRAFTER, NAMES, NOOP
from craftzoo.errors import InputError
from craftzoo.io.files import fingerprint
from craftzoo.limits import EPISODE_BYTES, FRAME_PIXELS, FRAMES, check_limit
from craftzoo.recordings.episode import Episode, Events
from craftzoo.recordings.frames import Frames
from craftzoo.recordings.idle_runs import check_idle_runs
from craftzoo.recordings.resize import Image, Size

STEPS_PER_SECOND = 5.0  # The game has no clock. This is the pace of its window for human players.
_COUNTER = "achievement_"
_HEADER_BYTES = 4096
# What zipfile, zlib and NumPy's header parser raise on damaged bytes.
_DAMAGE = (BadZipFile, zlib.error, EOFError, OSError, RuntimeError, ValueError, TokenError)


def read_crafter(path: Path) -> Episode:
    """Read everything but the images, which are unpacked when they are asked for."""
    with _opened(path) as archive:
        members = {member.filename.removesuffix(".npy"): member for member in archive.infolist()}
        if missing := {"image", "action"} - set(members):
            raise _foreign(path, f"it has no array {min(missing)!r}")
        frames = _PackedFrames(path, members["image"], _header(path, archive, members["image"]))
        names = [n for n in members if n in ("action", "reward") or n.startswith(_COUNTER)]
        check_limit(
            "the number of actions, rewards and counts", len(names) * len(frames), FRAMES, path
        )
        columns = {}
        for name in names:
            shape, dtype, start = _header(path, archive, members[name])
            if shape != (len(frames),) or dtype.kind not in ("iuf" if name == "reward" else "iub"):
                raise _foreign(path, f"{name!r} is not one number for each of {len(frames)} images")
            with archive.open(members[name]) as stream:
                columns[name] = np.frombuffer(stream.read(members[name].file_size)[start:], dtype)
    actions = np.append(columns.pop("action")[1:].astype(np.int64), NOOP)
    if actions.min() < 0 or actions.max() >= len(NAMES):
        raise _foreign(path, f"it has actions outside 0 to {len(NAMES) - 1}")
    rewards = columns.pop("reward", None)
    episode = Episode(
        name=path.name,
        frames=frames,
        fps=STEPS_PER_SECOND,
        action_space=CRAFTER,
        actions=CRAFTER.encode(actions),
        idle=actions == NOOP,
        events=_events(columns),
        rewards=None if rewards is None else np.append(rewards[1:], 0).astype(np.float32),
        warnings=() if columns else (f"{path}: it has no achievement counters, so no events.",),
    )
    return check_idle_runs(episode, path, "Record it again, or leave it out.")


def _events(counters: dict[str, NDArray[Any]]) -> Events:
    """The counters are cumulative, and row t's were read when image t was drawn."""
    events = defaultdict(list)
    for name, counts in sorted(counters.items()):
        for step in np.flatnonzero(counts[1:] > counts[:-1]).tolist():
            events[step + 1].append(name.removeprefix(_COUNTER))
    return {step: tuple(events[step]) for step in sorted(events)}


class _Header(NamedTuple):
    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    start: int  # of the values


def _header(path: Path, archive: ZipFile, member: ZipInfo) -> _Header:
    """What an array declares. NumPy's own reader would take that much memory on trust."""
    if member.compress_type not in (ZIP_STORED, ZIP_DEFLATED):
        raise _foreign(path, "it is compressed in a way that NumPy does not write")
    with archive.open(member) as stream:
        head = BytesIO(stream.read(_HEADER_BYTES))
    first_version = npy.read_magic(head) == (1, 0)
    read_header = npy.read_array_header_1_0 if first_version else npy.read_array_header_2_0
    shape, by_columns, dtype = read_header(head)
    if dtype.hasobject:
        raise _foreign(path, "it holds pickled objects, which are never loaded")
    if by_columns:
        raise _foreign(path, f"{member.filename} is in Fortran's order")
    size = prod(shape) * dtype.itemsize
    check_limit(f"the number of bytes in {member.filename}", size, EPISODE_BYTES, path)
    if min(shape, default=0) < 0 or head.tell() + size != member.file_size:
        raise ValueError(f"{member.filename} does not have the size of {dtype} {shape}")
    return _Header(shape, dtype, head.tell())


def _foreign(path: Path, cause: str) -> InputError:
    return InputError(
        f"{path}: not a Crafter episode ({cause}). Give files written by `crafter.Recorder`."
    )


@contextmanager
def _opened(path: Path) -> Iterator[ZipFile]:
    try:
        with ZipFile(path) as archive:
            yield archive
    except InputError:
        raise
    except (FileNotFoundError, PermissionError, IsADirectoryError) as error:
        raise InputError(f"{path}: {error.strerror}. Check the path.") from error
    except _DAMAGE as error:
        raise InputError(
            f"{path}: the episode is truncated or damaged ({error}). Copy or download it again."
        ) from error


class _PackedFrames(Frames):
    """Unpacked one at a time, so that an episode of any length takes little memory."""

    def __init__(self, path: Path, member: ZipInfo, header: _Header) -> None:
        shape, dtype, self._start = header
        if dtype != np.uint8 or len(shape) != 4 or shape[3] != 3 or 0 in shape:
            raise _foreign(path, f"'image' is {dtype} {shape}, not uint8 (T, H, W, 3)")
        check_limit("the number of frames", shape[0], FRAMES, path)
        check_limit("the number of pixels in a frame", shape[1] * shape[2], FRAME_PIXELS, path)
        self._path, self._member, self._shape = path, member, shape
        self._fingerprint = fingerprint(path)

    def __len__(self) -> int:
        return self._shape[0]

    @property
    def size(self) -> Size:
        return self._shape[1], self._shape[2]

    @property
    def fingerprint(self) -> str:
        return self._fingerprint

    def _decode(self, steps: Sequence[int]) -> Iterator[Image]:
        size = prod(self._shape[1:])
        with _opened(self._path) as archive, archive.open(self._member) as stream:
            for step in steps:
                _skip(stream, self._start + step * size - stream.tell())
                image = np.frombuffer(bytearray(stream.read(size)), np.uint8)
                if step == steps[-1]:  # The checksum is compared at the end.
                    _skip(stream, self._member.file_size)
                yield image.reshape(self._shape[1:])


def _skip(stream: IO[bytes], count: int) -> None:
    """Read past up to `count` bytes. A seek would turn the checksum off."""
    while count and (block := stream.read(min(count, 2**20))):
        count -= len(block)
