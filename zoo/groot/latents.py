"""The two forms of GROOT's goal."""

from collections.abc import Sequence

from craftzoo.zoo.groot.fsq import CodeHead
from craftzoo.zoo.groot.gaussian import GaussianHead

Latent = int | Sequence[int]
"""The width of a Gaussian goal, or the levels of a quantised one."""


def latent_head(width: int, latent: Latent, log_variance: float = 0.0) -> GaussianHead | CodeHead:
    """A posterior's last layer. A Gaussian's log-variance starts near `log_variance`."""
    if isinstance(latent, int):
        return GaussianHead(width, latent, log_variance)
    return CodeHead(width, latent)
