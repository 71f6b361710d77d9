"""GROOT as MineStudio publishes it: its settings and key names, mapped to ours."""

from collections.abc import Mapping
from math import isqrt
from typing import Any

import torch
from torch import Tensor

from craftzoo.checkpoints.published.files import Published
from craftzoo.checkpoints.published.keys import (
    BLOCK_RENAMES,
    HEAD_RENAMES,
    Renames,
    count_layers,
    rename,
)
from craftzoo.checkpoints.tensors import assemble
from craftzoo.io.documents import expecting
from craftzoo.zoo.groot import GROOT

_RENAMES: Renames = (
    (r"^encoder\.backbone\.", "backbone."),
    (r"^embed\.", "updim."),
    (r"^(posterior|prior)\.frame\.", r"\1.pooling."),
    (r"^posterior\.clip\.", "posterior.encode_video."),
    (r"\.head\.mean\.", ".encode_dist.encode_mu."),
    (r"\.head\.log_variance\.", ".encode_dist.encode_log_var."),
    (r"^posterior\.", "video_encoder."),
    (r"^prior\.", "image_encoder."),
    (r"^fuser\.frame\.", "fuser."),
    (r"^transformer\.blocks\.", "decoder.recurrent.blocks."),
    (r"^transformer\.last\.", "decoder.lastlayer."),
    (r"^transformer\.norm\.", "decoder.final_ln."),
    *HEAD_RENAMES,
)
_VIT = "backbone.model."
_VIT_HEAD_SIZE = 64


def published_key(key: str) -> str:
    """The name in published files of one of `GROOT`'s keys."""
    return rename(rename(key, BLOCK_RENAMES) if key.startswith("transformer.") else key, _RENAMES)


def groot_arguments(config: Mapping[str, Any], state: Mapping[str, Tensor]) -> dict[str, Any]:
    """`GROOT`'s arguments for a `config.json`."""
    video, image, decoder = (
        config.get(f"{part}_kwargs") or {} for part in ("video_encoder", "image_encoder", "decoder")
    )
    depths = video["num_spatial_layers"], video["num_temporal_layers"], image["num_layers"]
    name = config["backbone"].removeprefix("timm/")
    return {
        "encoder": {"kind": "timm", "name": name, "options": _vit_sizes(name, state)},
        "freeze_encoder": config.get("freeze_backbone", True),
        "token_width": config["hiddim"],
        "posterior": _attention(video) | {"frame_layers": depths[0], "clip_layers": depths[1]},
        "prior": _attention(image) | {"layers": depths[2]},
        "goal_width": config["hiddim"],
        "clip_length": decoder["timesteps"],
        "long_clips": "start",
        "width": config["hiddim"],
        "heads": decoder.get("num_heads", 8),
        "blocks": decoder["num_layers"],
        "window": decoder["mem_len"],
    }


def _attention(settings: Mapping[str, Any]) -> dict[str, Any]:
    heads, dropout = settings.get("num_heads", 8), settings.get("dropout", 0.1)
    return {"kind": "attention", "heads": heads, "dropout": dropout}


def _vit_sizes(name: str, state: Mapping[str, Tensor]) -> dict[str, int]:
    """The sizes that a ViT's tensors imply, which the config does not hold. Empty for others."""
    if not {f"{_VIT}cls_token", f"{_VIT}pos_embed"} <= state.keys():
        return {}
    _, tokens, width = state[f"{_VIT}pos_embed"].shape
    return {
        "embed_dim": width,
        "depth": count_layers(state, f"{_VIT}blocks."),
        "num_heads": width // _head_size(name, width),
        "img_size": isqrt(tokens) * state[f"{_VIT}patch_embed.proj.weight"].shape[-1],
    }


def _head_size(name: str, width: int) -> int:
    """No tensor shows the size of an attention head, so ask `timm`: 80 in a ViT-H, 64 in most."""
    import timm

    if not timm.is_model(name):
        return _VIT_HEAD_SIZE
    with torch.device("meta"):
        named: Any = timm.create_model(name)
    return int(named.blocks[0].attn.head_dim) if named.embed_dim == width else _VIT_HEAD_SIZE


def build_groot(found: Published) -> GROOT:
    remedy = "Give the config that was published with the weights."
    with expecting(found.source, "the settings of a GROOT policy", remedy):
        arguments = groot_arguments(found.config, found.state)
    return assemble(GROOT, arguments, found.state, found.source, published_key)
