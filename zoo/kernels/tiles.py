"""The two transforms of Winograd's F(4x4, 3x3) (Lavin and Gray 2016), and IMPALA's pooling.

A 6x6 tile of the input and the kernel are both taken as polynomials and evaluated at 6x6 points,
where convolving is multiplying. The 4x4 tile of output is interpolated from those 36 products,
where a direct convolution needs 144.

Maps are `(N, H, W, C)`, with C a multiple of `LANES`. Each kernel also does the normalising, the
ReLU and the adding around it, and gathers `moments` for the next normalisation, so that a map is
read once. `moments` is `(N, H, 2, LANES)`: partial sums of the values and of their squares.
"""

from typing import Any

import numba
import numpy as np
from numpy.typing import NDArray

from craftzoo.zoo.kernels.vectors import LANES, load, maximum, splat, store

_Floats = NDArray[np.float32]

OUT, IN = 4, 6  # the sides of a tile
_A, _B = 2 / 3, 3 / 2  # The points are 0, ±A, ±B and infinity. These round less than ±1 and ±2.
_kernel = numba.njit(nogil=True, cache=True)
_helper = numba.njit(forceinline=True)


def evaluation(terms: int) -> NDArray[np.float64]:
    """The matrix from a polynomial's `terms` coefficients to its value at each point."""
    return np.vstack([np.vander((0, _A, -_A, _B, -_B), terms, increasing=True), np.eye(terms)[-1]])


_T = np.ascontiguousarray(np.linalg.inv(evaluation(IN)).T, np.float32)


@_helper
def _to_points(d0: Any, d1: Any, d2: Any, d3: Any, d4: Any, d5: Any) -> Any:
    """`_T` times six vectors. Opposite points share their even terms and their odd terms."""
    even_a = splat(_T[1, 2]) * d2 + splat(_T[1, 4]) * d4
    odd_a = splat(_T[1, 1]) * d1 + splat(_T[1, 3]) * d3
    even_b = splat(_T[3, 2]) * d2 + splat(_T[3, 4]) * d4
    odd_b = splat(_T[3, 1]) * d1 + splat(_T[3, 3]) * d3
    first = splat(_T[0, 0]) * d0 + splat(_T[0, 2]) * d2 + splat(_T[0, 4]) * d4
    last = splat(_T[5, 1]) * d1 + splat(_T[5, 3]) * d3 + splat(_T[5, 5]) * d5
    return first, even_a + odd_a, even_a - odd_a, even_b + odd_b, even_b - odd_b, last


@_helper
def _from_points(m0: Any, m1: Any, m2: Any, m3: Any, m4: Any, m5: Any) -> Any:
    even_a, odd_a, even_b, odd_b = m1 + m2, m1 - m2, m3 + m4, m3 - m4
    return (
        m0 + even_a + even_b,
        splat(_A) * odd_a + splat(_B) * odd_b,
        splat(_A**2) * even_a + splat(_B**2) * even_b,
        splat(_A**3) * odd_a + splat(_B**3) * odd_b + m5,
    )


@_helper
def _six(array: Any, start: int, step: int) -> Any:
    a, b, c = load(array, start), load(array, start + step), load(array, start + 2 * step)
    start += 3 * step
    return a, b, c, load(array, start), load(array, start + step), load(array, start + 2 * step)


