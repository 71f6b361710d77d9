"""GROOT's layers as in MineStudio: attention among the cells of a frame, and among frames."""

import torch
from torch import Tensor, nn

from craftzoo.errors import InputError
from craftzoo.zoo.groot.fsq import Code
from craftzoo.zoo.groot.latents import Gaussian, GaussianHead, Latent, latent_head
from craftzoo.zoo.groot.padding import masked_mean, unpack
from craftzoo.zoo.layers.gradient_checkpointing import GradientCheckpointing
from craftzoo.zoo.layers.readout import Grid


class AttentionPool(GradientCheckpointing):
    """Transformer layers without position embeddings, then the mean of the tokens."""

    def __init__(self, width: int, heads: int, layers: int, dropout: float) -> None:
        super().__init__()
        if heads < 1 or width % heads:
            raise InputError(f"{heads} attention heads do not divide a token's width, {width}.")
        self.layers = nn.ModuleList(
            nn.TransformerEncoderLayer(width, heads, 2 * width, dropout, batch_first=True)
            for _ in range(layers)
        )

    def forward(self, tokens: Tensor, mask: Tensor | None = None) -> Tensor:
        """Map `(N, L, D)` to `(N, D)`, leaving out the tokens where `mask` `(N, L)` is false."""
        for layer in self.layers:
            hidden = None if mask is None else ~mask
            tokens = self.checkpointed(layer, tokens, src_key_padding_mask=hidden)
        return tokens.mean(dim=1) if mask is None else masked_mean(tokens, mask)


def _tokens(grids: Tensor) -> Tensor:
    return grids.flatten(2).transpose(1, 2)


class AttentionPosterior(nn.Module):
    """Pools each frame, then the frames. The order of the frames is ignored."""

    def __init__(
        self,
        grid: Grid,
        latent: Latent,
        *,
        heads: int = 8,
        frame_layers: int = 2,
        clip_layers: int = 4,
        dropout: float = 0.1,
    ) -> None:
        super().__init__()
        self.frame = AttentionPool(grid[0], heads, frame_layers, dropout)
        self.clip = AttentionPool(grid[0], heads, clip_layers, dropout)
        self.head = latent_head(grid[0], latent)

    def forward(self, grids: Tensor, mask: Tensor) -> Gaussian | Code:
        """Encode clips, given the grids of the frames where `mask` `(B, K)` is true."""
        return self.head.forward(self.clip(unpack(self.frame(_tokens(grids)), mask), mask))


class AttentionPrior(nn.Module):
    """The distribution of the goal, given only the first frame."""

    def __init__(
        self, grid: Grid, goal_width: int, *, heads: int = 8, layers: int = 2, dropout: float = 0.1
    ) -> None:
        super().__init__()
        self.frame = AttentionPool(grid[0], heads, layers, dropout)
        self.head = GaussianHead(grid[0], goal_width)

    def forward(self, grids: Tensor) -> Gaussian:
        return self.head.forward(self.frame(_tokens(grids)))


class AttentionFuser(nn.Module):
    """Pools a frame with the goal as one more token."""

    def __init__(
        self,
        grid: Grid,
        width: int,
        goal_width: int,
        *,
        heads: int = 8,
        layers: int = 2,
        dropout: float = 0.1,
    ) -> None:
        super().__init__()
        self.goal = nn.Identity() if goal_width == grid[0] else nn.Linear(goal_width, grid[0])
        self.frame = AttentionPool(grid[0], heads, layers, dropout)
        self.output = nn.Identity() if width == grid[0] else nn.Linear(grid[0], width)

    def forward(self, grids: Tensor, goal: Tensor) -> Tensor:
        tokens = torch.cat([_tokens(grids), self.goal(goal).unsqueeze(1)], dim=1)
        fused: Tensor = self.output(self.frame(tokens))
        return fused
