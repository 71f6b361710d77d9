"""A recording's frames, read lazily and resized on the way."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from fractions import Fraction
from itertools import repeat

import numpy as np
from numpy.typing import NDArray

from craftzoo.errors import InputError
from craftzoo.io.files import digest
from craftzoo.recordings.resize import Image, Size, resize

__all__ = ["Frames"]

NO_SIZE = (0, 0)


class Frames(ABC):
    """RGB uint8 frames, each `(H, W, 3)`. No file stays open between reads.

    `frames[t]` is one frame, and `frames[a:b]` an array `(T, H, W, 3)`.

    Attributes:
        timestamps: When a player shows each frame, and last when it ends, in seconds,
            `(T + 1,)`. None if the frames have no clock of their own. Use `Episode.times`.
        pixel_aspect: How many times wider than tall a player shows each pixel.
    """

    timestamps: NDArray[np.float64] | None = None
    pixel_aspect: Fraction = Fraction(1)

    @abstractmethod
    def __len__(self) -> int: ...

    @property
    @abstractmethod
    def size(self) -> Size:
        """Height and width as stored."""

    @property
    @abstractmethod
    def fingerprint(self) -> str:
        """A key that changes whenever the pixels may have. Kept features depend on it."""

    @abstractmethod
    def _decode(self, steps: Sequence[int]) -> Iterator[Image]:
        """Yield the frames at `steps`, which are in range and strictly increasing."""

    def read(self, steps: Sequence[int] | None = None, size: Size | None = None) -> Iterator[Image]:
        """Yield the frames at strictly increasing `steps` (all by default), resized to `size`."""
        steps = range(len(self)) if steps is None else steps
        if len(steps) == 0:
            return
        if steps[0] < 0 or steps[-1] >= len(self) or np.any(np.diff(steps) <= 0):
            raise IndexError(f"Steps must increase, and lie between 0 and {len(self) - 1}.")
        for frame in self._decode(steps):
            yield resize(frame, size or self.size)

    def stack(self, steps: Sequence[int], size: Size | None = None) -> Image:
        """The frames at `steps`, in any order and with repeats, as `(T, H, W, 3)`."""
        distinct, places = np.unique(np.asarray(steps, np.int64), return_inverse=True)
        frames = np.empty((len(distinct), *(size or self.size), 3), np.uint8)
        for place, frame in enumerate(self.read(distinct.tolist(), size)):
            frames[place] = frame
        return frames if np.array_equal(distinct, steps) else frames[places]

    def __iter__(self) -> Iterator[Image]:
        return self.read()

    def __getitem__(self, index: int | slice) -> Image:
        steps = range(len(self))[index]
        return self.stack(steps) if isinstance(steps, range) else next(self.read([steps]))


class NoFrames(Frames):
    """Stands in for the video of a recording that has none. It knows only the number of steps."""

    def __init__(self, length: int, name: str = "The recording") -> None:
        self._length, self._name = length, name

    def __len__(self) -> int:
        return self._length

    @property
    def size(self) -> Size:
        return NO_SIZE

    @property
    def fingerprint(self) -> str:
        return digest(self._length)

    def _decode(self, steps: Sequence[int]) -> Iterator[Image]:
        raise InputError(f"{self._name} has no video, and this needs its frames.")


class ArrayFrames(Frames):
    """Frames that are already in memory, `(T, H, W, 3)`. By default, they are their own key."""

    def __init__(self, array: Image, fingerprint: str | None = None) -> None:
        self._array = array
        self._fingerprint = fingerprint

    def __len__(self) -> int:
        return len(self._array)

    @property
    def size(self) -> Size:
        return self._array.shape[1], self._array.shape[2]

    @property
    def fingerprint(self) -> str:
        self._fingerprint = self._fingerprint or digest(self._array.shape, self._array.tobytes())
        return self._fingerprint

    def _decode(self, steps: Sequence[int]) -> Iterator[Image]:
        return (self._array[step] for step in steps)


class PickedFrames(Frames):
    """The frames of `source` at `picks`, which never decrease.

    They keep their timestamps, unless a frame is picked twice and so has no one time.
    """

    def __init__(self, source: Frames, picks: NDArray[np.int64]) -> None:
        self._source, self._picks = source, picks
        self.pixel_aspect = source.pixel_aspect
        if source.timestamps is not None and len(picks) and np.diff(picks).all():
            self.timestamps = source.timestamps[np.append(picks, picks[-1] + 1)]

    def __len__(self) -> int:
        return len(self._picks)

    @property
    def size(self) -> Size:
        return self._source.size

    @property
    def fingerprint(self) -> str:
        return digest(self._source.fingerprint, self._picks.tobytes())

    def _decode(self, steps: Sequence[int]) -> Iterator[Image]:
        picks, counts = np.unique(self._picks[np.asarray(steps)], return_counts=True)
        for frame, count in zip(self._source.read(picks.tolist()), counts.tolist(), strict=True):
            yield from repeat(frame, count)
