"""STEVE-1's prior (Lifshitz et al. 2023): from a text's embedding to that of a fitting clip."""

from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor, nn

from craftzoo.errors import InputError
from craftzoo.zoo.groot.latents import Gaussian
from craftzoo.zoo.layers.settings import check_at_least
from craftzoo.zoo.metrics import Ratio
from craftzoo.zoo.model import Model, Objective


class Prior(Model):
    """A conditional VAE over MineCLIP's embeddings. The defaults are the published sizes.

    Args:
        width: The length of MineCLIP's embeddings, G.
        hidden: The width of the two hidden layers of its encoder, and of its decoder.
        latent_width: The length of the latent.
        kl_weight: The weight of the KL divergence. As in the original, that is summed over the
            pairs of all ranks, while the squared error is averaged.
        embedded_by: The fingerprint of the MineCLIP that it learnt from. A fit fills it in.
        **training: The training settings. See `Model`.
    """

    family = "steve1_prior"
    datamodule_class = "craftzoo.datamodules.EmbeddingDataModule"
    batch_keys = ("video", "text")

    def __init__(
        self,
        *,
        width: int = 512,
        hidden: int = 512,
        latent_width: int = 512,
        kl_weight: float = 1.0,
        embedded_by: str | None = None,
        **training: Any,
    ) -> None:
        super().__init__(**training)
        check_at_least(1, width=width, hidden=hidden, latent_width=latent_width)
        check_at_least(0, kl_weight=kl_weight)
        self.width, self.latent_width, self.kl_weight = width, latent_width, kl_weight
        self.posterior = _mlp(2 * width, hidden, 2 * latent_width)
        self.decoder = _mlp(latent_width + width, hidden, width)

    def encode(self, video: Tensor, text: Tensor) -> Gaussian:
        """The latent's mean and log-variance, given both embeddings of each pair, `(B, G)`."""
        return Gaussian(*self.posterior(torch.cat([video, text], dim=-1)).float().chunk(2, dim=-1))

    def decode(self, latent: Tensor, text: Tensor) -> Tensor:
        video: Tensor = self.decoder(torch.cat([latent, text], dim=-1))
        return video

    def sample(
        self, text: Tensor, *, generator: torch.Generator | None = None, deterministic: bool = False
    ) -> Tensor:
        """A goal for each text's embedding, both `(B, G)`.

        Args:
            text: From `MineCLIP.encode_text`, not normalised.
            generator: Draws the latent. It may be on another device than the model.
            deterministic: Use a latent of zeros, and draw nothing.
        """
        if text.ndim != 2 or text.shape[1] != self.width:
            raise InputError(
                f"This prior takes embeddings of shape (B, {self.width}), not {tuple(text.shape)}. "
                "Use the MineCLIP that it was trained with."
            )
        device = self.device if generator is None else generator.device
        latent = torch.zeros(len(text), self.latent_width, device=device)
        if not deterministic:
            latent.normal_(generator=generator)
        weight = next(self.parameters())
        return self.decode(latent.to(weight), text.to(weight))

    forward = sample

    def objective(self, phase: str, batch: Mapping[str, Any]) -> Objective:
        """The loss of a batch from `EmbeddingDataModule`. Scoring draws no random numbers."""
        kept = batch["meaning"] >= 0
        video, text = batch["video"][kept], batch["text"][kept]
        posterior = self.encode(video, text)
        latent = posterior.sample() if phase == "train" else posterior.mean
        error = (self.decode(latent, text) - video).square().mean(dim=1).sum()
        kl = posterior.kl(Gaussian(torch.zeros_like(latent), torch.zeros_like(latent))).sum()
        rows, ranks = kept.sum(), self.trainer.world_size
        all_rows = self.trainer.strategy.all_gather(rows).sum()
        share = error / all_rows + self.kl_weight * kl
        ratios: dict[str, Ratio] = {
            "loss": (share, 1 / ranks),
            "squared_error": (error, rows),
            "kl": (kl, rows),
        }
        return Objective(share * ranks, ratios, rows)  # DDP takes the mean over the ranks.


def _mlp(inputs: int, hidden: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(
        nn.Linear(inputs, hidden),
        nn.LayerNorm(hidden),
        nn.ReLU(),
        nn.Linear(hidden, hidden),
        nn.LayerNorm(hidden),
        nn.ReLU(),
        nn.Linear(hidden, outputs),
    )
