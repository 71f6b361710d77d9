"""CLIP's two transformers (Radford et al. 2021), for a frame and for a text."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from craftzoo.errors import InputError
from craftzoo.zoo.layers.encoder import FrameEncoder

HEAD_WIDTH = 64
_MEAN, _STD = (0.3331, 0.3245, 0.3051), (0.2439, 0.2493, 0.2873)  # of MineCLIP's videos


def attend(query: Tensor, key: Tensor, value: Tensor, *, causal: bool = False) -> Tensor:
    """Attention over `(N, L, D)`, with a head for every 64 channels."""
    heads = max(query.shape[-1] // HEAD_WIDTH, 1)
    q, k, v = (x.view(*x.shape[:2], heads, -1).transpose(1, 2) for x in (query, key, value))
    mixed = functional.scaled_dot_product_attention(q, k, v, is_causal=causal)
    return mixed.transpose(1, 2).flatten(2)


def check_width(width: int) -> None:
    if width < 1 or (width > HEAD_WIDTH and width % HEAD_WIDTH):
        raise InputError(f"A width of {width} cannot be divided into heads of {HEAD_WIDTH}.")


def normal(*shape: int, std: float) -> nn.Parameter:
    return nn.Parameter(torch.randn(shape) * std)


class Block(nn.Module):
    """Pre-norm, with CLIP's sigmoid approximation of GELU."""

    def __init__(self, width: int, *, causal: bool) -> None:
        super().__init__()
        check_width(width)
        self.causal = causal
        self.attention_norm, self.mlp_norm = nn.LayerNorm(width), nn.LayerNorm(width)
        self.qkv, self.out = nn.Linear(width, 3 * width), nn.Linear(width, width)
        self.up, self.down = nn.Linear(width, 4 * width), nn.Linear(4 * width, width)

    def forward(self, x: Tensor) -> Tensor:
        query, key, value = self.qkv(self.attention_norm(x)).chunk(3, dim=-1)
        mixed: Tensor = self.out(attend(query, key, value, causal=self.causal))
        x = x + mixed
        hidden = self.up(self.mlp_norm(x))
        change: Tensor = self.down(hidden * torch.sigmoid(1.702 * hidden))
        return x + change


class ImageTower(FrameEncoder):
    """A vision transformer. The defaults are ViT-B/16 at MineCLIP's frame size."""

    def __init__(
        self,
        *,
        size: Sequence[int] = (160, 256),
        patch: int = 16,
        width: int = 768,
        blocks: int = 12,
        features: int = 512,
    ) -> None:
        super().__init__()
        rows, columns = size
        if not 1 <= patch <= min(size):
            raise InputError(f"A patch of {patch} pixels does not fit in {rows}x{columns} frames.")
        self.size, self.shape = (rows, columns), (features,)
        self.patches = nn.Conv2d(3, width, patch, stride=patch, bias=False)
        self.class_token = normal(width, std=width**-0.5)
        self.positions = normal(1 + (rows // patch) * (columns // patch), width, std=width**-0.5)
        self.input_norm, self.norm = nn.LayerNorm(width), nn.LayerNorm(width)
        self.blocks = nn.Sequential(*(Block(width, causal=False) for _ in range(blocks)))
        self.projection = normal(width, features, std=width**-0.5)

    def encode(self, images: Tensor) -> Tensor:
        mean, std = images.new_tensor([_MEAN, _STD])[..., None, None]
        patches = self.patches((images - mean) / std).flatten(2).transpose(1, 2)
        tokens = torch.cat([self.class_token.expand(len(images), 1, -1), patches], dim=1)
        tokens = self.blocks(self.input_norm(tokens + self.positions))
        features: Tensor = self.norm(tokens[:, 0]) @ self.projection
        return features


class TextTower(nn.Module):
    """A causal transformer, read at the end token, which has the largest id."""

    def __init__(self, tokens: int, length: int, width: int, blocks: int, features: int) -> None:
        super().__init__()
        self.embedding = nn.Embedding(tokens, width)
        nn.init.normal_(self.embedding.weight, std=0.02)
        self.positions = normal(length, width, std=0.01)
        self.blocks = nn.Sequential(*(Block(width, causal=True) for _ in range(blocks)))
        self.norm = nn.LayerNorm(width)
        self.projection = normal(width, features, std=width**-0.5)

    def forward(self, ids: Tensor) -> Tensor:
        """Map `(B, L)` to `(B, features)`."""
        ends = ids.argmax(dim=1)
        used = int(ends.max()) + 1  # Nothing that follows the end can reach it.
        x = self.blocks(self.embedding(ids[:, :used]) + self.positions[:used])
        features: Tensor = self.norm(x[torch.arange(len(ids)), ends]) @ self.projection
        return features
