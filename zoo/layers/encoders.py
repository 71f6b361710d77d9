"""Frame encoders by name, so that a checkpoint can describe its own in plain values."""

from collections.abc import Callable, Mapping
from typing import Any

from craftzoo.zoo.layers.encoder import FrameEncoder
from craftzoo.zoo.layers.impala import ImpalaEncoder
from craftzoo.zoo.layers.keypoints import KeypointEncoder
from craftzoo.zoo.layers.patches import PatchEncoder
from craftzoo.zoo.layers.settings import build_component
from craftzoo.zoo.layers.timm_encoder import TimmEncoder

ENCODERS: dict[str, Callable[..., FrameEncoder]] = {
    "impala": ImpalaEncoder,
    "keypoints": KeypointEncoder,
    "patch": PatchEncoder,
    "timm": TimmEncoder,
}


def build_encoder(settings: Mapping[str, Any] | None) -> FrameEncoder:
    """Build the encoder that `settings["kind"]` names, with the other entries as arguments.

    The kinds are `impala` (the default), `keypoints`, `patch` and `timm`.
    """
    return build_component("encoder", ENCODERS, settings)
