"""Overlapping windows over a video of any length, as in VPT's labelling."""

from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from typing import TypeVar

import torch
from torch import Tensor

Frame = TypeVar("Frame")


def slide(
    frames: Iterable[Frame], encode: Callable[[list[Frame]], Tensor], window: int, reach: int
) -> Iterator[tuple[Tensor, slice]]:
    """Yield each window's features, and the positions in it to keep. Each frame is kept once.

    Windows move by half their length and keep their middle half. The first also keeps its start,
    and the last, which is the first to be short, its end.

    The features equal `encode` of the window. As a frame's depend only on its neighbours within
    `reach`, those of the overlap are reused, apart from the ones near either window's edge.
    """
    frames, half, quarter = iter(frames), window // 2, window // 4
    held = list(islice(frames, window))
    if not held:
        return
    features, start = encode(held), 0
    while len(held) == window:
        yield features, slice(start, window - quarter)
        held, start = held[half:] + list(islice(frames, half)), quarter
        if half <= 4 * reach:
            features = encode(held)
        else:
            head, tail = encode(held[: 2 * reach]), encode(held[half - 2 * reach :])
            features = torch.cat([head[:reach], features[half + reach : -reach], tail[reach:]])
    yield features, slice(start, None)
