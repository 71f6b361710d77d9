"""Refusing a training config that is past the size limits, before anything is built."""

import os
import pkgutil
from collections.abc import Mapping
from math import prod
from typing import Any

from craftzoo import limits
from craftzoo.checkpoints.sizes import TooLarge, blueprint, check_settings
from craftzoo.checkpoints.tensors import BUILD_ERRORS
from craftzoo.errors import InputError
from craftzoo.zoo.layers.encoder import FrameEncoder
from craftzoo.zoo.model import Model
from craftzoo.zoo.omnijarvis.language import new_model


def check_sizes(config: Mapping[str, Any], loaded: Model | None) -> None:
    """`config` is the parsed one. Classes of the user's own are left to their own checks."""
    data = _own_settings(config["data"])
    check_settings([data, {"devices": _whole(config["trainer"]["devices"])}], others=None)
    model = loaded or _outline(config["model"])
    encoder = dict(model.named_children()).get("encoder") if model else None
    if isinstance(encoder, FrameEncoder):
        steps = data.get("window") or data.get("clip_length") or 1
        batch = data.get("batch_size", 1) * steps * prod(encoder.size) * 3
        limits.check_limit("the size in bytes of a batch's frames", batch, limits.BATCH_BYTES)


def _own_settings(section: Mapping[str, Any] | None) -> dict[str, Any]:
    if not (section and section["class_path"].startswith("craftzoo.")):
        return {}
    return {**section.get("init_args", {}), **section.get("dict_kwargs", {})}


def _whole(value: object) -> object:
    return int(value) if isinstance(value, str) and value.isdecimal() else value


def _outline(section: Mapping[str, Any]) -> Model | None:
    if not (settings := _own_settings(section)):
        return None
    check_settings(settings)
    try:
        model: Model = blueprint(pkgutil.resolve_name(section["class_path"]), settings)
        if language := settings.get("language"):  # OmniJARVIS builds it once it has seen the data.
            blueprint(new_model, {"settings": language | {"vocab_size": 1}})
    except TooLarge:
        raise
    except BUILD_ERRORS:  # The real build says what is wrong.
        return None
    needed = sum(tensor.nbytes for tensor in (*model.parameters(), *model.buffers()))
    if hasattr(os, "sysconf"):
        memory = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
        if needed > memory:
            raise InputError(
                f"The model's weights alone need {needed / 1e9:,.0f} GB, and this machine has "
                f"{memory / 1e9:,.0f} GB of memory. Check its widths and depths."
            )
    return model
