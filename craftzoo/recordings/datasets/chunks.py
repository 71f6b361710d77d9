"""Rows of an array that is stored in compressed chunks."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from craftzoo.limits import EPISODE_BYTES, check_limit


class ChunkedRows:
    """Reads a Zarr or HDF5 array by whole chunks, and keeps the latest.

    A chunk may span many frames or episodes, and the libraries unpack all of it for every read.
    """

    def __init__(self, array: Any) -> None:
        self._array = array
        self._size = min(array.chunks[0], max(array.shape[0], 1)) if array.chunks else 1
        self._latest: tuple[int, NDArray[Any]] | None = None
        step_bytes = int(np.prod(array.shape[1:], dtype=object)) * array.dtype.itemsize
        check_limit("the size of a chunk", self._size * step_bytes, EPISODE_BYTES, array.name)

    def __len__(self) -> int:
        return int(self._array.shape[0])

    def between(self, start: int, stop: int) -> NDArray[Any]:
        """A copy of the rows from `start` up to `stop`, of which there is at least one."""
        firsts = range(start - start % self._size, stop, self._size)
        return np.concatenate([self._chunk(n)[max(start - n, 0) : stop - n] for n in firsts])

    def _chunk(self, first: int) -> NDArray[Any]:
        latest = self._latest  # Another thread may replace it.
        if latest is None or latest[0] != first:
            latest = self._latest = first, np.asarray(self._array[first : first + self._size])
        return latest[1]
