"""Inference in batches as large as a GPU's free memory allows."""

from collections.abc import Callable

import torch
from torch import Tensor

from craftzoo.errors import InputError


class FittingBatches:
    """Splits work into batches, and halves their `size` for good whenever memory runs out.

    Args:
        size: The rows in a batch, at first.
        pad: Whether to fill up a short batch, for kernels that are tuned or compiled for one shape.
    """

    def __init__(self, size: int, *, pad: bool = False) -> None:
        self.size, self._pad = size, pad

    def map(self, work: Callable[[Tensor], Tensor], rows: Tensor) -> Tensor:
        """Compute `work(rows)` in batches. `work` must treat the rows independently."""
        while True:
            try:
                return torch.cat([self._run(work, batch) for batch in torch.split(rows, self.size)])
            except torch.OutOfMemoryError as error:
                tried = self.size if self._pad else min(self.size, len(rows))
                if tried == 1:
                    raise InputError(
                        "The GPU has no memory for even one frame. Free it, or give `device='cpu'`."
                    ) from error
                self.size = tried // 2

    def _run(self, work: Callable[[Tensor], Tensor], batch: Tensor) -> Tensor:
        if not self._pad or len(batch) == self.size:
            return work(batch)
        spare = batch.new_zeros(self.size - len(batch), *batch.shape[1:])
        return work(torch.cat([batch, spare]))[: len(batch)]
