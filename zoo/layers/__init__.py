"""The layers that the families share. The names here are for building a model of your own."""

from craftzoo.zoo.layers.encoder import FrameEncoder
from craftzoo.zoo.layers.encoders import build_encoder
from craftzoo.zoo.layers.heads import ActionHeads
from craftzoo.zoo.layers.transformer_xl import Memory, TransformerXL

__all__ = ["ActionHeads", "FrameEncoder", "Memory", "TransformerXL", "build_encoder"]
