"""The two forms of GROOT's goal: a Gaussian, or a quantised code."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn

from craftzoo.zoo.groot.fsq import CodeHead

Latent = int | Sequence[int]
"""The width of a Gaussian goal, or the levels of a quantised one."""


class Gaussian(NamedTuple):
    """Independent normal channels. Both fields are `(B, G)` float32."""

    mean: Tensor
    log_variance: Tensor

    def sample(self) -> Tensor:
        return self.mean + (self.log_variance / 2).exp() * torch.randn_like(self.mean)

    def kl(self, other: "Gaussian") -> Tensor:
        """KL(self || other) in nats, summed over the channels, `(B,)`."""
        log_ratio = self.log_variance - other.log_variance
        distance = (self.mean - other.mean).square() * (-other.log_variance).exp()
        return (log_ratio.exp() + distance - 1 - log_ratio).sum(dim=-1) / 2


class GaussianHead(nn.Module):
    """Two linear layers. The log-variance starts near `log_variance`."""

    def __init__(self, width: int, goal_width: int, log_variance: float = 0.0) -> None:
        super().__init__()
        self.mean = nn.Linear(width, goal_width)
        self.log_variance = nn.Linear(width, goal_width)
        nn.init.constant_(self.log_variance.bias, log_variance)

    def forward(self, x: Tensor) -> Gaussian:
        return Gaussian(self.mean(x).float(), self.log_variance(x).float())


def latent_head(width: int, latent: Latent, log_variance: float = 0.0) -> GaussianHead | CodeHead:
    """A posterior's last layer. A Gaussian's log-variance starts near `log_variance`."""
    if isinstance(latent, int):
        return GaussianHead(width, latent, log_variance)
    return CodeHead(width, latent)
