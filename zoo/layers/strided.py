"""A Transformer-XL whose memory holds every few steps, so that it can train on such rows."""

from typing import Any

import torch
from torch import Tensor

from craftzoo.zoo.layers.transformer_xl import Memory, TransformerXL


class StridedTransformerXL(TransformerXL):
    """A step attends to itself and to the steps `stride`, `2 * stride` and so on before it.

    Neighbouring frames are nearly the same. Skipping them lets a window reach further back, and a
    training batch of the same size show more situations.
    """

    def __init__(self, *, stride: int, **sizes: Any) -> None:
        super().__init__(**sizes)
        self.stride = stride

    def spaced(self, x: Tensor, first: Tensor | None) -> tuple[Tensor, Memory]:
        """Transform rows `(B, T, D)` whose steps are already `stride` apart."""
        return super().forward(x, first)

    def forward(
        self, x: Tensor, first: Tensor | None = None, memory: Memory | None = None
    ) -> tuple[Tensor, Memory]:
        """Transform consecutive steps. They take turns at `stride` memories, which form a queue."""
        blocks, outputs = len(self.blocks), []
        if memory is None:
            empty = (x.new_zeros(len(x), *self._past_shape),) * blocks * self.stride
            memory = Memory(empty, x.new_zeros(len(x), dtype=torch.int64))
        queue, age = memory.past, memory.age
        for step in range(x.shape[1]):
            age = age if first is None else age * ~first[:, step]
            own = Memory(queue[:blocks], age // self.stride)
            output, own = super().forward(x[:, step, None], None, own)
            outputs.append(output)
            queue, age = (*queue[blocks:], *own.past), age + 1
        return torch.cat(outputs, dim=1), Memory(queue, age)
