"""IMPALA's stacks with a quarter of the multiplications, and nothing between the convolutions."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from math import ceil
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from craftzoo.zoo.kernels import tiles
from craftzoo.zoo.kernels.vectors import LANES
from craftzoo.zoo.layers.linear import HAS_ONEDNN

_Floats = NDArray[np.float32]

_POINTS = tiles.IN**2
_TILES_AT_ONCE = 256  # With more, a layer's work falls out of the cache.
_PIXELS_AT_ONCE = 4 * 128 * 128  # for each thread


class _Maps(NamedTuple):
    """Feature maps `(N, H, W, C)`, with the partial sums that `tiles` describes."""

    values: _Floats
    moments: _Floats

    @classmethod
    def empty(cls, count: int, height: int, width: int, channels: int) -> "_Maps":
        values = torch.empty(count, height, width, channels).numpy()  # aligned, unlike NumPy's
        return cls(values, np.zeros((count, height, 2, LANES), np.float32))

    def normalising(self, norm: Any) -> tuple[_Floats, _Floats]:
        """The scale and the shift that a GroupNorm gives each channel, both `(N, C)`."""
        sums = self.moments.sum(axis=(1, 3), dtype=np.float64)
        mean, power = (sums / self.values[0].size).T[..., None]
        scale = _floats(norm.weight) / np.sqrt((power - mean**2).clip(min=0) + norm.eps)
        return scale.astype(np.float32), (_floats(norm.bias) - mean * scale).astype(np.float32)


class _Kernels:
    """A convolution's weights, evaluated at Winograd's points."""

    def __init__(self, weight: Tensor) -> None:
        self._source = _bits(weight).copy(order="K")
        spread = torch.from_numpy(np.kron(tiles.evaluation(3), tiles.evaluation(3))).float()
        outputs, inputs = weight.shape[:2]
        points = spread @ weight.detach().float().permute(2, 3, 0, 1).reshape(9, -1)
        self._points = points.view(_POINTS, outputs, inputs).to(weight.dtype)
        if HAS_ONEDNN:  # As a grouped 1x1 convolution. On AMD, `bmm` has under half of its speed.
            shape = [1, _POINTS * inputs, _TILES_AT_ONCE, 1]
            self._points = torch.ops.mkldnn._reorder_convolution_weight(
                self._points.view(-1, inputs, 1, 1), [0, 0], [1, 1], [1, 1], _POINTS, shape
            )

    def are_for(self, weight: Tensor) -> bool:
        """Compares the numbers, because a tensor's version misses changes through `.data`."""
        return np.array_equal(self._source, _bits(weight))

    def multiply(self, values: Tensor) -> Tensor:
        """From `(tiles, 36, C)` to `(tiles, 36, K)`."""
        if not self._points.is_mkldnn:
            return (values.transpose(0, 1) @ self._points.mT).transpose(0, 1).contiguous()
        image = values.view(1, len(values), 1, -1).permute(0, 3, 1, 2)
        products: Tensor = torch.ops.mkldnn._convolution_pointwise(
            image, self._points, None, [0, 0], [1, 1], [1, 1], _POINTS, "none", [], ""
        )
        return products.permute(0, 2, 3, 1).contiguous().view(len(values), _POINTS, -1)


_KERNELS: WeakKeyDictionary[nn.Module, _Kernels] = WeakKeyDictionary()


