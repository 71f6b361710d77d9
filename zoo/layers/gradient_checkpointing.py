"""Gradient checkpointing: activations are dropped, and computed again for the backward pass."""

from collections.abc import Callable
from typing import Any, TypeVar

import torch
from torch import Tensor, nn
from torch.nn.modules.batchnorm import _BatchNorm
from torch.utils.checkpoint import checkpoint

T = TypeVar("T")

_FRAMES_AT_ONCE = 32


class GradientCheckpointing(nn.Module):
    """A module that marks which of its work may be done twice to save memory."""

    recomputes = False

    def recomputed(self, work: Callable[..., T], *inputs: Any, **options: Any) -> T:
        """`work(*inputs, **options)`."""
        if self.recomputes and torch.is_grad_enabled():
            result: T = checkpoint(work, *inputs, use_reentrant=False, **options)
            return result
        return work(*inputs, **options)

    def recomputed_by_frames(self, work: Callable[[Tensor], Tensor], frames: Tensor) -> Tensor:
        """`work(frames)`, if it treats each on its own. Few then have activations at once."""
        if self.recomputes and torch.is_grad_enabled():
            parts = torch.split(frames, _FRAMES_AT_ONCE)
            return torch.cat([self.recomputed(work, few) for few in parts])
        return work(frames)


def set_recomputing(model: nn.Module, on: bool) -> None:
    """Switch every part of `model` but those with batch statistics, which it would change."""
    for part in model.modules():
        if isinstance(part, GradientCheckpointing):
            part.recomputes = on and not any(isinstance(m, _BatchNorm) for m in part.modules())
