"""Recognising the family of published weights by their keys."""

import re
from collections.abc import Callable, Iterable
from typing import Any

from craftzoo.checkpoints.published import groot, mineclip, vpt
from craftzoo.checkpoints.published.files import Published
from craftzoo.checkpoints.sizes import check_settings
from craftzoo.errors import InputError, blamed_on

# A key that only this family has, and the function that builds it. The first match wins.
_LAYOUTS: dict[str, Callable[[Published], Any]] = {
    r"net\.mineclip_embed_linear\.": vpt.build_steve1,
    r"net\.conv3d_layer\.": vpt.build_idm,
    r"(model\.)?clip_model\.": mineclip.build_mineclip,
    r"(en|de)coder\.\d\.": mineclip.build_prior,
    r"(video_encoder|updim)\.": groot.build_groot,
}
_ORIGINAL_GROOT = r"(agent\.)?(policy\.)?net\.condition(ing)?_(encoder|fusion_layer)\."


def build_published(found: Published) -> Any:
    """The model of whichever family `found` is."""
    refuse_original_groot(found.state, found.source)
    with blamed_on(found.source):
        check_settings(found.config, others=None)
    builders = (build for pattern, build in _LAYOUTS.items() if _has(found.state, pattern))
    return next(builders, vpt.build_vpt)(found)


def refuse_original_groot(keys: Iterable[object], source: object) -> None:
    if _has(keys, _ORIGINAL_GROOT):
        raise InputError(
            f"{source}: this is the original GROOT, a network that its authors have since "
            "replaced, and craftzoo does not build it. Use MineStudio's, by the name `groot`."
        )


def _has(keys: Iterable[object], pattern: str) -> bool:
    return any(re.match(pattern, str(key)) for key in keys)
