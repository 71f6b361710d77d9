"""The means and scales that a model learns from its training split, before the first step."""

from collections.abc import Iterable

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from craftzoo.errors import InputError

Floats = NDArray[np.floating]

_RIDGE = 1e-3  # Inputs have a variance of about 1.
_LEAST_RESIDUAL = 1e-2  # as a share of the standard deviation


class Statistics(nn.Module):
    """A least-squares fit of `width` values to `inputs` others, which may be none.

    Attributes:
        mean: The values where the inputs are 0.
        slope: How they change with each input, `(inputs, width)`.
        deviation: The standard deviation of each value. It is 1 for one that never changes.
        scale: The standard deviation of what the fit leaves unexplained.
        fitted: Whether `fit` has run. A model that resumes or is fine-tuned keeps its statistics.
    """

    mean: Tensor
    slope: Tensor
    deviation: Tensor
    scale: Tensor
    fitted: Tensor

    def __init__(self, width: int, inputs: int = 0) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(width))
        self.register_buffer("slope", torch.zeros(inputs, width))
        self.register_buffer("deviation", torch.ones(width))
        self.register_buffer("scale", torch.ones(width))
        self.register_buffer("fitted", torch.zeros((), dtype=torch.bool))

    def fit(self, parts: Iterable[tuple[Floats, Floats]]) -> None:
        """Learn from pairs of inputs `(T, inputs)` and values `(T, width)`, one pair at a time."""
        count, origin = 0, None
        sums = [np.zeros(())] * 5
        for inputs, values in parts:
            # Measured from the first row, large values with a small spread keep their precision.
            origin = values[0].astype(np.float64) if origin is None else origin
            x, y = inputs.astype(np.float64), values - origin
            terms = x.sum(axis=0), y.sum(axis=0), x.T @ x, x.T @ y, np.square(y).sum(axis=0)
            sums, count = [old + new for old, new in zip(sums, terms, strict=True)], count + len(y)
        if origin is None:
            raise InputError("There is no recording to learn the normalisation from.")
        x, y, xx, xy, yy = (total / count for total in sums)
        xx, xy, variance = xx - np.outer(x, x), xy - np.outer(x, y), (yy - y**2).clip(min=0)
        slope = np.linalg.solve(xx + _RIDGE * np.eye(len(xx)), xy)
        left = variance - 2 * (slope * xy).sum(axis=0) + (slope * (xx @ slope)).sum(axis=0)
        deviation = np.where(variance > 0, np.sqrt(variance), 1.0)
        scale = np.sqrt(left.clip(min=0)).clip(min=_LEAST_RESIDUAL * deviation)
        found = {"mean": origin + y - x @ slope, "slope": slope, "deviation": deviation}
        for name, value in (found | {"scale": scale, "fitted": np.True_}).items():
            self.get_buffer(name).copy_(torch.as_tensor(value))
