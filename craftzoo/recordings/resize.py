"""The resize that VPT was trained with: OpenCV's `INTER_LINEAR` on uint8, bit for bit.

It does not antialias, and it rounds in fixed point. Pillow's and FFmpeg's bilinear filters differ
from it by up to 160 levels, and PyTorch's by one level, which is enough to move a boundary. OpenCV
itself would load a second FFmpeg beside PyAV's, so it is only the reference in our tests.
"""

from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

Image = NDArray[np.uint8]
Size = tuple[int, int]
"""Height and width, in pixels."""

_ONE = 2048  # Weights have 11 fractional bits.
_Tap = tuple[NDArray[np.intp], NDArray[np.int32]]


def resize(image: Image, size: Size) -> Image:
    """Resize `(H, W, 3)` to `size`. An image of that size is returned as it is."""
    height, width, _ = image.shape
    if (height, width) == size:
        return image
    rows, row_weights = _row_taps(height, size[0])
    columns, column_weights = _column_taps(width, size[1])
    picked = image[rows].reshape(2, size[0], 3 * width)  # the row above and the row below
    mixed = picked.take(columns[0], axis=2) * column_weights[0]
    if column_weights[1].any():  # not so from 640 to 128, where each pixel falls on a column
        mixed += picked.take(columns[1], axis=2) * column_weights[1]
    mixed >>= 4
    mixed *= row_weights
    mixed >>= 16
    return np.asarray((mixed[0] + mixed[1] + 2) >> 2, np.uint8).reshape(*size, 3)


def taps(source: int, target: int, *, snap_edges: bool) -> _Tap:
    """The two source positions of each target position and their weights, each `(2, target)`."""
    centre = ((np.arange(target) + 0.5) * (1 / (target / source)) - 0.5).astype(np.float32)
    if snap_edges:
        centre = centre.clip(0, source - 1)
    before = np.floor(centre)
    fraction = centre - before
    positions = np.stack([before, before + 1]).clip(0, source - 1).astype(np.intp)
    return positions, np.rint(np.stack([1 - fraction, fraction]) * _ONE).astype(np.int32)


@lru_cache(maxsize=32)
def _row_taps(source: int, target: int) -> _Tap:
    positions, weights = taps(source, target, snap_edges=False)
    return positions, weights[..., None]


@lru_cache(maxsize=32)
def _column_taps(source: int, target: int) -> _Tap:
    """Taps into rows whose three channels are interleaved."""
    positions, weights = taps(source, target, snap_edges=True)
    return (3 * positions[..., None] + np.arange(3)).reshape(2, -1), weights.repeat(3, axis=1)