@_helper
def _corner(tile: int, height: int, width: int) -> tuple[int, int, int]:
    """The image, row and column at which a tile's output starts."""
    rows, columns = -(-height // OUT), -(-width // OUT)
    return tile // (rows * columns), tile // columns % rows * OUT, tile % columns * OUT


@_helper
def _gather(moments: _Floats, image: int, row: int, total: Any, squares: Any) -> None:
    at = (image * moments.shape[1] + row) * 2 * LANES
    store(moments, at, load(moments, at) + total)
    store(moments, at + LANES, load(moments, at + LANES) + squares)


@_kernel
def evaluate(maps: _Floats, scale: _Floats, shift: _Floats, first: int, values: Any) -> None:
    """Fill `values` `(tiles, 36, C)` from tile `first` on, after a `(N, C)` scale and shift."""
    _, height, width, channels = maps.shape
    patch = np.empty(IN * IN * LANES, np.float32)
    for tile in range(len(values)):
        image, top, left = _corner(first + tile, height, width)
        for c in range(0, channels, LANES):
            times, plus = load(scale, image * channels + c), load(shift, image * channels + c)
            for i in range(IN):
                for j in range(IN):
                    y, x, value = top + i - 1, left + j - 1, splat(0)
                    if 0 <= y < height and 0 <= x < width:
                        at = ((image * height + y) * width + x) * channels + c
                        value = load(maps, at) * times + plus
                    store(patch, (i * IN + j) * LANES, value)
            for j in range(IN):
                column = _to_points(*_six(patch, j * LANES, IN * LANES))
                for i in range(IN):
                    store(patch, (i * IN + j) * LANES, column[i])
            for i in range(IN):
                row = _to_points(*_six(patch, i * IN * LANES, LANES))
                for j in range(IN):
                    store(values, ((tile * IN + i) * IN + j) * channels + c, row[j])


@_kernel
def interpolate(products: Any, first: int, maps: _Floats, add: bool, moments: _Floats) -> None:
    """Write the ReLU of `products` `(tiles, 36, K)` to `maps`, or `add` it, from tile `first`."""
    _, height, width, channels = maps.shape
    patch = np.empty(OUT * IN * LANES, np.float32)
    for tile in range(len(products)):
        image, top, left = _corner(first + tile, height, width)
        total = squares = splat(0)
        for c in range(0, channels, LANES):
            for j in range(IN):
                start = (tile * IN * IN + j) * channels + c
                column = _from_points(*_six(products, start, IN * channels))
                for i in range(OUT):
                    store(patch, (i * IN + j) * LANES, column[i])
            for i in range(min(OUT, height - top)):
                row = _from_points(*_six(patch, i * IN * LANES, LANES))
                for j in range(OUT):
                    if left + j < width:
                        at = ((image * height + top + i) * width + left + j) * channels + c
                        value = maximum(row[j], splat(0))
                        if add:
                            value = value + load(maps, at)
                        store(maps, at, value)
                        total, squares = total + value, squares + value * value
        _gather(moments, image, top, total, squares)


@_kernel
def pool(maps: _Floats, pooled: _Floats, moments: _Floats) -> None:
    """Write the ReLU of the maximum of each 3x3 window, at a stride of 2."""
    count, height, width, channels = maps.shape
    _, rows, columns, _ = pooled.shape
    for image in range(count):
        for row in range(rows):
            for column in range(columns):
                total = squares = splat(0)
                for c in range(0, channels, LANES):
                    centre = ((image * height + 2 * row) * width + 2 * column) * channels + c
                    value = maximum(load(maps, centre), splat(0))
                    for i in range(-1, 2):
                        for j in range(-1, 2):
                            y = min(max(2 * row + i, 0), height - 1)
                            x = min(max(2 * column + j, 0), width - 1)
                            at = ((image * height + y) * width + x) * channels + c
                            value = maximum(value, load(maps, at))
                    store(pooled, ((image * rows + row) * columns + column) * channels + c, value)
                    total, squares = total + value, squares + value * value
                _gather(moments, image, row, total, squares)


@_kernel
def rescale(maps: _Floats, scale: _Floats, shift: _Floats, moments: _Floats) -> None:
    """Scale and shift the channels of `maps` in place."""
    count, height, width, channels = maps.shape
    for image in range(count):
        for y in range(height):
            total = squares = splat(0)
            for x in range(width):
                for c in range(0, channels, LANES):
                    at, own = (
                        ((image * height + y) * width + x) * channels + c,
                        image * channels + c,
                    )
                    value = load(maps, at) * load(scale, own) + load(shift, own)
                    store(maps, at, value)
                    total, squares = total + value, squares + value * value
            _gather(moments, image, y, total, squares)
