"""Frame encoders by name, so that a checkpoint can describe its own in plain values."""

from collections.abc import Callable, Mapping
from inspect import signature
from typing import Any

from craftzoo.errors import InputError
from craftzoo.zoo.layers.encoder import FrameEncoder
from craftzoo.zoo.layers.impala import ImpalaEncoder

ENCODERS: dict[str, Callable[..., FrameEncoder]] = {"impala": ImpalaEncoder}


def build_encoder(settings: Mapping[str, Any]) -> FrameEncoder:
    """Build the encoder that `settings["kind"]` names, with the other entries as arguments."""
    arguments = dict(settings)
    kind = arguments.pop("kind", None)
    if kind not in ENCODERS:
        raise InputError(f"Unknown encoder kind {kind!r}. Choose one of: {', '.join(ENCODERS)}.")
    known = signature(ENCODERS[kind]).parameters
    if unknown := sorted(arguments.keys() - known.keys()):
        raise InputError(
            f"The {kind} encoder has no setting {unknown[0]!r}. It has: {', '.join(known)}."
        )
    return ENCODERS[kind](**arguments)
