"""IMPALA's convolutions with a quarter of the multiplications, for inference on a CPU.

This is Winograd's F(4x4, 3x3) (Lavin and Gray 2016). A 6x6 tile of the input and the kernel are
both taken as polynomials and evaluated at 6x6 points, where convolving is multiplying. The 4x4
tile of output is interpolated from those 36 products, where a direct convolution needs 144.

As PyTorch operations, the two transforms cost most of what they save. Numba does each in one pass.
"""

from math import ceil

import numba
import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from craftzoo.zoo.layers.impala import Conv

_Floats = NDArray[np.float32]

_OUT, _IN = 4, 6  # the sides of a tile
_POINTS = (0, 2 / 3, -2 / 3, 3 / 2, -3 / 2)  # and infinity. These round less than 0, ±1 and ±2.
_TILES_AT_ONCE = 256  # With more, a layer's work falls out of the cache.


def use_winograd(network: nn.Module) -> int:
    """Replace the normalised convolutions of a float32 `network`, and say how many there were.

    It can then no longer be trained or saved.
    """
    count = 0
    for parent in list(network.modules()):
        for name, child in parent.named_children():
            if isinstance(child, Conv) and isinstance(child.norm, nn.GroupNorm):
                setattr(parent, name, _WinogradConv(child.norm, child.layer))
                count += 1
    return count


def _evaluation(terms: int) -> NDArray[np.float64]:
    """The matrix from a polynomial's `terms` coefficients to its value at each point."""
    return np.vstack([np.vander(_POINTS, terms, increasing=True), np.eye(terms)[-1]])


_TO_POINTS = np.ascontiguousarray(np.linalg.inv(_evaluation(_IN)).T, np.float32)
_FROM_POINTS = np.ascontiguousarray(_evaluation(_OUT).T, np.float32)


class _WinogradConv(nn.Module):
    """Gives what `Conv` does, with channels last in memory."""

    def __init__(self, norm: nn.GroupNorm, layer: nn.Conv2d) -> None:
        super().__init__()
        self._norm = norm
        spread = torch.from_numpy(np.kron(_evaluation(3), _evaluation(3))).float()
        kernels = layer.weight.detach().permute(2, 3, 1, 0)
        self._kernels = (spread @ kernels.reshape(9, -1)).view(-1, *kernels.shape[2:])  # (36, C, K)

    def forward(self, x: Tensor) -> Tensor:
        height, width = x.shape[2:]
        rows, columns = ceil(height / _OUT), ceil(width / _OUT)
        result = x.new_empty(len(x), rows * _OUT, columns * _OUT, self._kernels.shape[2])
        count = max(1, _TILES_AT_ONCE // (rows * columns))
        maps = x.permute(0, 2, 3, 1).contiguous()
        for some, out in zip(torch.split(maps, count), torch.split(result, count), strict=True):
            values = x.new_empty(_IN * _IN, len(some) * rows * columns, x.shape[1])
            _evaluate(some.numpy(), *self._scale_and_shift(some), values.numpy())
            _interpolate(torch.bmm(values, self._kernels).numpy(), out.numpy())
        return result[:, :height, :width].permute(0, 3, 1, 2)

    def _scale_and_shift(self, maps: Tensor) -> tuple[_Floats, _Floats]:
        """What the norm does to each channel of `(N, H, W, C)`, both `(N, C)`."""
        lines = maps.flatten(2)  # Short sums round less.
        mean = lines.mean(dim=2).mean(dim=1, keepdim=True)
        power = torch.linalg.vector_norm(lines, dim=2).square().mean(dim=1, keepdim=True)
        variance = (power / lines.shape[2] - mean.square()).clamp(min=0)
        scale = self._norm.weight * (variance + self._norm.eps).rsqrt()
        return scale.numpy(), (self._norm.bias - mean * scale).numpy()


_kernel = numba.njit(nogil=True, cache=True, fastmath={"contract"})


@_kernel
def _mix(
    weights: _Floats, source: _Floats, start: int, step: int, target: _Floats, at: int, length: int
) -> None:
    """Write the weighted sum of six runs of `source`, which begin `step` apart, to `target`."""
    # Unsigned places spare the test for negative ones, which would keep this from vectorising.
    first, gap, to = numba.uint64(start), numba.uint64(step), numba.uint64(at)
    a, b, c, d, e, f = weights
    for offset in range(numba.uint64(length)):
        i = first + offset
        j = i + gap + gap + gap
        near = a * source[i] + b * source[i + gap] + c * source[i + gap + gap]
        far = d * source[j] + e * source[j + gap] + f * source[j + gap + gap]
        target[to + offset] = near + far


@_kernel
def _evaluate(maps: _Floats, scale: _Floats, shift: _Floats, values: _Floats) -> None:
    """Normalise and pad `maps` `(N, H, W, C)`, and fill `values` `(36, tiles, C)`."""
    count, height, width, channels = maps.shape
    rows, columns = -(-height // _OUT), -(-width // _OUT)
    band = np.zeros((_IN, columns * _OUT + 2, channels), np.float32)  # a row of tiles
    line = np.empty(band[0].size, np.float32)
    source, target = band.reshape(-1), values.reshape(-1)
    for image in range(count):
        for row in range(rows):
            for place in range(_IN):
                y = row * _OUT + place - 1
                if not 0 <= y < height:
                    band[place] = 0
                    continue
                for x in range(width):
                    for c in range(channels):
                        scaled = maps[image, y, x, c] * scale[image, c]
                        band[place, x + 1, c] = scaled + shift[image, c]
            for i in range(_IN):
                _mix(_TO_POINTS[i], source, 0, len(line), line, 0, len(line))
                for j in range(_IN):
                    tile = (((i * _IN + j) * count + image) * rows + row) * columns
                    for x in range(columns):
                        start, at = x * _OUT * channels, (tile + x) * channels
                        _mix(_TO_POINTS[j], line, start, channels, target, at, channels)


@_kernel
def _interpolate(products: _Floats, maps: _Floats) -> None:
    """Fill `maps` `(N, H, W, K)`, whose sides are whole tiles, from `products` `(36, tiles, K)`."""
    count, height, width, channels = maps.shape
    point, run = products[0].size, width // _OUT * channels
    lines = np.empty(_IN * run, np.float32)
    source, target = products.reshape(-1), maps.reshape(-1)
    for y in range(count * height):
        for j in range(_IN):
            start = j * point + y // _OUT * run
            _mix(_FROM_POINTS[y % _OUT], source, start, _IN * point, lines, j * run, run)
        for x in range(width):
            start, at = x // _OUT * channels, (y * width + x) * channels
            _mix(_FROM_POINTS[x % _OUT], lines, start, run, target, at, channels)
