"""A policy's output layers, for actions and for a value, and the loss of the actions."""

from collections.abc import Mapping
from urllib.parse import quote

import torch
from torch import Tensor, nn

from craftzoo.errors import InputError


class ActionHeads(nn.ModuleDict):
    """An independent categorical distribution for each head of an action space.

    With `any_names`, layers get keys made from the heads' names. A user may call a head `forward`
    or `mouse.dx`, and a submodule cannot be called that.
    """

    def __init__(
        self, width: int, heads: Mapping[str, int], temperature: float, *, any_names: bool = False
    ) -> None:
        keys = {
            head: f"of_{quote(head).replace('.', '%2E')}" if any_names else head for head in heads
        }
        super().__init__({keys[head]: nn.Linear(width, choices) for head, choices in heads.items()})
        self._keys = keys
        self.temperature = check_temperature(temperature)

    def forward(self, x: Tensor) -> dict[str, Tensor]:
        """Map `(..., D)` to each head's float32 log-probabilities, `(..., choices)`."""
        return {
            head: (self[key](x).float() / self.temperature).log_softmax(dim=-1)
            for head, key in self._keys.items()
        }


def check_temperature(temperature: float) -> float:
    if not 0 < temperature < float("inf"):
        raise InputError(f"The temperature is {temperature}. It must be above 0.")
    return temperature


def head_losses(
    log_probs: Mapping[str, Tensor], actions: Mapping[str, Tensor]
) -> dict[str, Tensor]:
    """The cloning loss: each head's negative log-likelihood of `actions`, step by step, in nats."""
    return {
        head: -scores.gather(-1, actions[head].unsqueeze(-1)).squeeze(-1)
        for head, scores in log_probs.items()
    }


class ValueHead(nn.Module):
    """The value estimate of VPT's reinforcement learning, in the units of its returns.

    Cloning gives it no gradient, which would stop DDP, so it starts frozen.
    """

    running_mean: Tensor
    running_mean_sq: Tensor
    debiasing_term: Tensor

    def __init__(self, width: int) -> None:
        super().__init__()
        self.linear = nn.Linear(width, 1).requires_grad_(False)
        self.register_buffer("running_mean", torch.zeros(1))
        self.register_buffer("running_mean_sq", torch.zeros(1))
        self.register_buffer("debiasing_term", torch.zeros(()))

    def forward(self, x: Tensor) -> Tensor:
        """Map `(..., D)` to `(...)`."""
        weight = self.debiasing_term.clamp(min=1e-5)
        mean = self.running_mean / weight
        variance = (self.running_mean_sq / weight - mean**2).clamp(min=0.01)
        value: Tensor = self.linear(x) * variance.sqrt() + mean
        return value.squeeze(-1)
