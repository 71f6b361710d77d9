"""A policy's output layers, for actions and for a value, and the loss of the actions."""

from collections.abc import Mapping
from urllib.parse import quote

import torch
from torch import Tensor, nn

from craftzoo.errors import InputError
from craftzoo.zoo.layers.linear import Linear
from craftzoo.zoo.layers.mixture import Mixture, MixtureHead

_NUMBERS = "numbers"


class ActionDistribution(dict[str, Tensor]):
    """Each discrete head's log-probabilities, and in `numbers` the mixture for the other heads."""

    numbers: Mixture | None = None

    @classmethod
    def of(cls, log_probs: Mapping[str, Tensor], numbers: Mixture | None) -> "ActionDistribution":
        distribution = cls(log_probs)
        distribution.numbers = numbers
        return distribution


def mixture_of(log_probs: Mapping[str, Tensor]) -> Mixture | None:
    """The distribution of the number heads, if there are any. A plain dict has none."""
    return log_probs.numbers if isinstance(log_probs, ActionDistribution) else None


class ActionHeads(nn.ModuleDict):
    """An independent categorical distribution for each discrete head, and a mixture for `numbers`.

    With `any_names`, layers get keys made from the heads' names. A user may call a head `forward`
    or `mouse.dx`, and a submodule cannot be called that.
    """

    def __init__(
        self,
        width: int,
        heads: Mapping[str, int],
        temperature: float,
        *,
        any_names: bool = False,
        numbers: MixtureHead | None = None,
    ) -> None:
        keys = {
            head: f"of_{quote(head).replace('.', '%2E')}" if any_names else head for head in heads
        }
        super().__init__({keys[head]: Linear(width, choices) for head, choices in heads.items()})
        self.update({} if numbers is None else {_NUMBERS: numbers})
        self._keys = keys
        self.temperature = check_temperature(temperature)

    def forward(self, x: Tensor, features: Tensor | None = None) -> ActionDistribution:
        """Map `(..., D)` to each head's float32 log-probabilities, `(..., choices)`.

        Heads that were built `from_state` also take the encoder's `features`.
        """
        log_probs = {
            head: (self[key](x).float() / self.temperature).log_softmax(dim=-1)
            for head, key in self._keys.items()
        }
        if isinstance(numbers := self._modules.get(_NUMBERS), MixtureHead):
            return ActionDistribution.of(log_probs, numbers.predict(x, features, self.temperature))
        return ActionDistribution(log_probs)


def check_temperature(temperature: float) -> float:
    if not 0 < temperature < float("inf"):
        raise InputError(f"The temperature is {temperature}. It must be above 0.")
    return temperature


def head_losses(
    log_probs: Mapping[str, Tensor], actions: Mapping[str, Tensor]
) -> dict[str, Tensor]:
    """The cloning loss: each head's negative log-likelihood of `actions`, step by step, in nats."""
    numbers = mixture_of(log_probs)
    return {
        head: -scores.gather(-1, actions[head].unsqueeze(-1)).squeeze(-1)
        for head, scores in log_probs.items()
    } | (numbers.losses(actions) if numbers else {})


def likeliest_actions(log_probs: Mapping[str, Tensor]) -> dict[str, Tensor]:
    """Each head's likeliest index, or number."""
    numbers = mixture_of(log_probs)
    indices = {head: scores.argmax(dim=-1) for head, scores in log_probs.items()}
    return indices | (numbers.likeliest() if numbers else {})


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
