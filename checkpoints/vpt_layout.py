"""VPT as OpenAI and MineStudio publish it: their settings and key names, mapped to ours."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from craftzoo.checkpoints.published import Published
from craftzoo.checkpoints.tensors import assemble
from craftzoo.errors import InputError
from craftzoo.io.documents import expecting
from craftzoo.zoo.vpt import VPT

Renames = tuple[tuple[str, str], ...]
"""Patterns over our keys with their published spellings, applied in order."""

BLOCK_RENAMES: Renames = (
    (r"(blocks\.\d+)\.norm\.", r"\1.pre_r_ln."),
    (r"\.attention\.(q|k|v)[a-z]+\.", r".r.orc_block.\1_layer."),
    (r"\.attention\.mixture\.", ".r.orc_block.r_layer."),
    (r"\.attention\.output\.", ".r.orc_block.proj_layer."),
    (r"\.attention\.curves$", ".r.orc_block.b_nd"),
    (r"\.expand\.", ".mlp0."),
    (r"\.contract\.", ".mlp1.layer."),
)
HEAD_RENAMES: Renames = (
    (r"^heads\.(\w+)\.", r"pi_head.\1.linear_layer."),
    (r"^value\.linear\.", "value_head.linear."),
    (r"^value\.", "value_head.normalizer."),
)
_RENAMES: Renames = (
    *BLOCK_RENAMES,
    *HEAD_RENAMES,
    (r"(stacks\.\d+)\.norm\.", r"\1.n."),
    (r"\.widen\.", ".firstconv."),
    (r"^encoder\.", "net.img_process.cnn."),
    (r"^embed\.", "net.img_process.linear."),
    (r"^input_norm\.", "net.pre_lstm_ln."),
    (r"^transformer\.blocks\.", "net.recurrent_layer.blocks."),
    (r"^transformer\.last\.", "net.lastlayer."),
    (r"^transformer\.norm\.", "net.final_ln."),
)

# Other values of these would compute something else from the same keys and shapes.
_FIXED = {
    "attention_mask_style": "clipped_causal",
    "impala_kwargs": {"post_pool_groups": 1},
    "pointwise_use_activation": False,
    "recurrence_is_residual": True,
    "recurrence_type": "transformer",
    "scale_input_img": True,
}
OWN_CONFIG = "Give the config that was published with the weights."


def rename(key: str, renames: Renames) -> str:
    for pattern, replacement in renames:
        key = re.sub(pattern, replacement, key)
    return key


def published_key(key: str) -> str:
    """The name in published files of one of `VPT`'s keys."""
    return rename(key, _RENAMES)


def vpt_arguments(net: Mapping[str, Any], temperature: float) -> dict[str, Any]:
    """`VPT`'s arguments for published network settings, whose other fields are ignored."""
    groups = net.get("init_norm_kwargs", {}).get("group_norm_groups", 1)
    checks = [(name, net.get(name, value), value) for name, value in _FIXED.items()]
    for name, found, supported in [*checks, ("group_norm_groups", groups, 1)]:
        if found != supported:
            raise ValueError(f"{name} is {found!r}, and VPT policies have {supported!r}")
    channels = [int(net["impala_width"] * base) for base in net.get("impala_chans", (16, 32, 32))]
    if not 0 < temperature < float("inf"):
        raise ValueError(f"the temperature is {temperature}")
    return {
        "encoder": {"kind": "impala", "size": list(net["img_shape"][:2]), "channels": channels},
        "width": net["hidsize"],
        "heads": net["attention_heads"],
        "blocks": net["n_recurrence_layers"],
        "window": net["attention_memory_size"] - net["timesteps"],
        "mlp_ratio": net.get("pointwise_ratio", 4),
        "input_norm": net.get("use_pre_lstm_ln", True),
        "temperature": temperature,
    }


def build(found: Published) -> VPT:
    net, temperature = network_settings(found)
    with expecting(found.source, "the settings of a VPT policy", OWN_CONFIG):
        arguments = vpt_arguments(net, temperature)
    # The rl-* files also hold a second value head, which only their training used.
    kept = {k: v for k, v in found.state.items() if not k.startswith("aux_value_head.")}
    model = assemble(VPT, arguments, kept, found.source, published_key)
    model.published = True
    return model


def network_settings(found: Published) -> tuple[Mapping[str, Any], float]:
    """The settings and temperature of a VPT-like model. No tensor shows the temperature."""
    if found.net is not None and found.temperature is not None:
        return found.net, found.temperature
    if "net.final_ln.weight" not in found.state:
        raise InputError(
            f"{found.source}: not the weights of a VPT policy, nor of another model that craftzoo "
            "knows. `craftzoo list` shows the published ones."
        )
    beside = Path(found.source).with_suffix(".model").name
    raise InputError(
        f"{found.source}: its settings are missing, and its tensors do not show the temperature, "
        "on which every loss depends. Put the .model file that it was trained with beside it as "
        f"{beside}, or name that file with --model_file. `craftzoo list NAME` links to the "
        "published ones."
    )
