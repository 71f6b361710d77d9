"""Weights as others publish them: what the files hold, and which family's layout that is."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from importlib import import_module
from typing import Any, Literal

from torch import Tensor

from craftzoo.checkpoints.sizes import check_settings
from craftzoo.errors import InputError

# A key that gives each layout away, and the module whose `build` takes it. The first match wins.
_LAYOUTS = (
    (r"net\.mineclip_embed_linear\.", "steve1_layout"),
    (r"net\.conv3d_layer\.", "idm_layout"),
    (r"(model\.)?clip_model\.", "mineclip_layout"),
    (r"(en|de)coder\.\d\.", "prior_layout"),
    (r"(video_encoder|updim)\.", "groot_layout"),
)
_ORIGINAL_GROOT = r"(agent\.)?(policy\.)?net\.condition(ing)?_(encoder|fusion_layer)\."


@dataclass(frozen=True)
class Published:
    """The contents of a checkpoint that craftzoo did not write.

    Attributes:
        state: Its tensors, under the file's names.
        source: Names its files in messages.
        origin: Whether it is the original authors' file or MineStudio's.
        config: MineStudio's constructor arguments. Empty in an original.
        net: The network settings of a VPT-like model, from the `.model` file or `config`.
        temperature: Its heads' temperature. Both are None if an original has no `.model` file.
    """

    state: Mapping[str, Tensor]
    source: str
    origin: Literal["original", "minestudio"]
    config: Mapping[str, Any]
    net: Mapping[str, Any] | None = None
    temperature: float | None = None


def build_published(found: Published) -> Any:
    """The model of whichever family `found` is."""
    refuse_original_groot(found.state, found.source)
    try:
        check_settings(found.config, others=None)
    except InputError as error:
        raise InputError(f"{found.source}: {error}") from error
    layouts = (module for pattern, module in _LAYOUTS if _has(found.state, pattern))
    return import_module(f"craftzoo.checkpoints.{next(layouts, 'vpt_layout')}").build(found)


def refuse_original_groot(keys: Iterable[object], source: object) -> None:
    if _has(keys, _ORIGINAL_GROOT):
        raise InputError(
            f"{source}: this is the original GROOT, a network that its authors have since "
            "replaced, and craftzoo does not build it. Use MineStudio's, by the name `groot`."
        )


def _has(keys: Iterable[object], pattern: str) -> bool:
    return any(re.match(pattern, str(key)) for key in keys)
