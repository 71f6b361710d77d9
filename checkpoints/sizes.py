"""Refusing a model that is past the size limits, before it takes any memory.

Every model goes through `blueprint`, whether its settings come from a config or a checkpoint.
"""

import re
import threading
from collections.abc import Callable, Iterator, Mapping
from math import prod
from typing import Any, TypeVar

import torch
from torch import Tensor, nn

from craftzoo import limits
from craftzoo.errors import InputError
from craftzoo.limits import check_limit

Model = TypeVar("Model", bound=nn.Module)

# Limits go by a setting's name, at any depth, so that they also cover new models and `timm`.
_BY_NAME = {
    r"(\w+_)?(blocks|layers?|depth)": limits.DEPTH,
    r"window|clip_length|turns|thought_length": limits.WINDOW,
    r"batch_size": limits.BATCH_SIZE,
    r"num_workers|devices": limits.PROCESSES,
}
_GAME = "action_space"  # A game's definition has limits of its own.
_UNLIMITED = re.compile(rf"(\w+_)?(seed|steps)|horizon|rope_theta|{_GAME}")


class TooLarge(InputError):
    """A model is past a limit."""


def check_settings(settings: object, *, others: int | None = limits.SETTING) -> None:
    """Refuse whole numbers that are past the limit for their name, or else past `others`."""
    for name, value in _named_values(settings):
        if not isinstance(value, int | list | tuple) or not value or _UNLIMITED.fullmatch(name):
            continue
        if isinstance(value, int):
            named = (limit for form, limit in _BY_NAME.items() if re.fullmatch(form, name))
            if limit := next(named, others):
                check_limit(f"`{name}`", abs(value), limit)
        elif all(type(n) is int for n in value):
            check_limit(f"the length of `{name}`", len(value), limits.DEPTH)
            if name == "size":
                check_limit("the number of pixels in `size`", prod(value), limits.FRAME_PIXELS)


def _named_values(settings: object) -> Iterator[tuple[str, object]]:
    """Every value, under its nearest key. A pickle can hold one list many times, or in itself."""
    pending, count = [("", settings, 0)], 0
    while pending:
        name, value, depth = pending.pop()
        yield name, value
        if isinstance(value, Mapping | list | tuple | set):
            count += len(value)
            check_limit("the number of settings", count, limits.SETTINGS_BYTES)
            check_limit("the nesting of the settings", depth, limits.NESTING)
            pairs = value.items() if isinstance(value, Mapping) else ((name, v) for v in value)
            pending += [
                (key if isinstance(key, str) and name != _GAME else name, item, depth + 1)
                for key, item in pairs
            ]


def blueprint(kind: Callable[..., Model], settings: Mapping[str, Any]) -> Model:
    """Build the model on the meta device, where its tensors take no memory.

    Raises:
        TooLarge: At the first layer that takes it past a limit.
    """
    modules, weights, thread = 0, 0, threading.get_ident()

    def count(_owner: nn.Module, _name: str, part: nn.Module | Tensor | None) -> None:
        nonlocal modules, weights
        if threading.get_ident() == thread:  # The hooks see every thread's modules.
            modules += isinstance(part, nn.Module)
            weights += part.numel() if isinstance(part, Tensor) else 0
            for noun, found, limit in (
                ("modules", modules, limits.MODULES),
                ("weights", weights, limits.WEIGHTS),
            ):
                if found > limit:
                    raise TooLarge(
                        f"The model has more than the limit of {limit:,} {noun}. Check its "
                        "widths and depths."
                    )

    check_settings(settings)
    hooks = nn.modules.module
    with (
        hooks.register_module_module_registration_hook(count),
        hooks.register_module_parameter_registration_hook(count),
        hooks.register_module_buffer_registration_hook(count),
        torch.device("meta"),
    ):
        return kind(**settings)
