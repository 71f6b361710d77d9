"""MineCLIP and STEVE-1's prior. Their files have no settings, so the tensors' shapes give them."""

import math
import re
from collections.abc import Mapping
from functools import partial
from typing import Any

import torch
from torch import Tensor

from craftzoo.checkpoints.published.files import Published
from craftzoo.checkpoints.published.keys import Renames, count_layers, rename
from craftzoo.checkpoints.tensors import assemble
from craftzoo.errors import InputError
from craftzoo.io.documents import expecting
from craftzoo.zoo.mineclip import MineCLIP, Prior

_IMAGE, _TEXT = "clip_model.vision_model.", "clip_model.text_model."
_VIDEO = "temporal_encoder.attn.model."
_ALIASES = {"image_encoder.": _IMAGE, "reward_head.clip_model.": "clip_model."}
_ASPECT = 256 / 160

_RENAMES: Renames = (
    (r"^encoder\.", _IMAGE),
    (r"^text\.", _TEXT),
    (r"^pool\.positions", f"{_VIDEO}pos_emb.emb.weight"),
    (r"^pool\.", _VIDEO),
    (r"^log_scale", "clip_model.logit_scale"),
    (r"^adapter\.keep", "reward_head.video_residual_weight"),
    (r"^adapter\.up", "reward_head.video_adapter.0"),
    (r"^adapter\.down", "reward_head.video_adapter.3"),
    (r"vision_model\.norm", "vision_model.ln_post"),
    (r"text_model\.norm", "text_model.ln_final"),
    (r"\.input_norm", ".ln_pre"),
    (r"\.patches", ".conv1"),
    (r"\.class_token", ".cls_token"),
    (r"\.positions", ".pos_embed"),
    (r"\.embedding", ".token_embedding"),
    (r"\.attention_norm", ".ln_1"),
    (r"\.mlp_norm", ".ln_2"),
    (r"\.qkv\.", ".attn.in_proj_"),
    (r"\.out\.", ".attn.out_proj."),
    (r"\.up\.", ".mlp.c_fc."),
    (r"\.down\.", ".mlp.c_proj."),
)
# Each block of the video transformer is two of their layers.
_VIDEO_NAMES = {
    "attention_norm": (0, "0.0"),
    **{name: (0, f"1.to_{name}") for name in ("q", "k", "v", "out")},
    "mlp_norm": (1, "0.0"),
    "up": (1, "1.net.0.proj"),
    "down": (1, "1.net.3"),
}


def build_prior(found: Published) -> Prior:
    with expecting(found.source, "the weights of STEVE-1's prior", "Download them again."):
        width, hidden = found.state["decoder.6.weight"].shape
        latent_width = len(found.state["encoder.6.weight"]) // 2
    settings = {"width": width, "hidden": hidden, "latent_width": latent_width}
    file_key = partial(rename, renames=((r"^posterior\.", "encoder."),))
    return assemble(Prior, settings, found.state, found.source, file_key)


def build_mineclip(found: Published) -> MineCLIP:
    """The frame size is the config's `resolution`, if there is one."""
    state = _without_aliases(found.state, found.source)
    with expecting(found.source, "the weights of MineCLIP", "Download them again."):
        settings = _settings(state, found.config.get("resolution"))
    return assemble(MineCLIP, settings, state, found.source, _file_key)


def _without_aliases(published: Mapping[str, Tensor], source: str) -> dict[str, Tensor]:
    """The original lists the image tower three times, and the text tower twice."""
    state: dict[str, Tensor] = {}
    for name, tensor in published.items():
        key = name.removeprefix("model.")
        for alias, home in _ALIASES.items():
            key = home + key.removeprefix(alias) if key.startswith(alias) else key
        first = state.setdefault(key, tensor)
        if not (first is tensor or tensor.is_meta or torch.equal(first, tensor)):
            raise InputError(
                f"{source}: {key} is there under several names, and {name} differs from the "
                "others. Download the weights again."
            )
    return state


def _settings(state: Mapping[str, Tensor], resolution: Any) -> dict[str, Any]:
    image_width, _, patch, _ = state[f"{_IMAGE}conv1.weight"].shape
    text_width, width = state[f"{_TEXT}projection"].shape
    rows, columns = _grid(len(state[f"{_IMAGE}pos_embed"]) - 1)
    pool: dict[str, Any] = {"kind": "avg"}
    if layers := count_layers(state, f"{_VIDEO}attn_layers.layers."):
        positions = len(state[f"{_VIDEO}pos_emb.emb.weight"])
        pool = {"kind": "attn", "blocks": layers // 2, "positions": positions}
    return {
        "width": width,
        "encoder": {
            "kind": "clip",
            "size": list(resolution or (rows * patch, columns * patch)),
            "patch": patch,
            "width": image_width,
            "blocks": count_layers(state, f"{_IMAGE}blocks."),
            "features": width,
        },
        "pool": pool,
        "text_width": text_width,
        "text_blocks": count_layers(state, f"{_TEXT}blocks."),
    }


def _grid(patches: int) -> tuple[int, int]:
    """The rows and columns of that many patches whose shape is nearest to MineCLIP's frames."""
    grids = [(rows, patches // rows) for rows in range(1, patches + 1) if patches % rows == 0]
    return min(grids, key=lambda grid: abs(math.log(grid[1] / grid[0] / _ASPECT)))


def _file_key(key: str) -> str:
    if block := re.fullmatch(r"pool\.blocks\.(\d+)\.(\w+)\.(\w+)", key):
        half, name = _VIDEO_NAMES[block[2]]
        return f"{_VIDEO}attn_layers.layers.{2 * int(block[1]) + half}.{name}.{block[3]}"
    return rename(key, _RENAMES)
