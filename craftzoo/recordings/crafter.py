"""A Crafter episode, as `crafter.Recorder` and the human data set store it: one `.npz`.

Row t of the file holds image t and the action that *led to* it, so step t takes the action and the
reward of row t + 1. The last frame stays, as an idle step, because it shows the last result.
"""

import zlib
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tokenize import TokenError
from typing import Any
from zipfile import BadZipFile

import numpy as np
from numpy.lib import format as npy
from numpy.lib.npyio import NpzFile
from numpy.typing import NDArray

from craftzoo.actions.crafter import CRAFTER, NAMES, NOOP
from craftzoo.errors import InputError
from craftzoo.files import fingerprint
from craftzoo.recordings.episode import Episode, Events
from craftzoo.recordings.frames import Frames
from craftzoo.recordings.resize import Image, Size

SUFFIXES = (".npz",)
STEPS_PER_SECOND = 5.0  # The game has no clock. This is the pace of its window for human players.
_COUNTER = "achievement_"
# What zipfile, zlib and NumPy's header parser raise on damaged bytes.
_DAMAGE = (BadZipFile, zlib.error, EOFError, OSError, RuntimeError, ValueError, TokenError)


def read_crafter(path: Path) -> Episode:
    """Read everything but the images, which are unpacked when they are asked for."""
    with _opened(path) as file:
        if missing := {"image", "action"} - set(file.files):
            raise _foreign(path, f"it has no array {min(missing)!r}")
        frames = _PackedFrames(path, _image_shape(path, file))
        columns = {
            name: file[name]
            for name in file.files
            if name in ("action", "reward") or name.startswith(_COUNTER)
        }
    for name, column in columns.items():
        kinds = "iuf" if name == "reward" else "iub"
        if np.shape(column) != (len(frames),) or column.dtype.kind not in kinds:
            raise _foreign(path, f"{name!r} is not one number for each of {len(frames)} images")
    actions = np.append(columns.pop("action")[1:].astype(np.int64), NOOP)
    if actions.min() < 0 or actions.max() >= len(NAMES):
        raise _foreign(path, f"it has actions outside 0 to {len(NAMES) - 1}")
    rewards = columns.pop("reward", None)
    return Episode(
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


def _events(counters: dict[str, NDArray[Any]]) -> Events:
    """The counters are cumulative, and row t's were read when image t was drawn."""
    events = defaultdict(list)
    for name, counts in sorted(counters.items()):
        for step in np.flatnonzero(counts[1:] > counts[:-1]).tolist():
            events[step + 1].append(name.removeprefix(_COUNTER))
    return {step: tuple(events[step]) for step in sorted(events)}


def _image_shape(path: Path, file: NpzFile) -> tuple[int, ...]:
    assert file.zip is not None
    with file.zip.open("image.npy" if "image.npy" in file.zip.namelist() else "image") as member:
        first_version = npy.read_magic(member) == (1, 0)
        read_header = npy.read_array_header_1_0 if first_version else npy.read_array_header_2_0
        shape, _, dtype = read_header(member)
    if dtype != np.uint8 or len(shape) != 4 or shape[3] != 3 or 0 in shape:
        raise _foreign(path, f"'image' is {dtype} {shape}, not uint8 (T, H, W, 3)")
    return shape


def _foreign(path: Path, cause: str) -> InputError:
    return InputError(
        f"{path}: not a Crafter episode ({cause}). Give files written by `crafter.Recorder`."
    )


@contextmanager
def _opened(path: Path) -> Iterator[NpzFile]:
    try:
        with path.open("rb") as stream, NpzFile(stream, allow_pickle=False) as file:
            yield file
    except InputError:
        raise
    except (FileNotFoundError, PermissionError, IsADirectoryError) as error:
        raise InputError(f"{path}: {error.strerror}. Check the path.") from error
    except (*_DAMAGE, MemoryError) as error:
        if "allow_pickle" in str(error):
            raise _foreign(path, "it holds pickled objects, which are never loaded") from error
        raise InputError(
            f"{path}: the episode is truncated or damaged ({error}). Copy or download it again."
        ) from error


class _PackedFrames(Frames):
    def __init__(self, path: Path, shape: tuple[int, ...]) -> None:
        self._path, self._shape, self._fingerprint = path, shape, fingerprint(path)

    def __len__(self) -> int:
        return self._shape[0]

    @property
    def size(self) -> Size:
        return self._shape[1], self._shape[2]

    @property
    def fingerprint(self) -> str:
        return self._fingerprint

    def _decode(self, steps: Sequence[int]) -> Iterator[Image]:
        with _opened(self._path) as file:
            images = file["image"]
        return (images[step] for step in steps)