def run_stacks(stacks: Sequence[Any], images: Tensor) -> Tensor:
    """What IMPALA's `stacks` give for `(N, C, H, W)`. Their channels are multiples of `LANES`.

    Only the matrix products have the weights' precision. All else is float32.
    """
    for stack in stacks:
        for layer in stack.modules():
            if isinstance(layer, nn.Conv2d) and not layer.in_channels % LANES:
                known = _KERNELS.get(layer)
                if known is None or not known.are_for(layer.weight):
                    _KERNELS[layer] = _Kernels(layer.weight)

    @torch.no_grad()
    def run(some: Tensor) -> Tensor:
        maps = _first_pooled(stacks[0].widen, some)
        for place, stack in enumerate(stacks):
            maps = _refined(stack, _pooled(_convolved(stack.widen, maps).values) if place else maps)
        return torch.from_numpy(maps.values).permute(0, 3, 1, 2)

    parts = torch.split(images, max(1, _PIXELS_AT_ONCE // images[0, 0].numel()))
    return torch.cat(_in_threads(run, parts)).to(images.dtype)


def _first_pooled(conv: Any, images: Tensor) -> _Maps:
    """The first convolution, one image at a time, since its output is the largest."""
    pooled = []
    for image in torch.split(images, 1):
        if conv.layer in _KERNELS and conv.layer.bias is None:  # The IDM's has many inputs.
            _, channels, height, width = image.shape
            maps = _Maps.empty(1, height, width, channels)
            maps.values[:] = _floats(image.permute(0, 2, 3, 1))
            same = np.ones((1, channels), np.float32)
            tiles.rescale(maps.values, same, 0 * same, maps.moments)
            pooled.append(_pooled(_convolved(conv, maps).values))
        else:
            pooled.append(_pooled(_floats(conv(image).permute(0, 2, 3, 1).contiguous())))
    return _Maps(*map(np.concatenate, zip(*pooled, strict=True)))


def _pooled(values: _Floats) -> _Maps:
    count, height, width, channels = values.shape
    maps = _Maps.empty(count, ceil(height / 2), ceil(width / 2), channels)
    tiles.pool(values, *maps)
    return maps


def _refined(stack: Any, maps: _Maps) -> _Maps:
    """The rest of a stack after its pooling, in place."""
    scale, shift = maps.normalising(stack.norm)
    maps.moments.fill(0)
    tiles.rescale(maps.values, scale, shift, maps.moments)
    for block in stack.blocks:
        maps = _convolved(block.conv1, _convolved(block.conv0, maps), onto=maps)
    return maps


def _convolved(conv: Any, maps: _Maps, onto: _Maps | None = None) -> _Maps:
    """The ReLU of a normalised convolution. It is added `onto` other maps, if they are given."""
    (count, height, width, channels), layer = maps.values.shape, conv.layer
    out = onto or _Maps.empty(count, height, width, layer.out_channels)
    scale, shift = maps.normalising(conv.norm)
    out.moments.fill(0)
    total = count * ceil(height / tiles.OUT) * ceil(width / tiles.OUT)
    for first in range(0, total, _TILES_AT_ONCE):
        values = layer.weight.new_empty(min(_TILES_AT_ONCE, total - first), _POINTS, channels)
        tiles.evaluate(maps.values, scale, shift, first, _bits(values))
        products = _bits(_KERNELS[layer].multiply(values))
        tiles.interpolate(products, first, out.values, onto is not None, out.moments)
    return out


def _in_threads(work: Callable[[Tensor], Tensor], parts: Sequence[Tensor]) -> list[Tensor]:
    """The transforms use one core, so PyTorch's threads each take whole parts instead."""
    threads = torch.get_num_threads()
    if min(threads, len(parts)) == 1:
        return list(map(work, parts))
    try:
        with ThreadPoolExecutor(threads, initializer=_use_one_core) as pool:
            return list(pool.map(work, parts))
    finally:
        torch.set_num_threads(threads)  # Threads that start later take the last setting.


def _use_one_core() -> None:
    torch.get_num_threads()  # PyTorch sets a thread up at first use, which would undo what follows.
    torch.set_num_threads(1)


def _floats(tensor: Tensor) -> _Floats:
    return tensor.detach().float().numpy()


def _bits(tensor: Tensor) -> NDArray[Any]:
    """A tensor's memory as an array. NumPy has no bfloat16, so that comes as int16."""
    tensor = tensor.detach()
    return (tensor.view(torch.int16) if tensor.dtype == torch.bfloat16 else tensor).numpy()
