"""How every family is optimised: AdamW, a linear warm-up, and an optional cosine decay."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from torch import nn
from torch.optim import AdamW
from torch.optim.lr_scheduler import LambdaLR

from craftzoo.errors import InputError


@dataclass(frozen=True)
class OptimizerConfig:
    """The settings that matter only to training. `Model` and `Cloning` describe them."""

    learning_rate: float
    weight_decay: float
    warmup_steps: int
    decay_to: float | None
    gradient_checkpointing: bool = False
    skip_still_camera: bool = False

    def __post_init__(self) -> None:
        for name in ("learning_rate", "weight_decay", "warmup_steps", "decay_to"):
            value = getattr(self, name)
            if value is not None and not 0 <= value < math.inf:
                raise InputError(f"The model's {name} is {value}. It must be 0 or more.")

    def optimizer(self, model: nn.Module) -> AdamW:
        """Biases and the scales of norms are not decayed."""
        weights = [weight for weight in model.parameters() if weight.requires_grad]
        groups: list[dict[str, Any]] = [
            {"params": [weight for weight in weights if weight.ndim > 1]},
            {"params": [weight for weight in weights if weight.ndim <= 1], "weight_decay": 0.0},
        ]
        return AdamW(groups, lr=self.learning_rate, weight_decay=self.weight_decay, foreach=True)

    def schedule(
        self, optimizer: AdamW, steps: float, budget_used: Callable[[], float] | None = None
    ) -> LambdaLR:
        """The schedule for a fit of `steps` optimiser steps. Without decay, they are not used.

        If the fit also has a budget, the decay follows whichever of the two is nearer its end.
        """
        steps = steps if steps >= 0 else math.inf
        if self.decay_to is not None and steps == math.inf and budget_used is None:
            raise InputError(
                "The model's decay_to needs to know where training ends. Set `trainer.max_steps`, "
                "or `model.decay_to=None`."
            )

        def factor(step: int) -> float:
            if step < self.warmup_steps:
                return (step + 1) / self.warmup_steps
            if self.decay_to is None:
                return 1.0
            done = (step - self.warmup_steps) / max(steps - self.warmup_steps, 1)
            done = min(max(done, budget_used() if budget_used else 0.0), 1.0)
            return self.decay_to + (1 - self.decay_to) * (1 + math.cos(math.pi * done)) / 2

        return LambdaLR(optimizer, factor)
