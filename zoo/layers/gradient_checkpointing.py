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
    """A module whose methods can run under gradient checkpointing, if `recomputes` is set."""

    recomputes = False

    def checkpointed(self, work: Callable[..., T], *inputs: Any, **options: Any) -> T:
        """Call `work`, under gradient checkpointing if that is on."""
        if self.recomputes and torch.is_grad_enabled():
            result: T = checkpoint(work, *inputs, use_reentrant=False, **options)
            return result
        return work(*inputs, **options)

    def checkpointed_in_chunks(self, work: Callable[[Tensor], Tensor], frames: Tensor) -> Tensor:
        """As `checkpointed`, a few frames at a time. `work` must treat frames independently."""
        if self.recomputes and torch.is_grad_enabled():
            parts = torch.split(frames, _FRAMES_AT_ONCE)
            return torch.cat([self.checkpointed(work, few) for few in parts])
        return work(frames)


def set_recomputing(model: nn.Module, on: bool) -> None:
    """Turn checkpointing on or off. Modules with BatchNorm are skipped: it would update twice."""
    for part in model.modules():
        if isinstance(part, GradientCheckpointing):
            part.recomputes = on and not any(isinstance(m, _BatchNorm) for m in part.modules())
