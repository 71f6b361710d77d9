"""Frame encoders by name, so that a checkpoint can describe its own in plain values."""

from collections.abc import Callable, Mapping
from typing import Any

from craftzoo.errors import InputError
from craftzoo.zoo.layers.encoder import FrameEncoder
from craftzoo.zoo.layers.impala import ImpalaEncoder
from craftzoo.zoo.layers.keypoints import KeypointEncoder
from craftzoo.zoo.layers.patches import PatchEncoder
from craftzoo.zoo.layers.settings import build_component
from craftzoo.zoo.layers.state import StateEncoder
from craftzoo.zoo.layers.timm_encoder import TimmEncoder

NO_FRAMES = "none"
ENCODERS: dict[str, Callable[..., FrameEncoder]] = {
    "impala": ImpalaEncoder,
    "keypoints": KeypointEncoder,
    "patch": PatchEncoder,
    "timm": TimmEncoder,
}


def build_encoder(
    settings: Mapping[str, Any] | None, kinds: Mapping[str, Callable[..., FrameEncoder]] = ENCODERS
) -> FrameEncoder:
    """Build the encoder that `settings["kind"]` names, with the other entries as arguments.

    The kinds are `impala` (the default), `keypoints`, `patch` and `timm`. The entry `state`, such
    as `{"columns": ["x", "y"]}`, makes it take the state too. The kind `none` takes only that.
    """
    settings = dict(settings or {})
    state, frames = settings.pop("state", None), None
    if settings.get("kind") != NO_FRAMES:
        frames = build_component("encoder", kinds, settings)
    if state is None and frames:
        return frames
    if not isinstance(state, Mapping):
        raise InputError("The encoder's `state` must name columns, as in {columns: [x, y]}.")
    return build_component("encoder", {"state": StateEncoder}, state, frames)
