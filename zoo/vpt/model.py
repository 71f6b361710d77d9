"""The VPT policy."""

from math import prod
from typing import Any

from torch import Tensor, nn

from craftzoo.errors import InputError
from craftzoo.zoo.layers.encoders import build_encoder
from craftzoo.zoo.layers.heads import ValueHead
from craftzoo.zoo.layers.linear import LinearUnit
from craftzoo.zoo.layers.transformer_xl import Memory, TransformerXL
from craftzoo.zoo.policy import Policy, Prediction


class VPT(Policy):
    """A frame encoder, a Transformer-XL and a head for each part of the action.

    The defaults are OpenAI's 1x size.

    Args:
        action_space: `minecraft`, `crafter`, or the `name`, `heads` and `idle` of your own game. In
            a config, `auto` takes the action space of the shards.
        encoder: The frame encoder: its `kind` and its settings. By default, IMPALA at 1x. With the
            setting `state`, it takes the state too.
        width: The transformer's width.
        heads: The number of attention heads.
        blocks: The number of transformer blocks.
        window: How many steps each block sees, the current one included.
        mlp_ratio: How much wider each block's feed-forward layer is.
        input_norm: Whether a LayerNorm precedes the blocks.
        temperature: The softmax temperature of the action heads.
        **training: The training settings. See `Cloning`.
    """

    family = "vpt"
    resizes_batches = True
    published = False
    """Whether its weights were read from OpenAI's or MineStudio's files, and not trained since."""

    def __init__(
        self,
        *,
        action_space: str | dict[str, Any] = "minecraft",
        encoder: dict[str, Any] | None = None,
        width: int = 1024,
        heads: int = 8,
        blocks: int = 4,
        window: int = 128,
        mlp_ratio: int = 4,
        input_norm: bool = False,
        temperature: float = 1.0,
        **training: Any,
    ) -> None:
        super().__init__(action_space, **training)
        self.encoder = build_encoder(encoder)
        self.embed = LinearUnit(prod(self.encoder.shape), width)
        self.input_norm = nn.LayerNorm(width) if input_norm else nn.Identity()
        self.transformer = TransformerXL(
            width=width, heads=heads, blocks=blocks, window=window, mlp_ratio=mlp_ratio
        )
        self.heads = self.build_heads(width, temperature, from_state=True)
        self.value = ValueHead(width)

    def on_fit_start(self) -> None:
        super().on_fit_start()
        self.published = False

    def predict(
        self,
        features: Tensor,
        first: Tensor | None = None,
        memory: Memory | None = None,
        goal: Tensor | None = None,
    ) -> Prediction:
        if goal is not None:
            raise InputError("VPT takes no goal. Leave it out, or load a policy that takes one.")
        embedded = self.input_norm(self.embed(features.flatten(2)))
        latent, memory = self.transformer(embedded, first, memory)
        return Prediction(self.heads(latent, features), latent, memory)
