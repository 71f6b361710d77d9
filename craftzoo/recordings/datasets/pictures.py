"""Frames that a dataset keeps as an array or as image files, with one for each step."""

import io
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import numpy as np
import PIL.Image
from numpy.typing import NDArray

from craftzoo.errors import InputError
from craftzoo.limits import FRAME_PIXELS, FRAMES, check_limit
from craftzoo.recordings.datasets.sources import reading
from craftzoo.recordings.frames import Frames
from craftzoo.recordings.resize import Image, Size

Stored = bytes | NDArray[Any]

_SMALLEST_SIDE = 16  # pixels. A smaller grid, such as MiniGrid's 7x7, holds symbols.
_FILE_FORMATS = ("PNG", "JPEG", "WEBP", "BMP", "TIFF")  # Pillow runs a program for some others.


def is_picture(shape: Sequence[int], dtype: np.dtype[Any]) -> bool:
    """Whether one step of an array is a picture: bytes in grey or colour, or floats in colour."""
    height, width, channels = _channels_last(shape)
    fits = channels in (1, 3, 4) if dtype == np.uint8 else dtype.kind == "f" and channels == 3
    return fits and min(height, width) >= _SMALLEST_SIDE


def _channels_last(shape: Sequence[int]) -> tuple[int, ...]:
    if len(shape) == 2:
        return (*shape, 1)
    if len(shape) != 3:
        return 0, 0, 0
    return (*shape[1:], shape[0]) if shape[0] in (1, 3) and shape[2] > 4 else tuple(shape)


class StoredFrames(Frames):
    """The pictures that `load` yields for increasing steps, each an array or an image file's bytes.

    Args:
        fingerprint: As in `Frames`.
        where: Their place, for messages.
    """

    def __init__(
        self,
        length: int,
        load: Callable[[Sequence[int]], Iterable[Stored]],
        fingerprint: str,
        where: str,
    ) -> None:
        check_limit("the number of frames", length, FRAMES, where)
        if not length:
            raise InputError(f"{where}: it has no frames. Fix it or leave it out.")
        self._length, self._load, self._fingerprint, self._where = length, load, fingerprint, where
        (first,) = self._decode([0])
        self._size = first.shape[0], first.shape[1]

    def __len__(self) -> int:
        return self._length

    @property
    def size(self) -> Size:
        return self._size

    @property
    def fingerprint(self) -> str:
        return self._fingerprint

    def _decode(self, steps: Sequence[int]) -> Iterator[Image]:
        with reading(self._where):
            for step, stored in zip(steps, self._load(steps), strict=True):
                if isinstance(stored, bytes):
                    yield self._from_file(stored, step)
                else:
                    yield self._from_array(stored, step)

    def _from_file(self, content: bytes, step: int) -> Image:
        with (
            reading(f"{self._where}, frame {step}"),
            PIL.Image.open(io.BytesIO(content), formats=_FILE_FORMATS) as image,
        ):
            pixels = image.width * image.height
            check_limit("the number of pixels in a frame", pixels, FRAME_PIXELS, self._where)
            return np.array(image.convert("RGB"))

    def _from_array(self, array: NDArray[Any], step: int) -> Image:
        """Floats run from 0 to 1 in some datasets, and from 0 to 255 in others."""
        if array.ndim == 2:
            array = array[..., None]
        elif _channels_last(array.shape) != array.shape:
            array = array.transpose(1, 2, 0)
        if array.dtype.kind == "f":
            if not 0 <= array.min() <= array.max() <= 255:
                raise InputError(
                    f"{self._where}: frame {step} has values from {array.min():g} to "
                    f"{array.max():g}. Store pixels from 0 to 1, or from 0 to 255."
                )
            array = np.rint(array * 255 if array.max() <= 1 else array)
        colours = array.repeat(3, axis=2) if array.shape[2] == 1 else array[..., :3]
        return np.array(colours, np.uint8, order="C")
