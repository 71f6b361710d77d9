"""Frame features on disk, so that cutting again costs only the transformer."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache
from math import prod
from pathlib import Path
from typing import BinaryIO

import numpy as np
from numpy.typing import NDArray

from craftzoo.io.files import digest, replacing
from craftzoo.recordings.frames import Frames
from craftzoo.recordings.resize import Size

_VERSION = 1  # Raise it when reading or resizing gives other pixels.
_ITEM_BYTES = 4
_WIDEST = 256  # of the vectors that detectors compare
_VALUES_AT_ONCE = 2**22


@lru_cache(maxsize=1)
def projection(width: int) -> NDArray[np.float32]:
    """A fixed random matrix that shortens vectors of `width`, and about keeps their distances."""
    if width <= _WIDEST:
        return np.eye(width, dtype=np.float32)
    signs = np.random.RandomState(0).randint(0, 2, (width, _WIDEST), np.int8)  # a frozen stream
    return np.divide(2 * signs - 1, _WIDEST, dtype=np.float32)


@dataclass(frozen=True)
class FeatureFile:
    """The features of one recording: `shape[0]` rows of raw float32, read a few at a time."""

    path: Path
    shape: tuple[int, ...]

    def is_whole(self) -> bool:
        size = self.path.stat().st_size if self.path.exists() else 0
        return size == _ITEM_BYTES * prod(self.shape)

    def read(self, start: int, stop: int) -> NDArray[np.float32]:
        row = prod(self.shape[1:])
        values = np.fromfile(
            self.path, np.float32, count=(stop - start) * row, offset=_ITEM_BYTES * start * row
        )
        return values.reshape(stop - start, *self.shape[1:])

    def directions(self) -> NDArray[np.float32]:
        """Every row as a short vector of length 1."""
        count, width = self.shape[0], prod(self.shape[1:])
        matrix, chunk = projection(width), max(1, _VALUES_AT_ONCE // width)
        vectors = np.empty((count, matrix.shape[1]), np.float32)
        for start in range(0, count, chunk):
            rows = self.read(start, min(start + chunk, count)).reshape(-1, width)
            rows = rows if width <= _WIDEST else rows @ matrix
            vectors[start : start + chunk] = rows / (np.linalg.norm(rows, axis=1)[:, None] + 1e-12)
        return vectors

    @contextmanager
    def writing(self) -> Iterator[BinaryIO]:
        with replacing(self.path, cache=True) as temporary, temporary.open("wb") as file:
            yield file


def delete_features(folder: Path) -> None:
    """Delete the features that are kept in `folder`, and no other file."""
    for path in folder.glob("[0-9a-f]" * 32 + ".f32"):
        path.unlink()


@dataclass(frozen=True)
class FeatureStore:
    """Names the features of one encoder in a folder, which other encoders and runs may share.

    Attributes:
        encoder_key: Changes with the encoder's weights, structure and precision.
        size: The size of the frames that it takes.
        shape: The shape of a frame's features.
    """

    folder: Path
    encoder_key: str
    size: Size
    shape: tuple[int, ...]

    def file(self, frames: Frames, steps: NDArray[np.int64]) -> FeatureFile:
        key = digest(_VERSION, self.encoder_key, self.size, frames.fingerprint, steps.tobytes())
        return FeatureFile(self.folder / f"{key}.f32", (len(steps), *self.shape))
