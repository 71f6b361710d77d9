"""VPT as OpenAI and MineStudio publish it: their settings and key names, mapped to ours."""

import re
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from math import isqrt
from pathlib import Path
from typing import Any

from torch import Tensor

from craftzoo.checkpoints.published import Published
from craftzoo.checkpoints.tensors import assemble
from craftzoo.documents import MALFORMED, expecting
from craftzoo.errors import InputError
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

# OpenAI publishes one `.model` for all the weights of a size. These are its name and temperature.
_MODEL_FILES = {
    1024: ("foundation-model-1x.model", 1.0),
    2048: ("2x.model", 2.0),
    3072: ("foundation-model-3x.model", 3.0),
}
_IDM_MODEL_FILES = {4096: ("4x_idm.model", 4.0)}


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
    with network_settings(found) as (net, temperature):
        with expecting(found.source, "the settings of a VPT policy", OWN_CONFIG):
            arguments = vpt_arguments(net, temperature)
        # The rl-* files also hold a second value head, which only their training used.
        kept = {k: v for k, v in found.state.items() if not k.startswith("aux_value_head.")}
        return assemble(VPT, arguments, kept, found.source, published_key)


@contextmanager
def network_settings(found: Published) -> Iterator[tuple[Mapping[str, Any], float]]:
    """The settings and temperature of a VPT-like model, to build it with.

    With no `.model` file, sizes come from the tensors. The temperature cannot, so that earns a
    warning once the model is built.
    """
    if found.net is not None and found.temperature is not None:
        yield found.net, found.temperature
        return
    try:
        net = settings_from_shapes(found.state)
    except (*MALFORMED, ZeroDivisionError) as error:
        raise InputError(
            f"{found.source}: not the weights of a VPT policy (no usable tensor {error}), nor of "
            "another model that craftzoo knows. `craftzoo list` shows the published ones."
        ) from error
    known = _IDM_MODEL_FILES if "net.conv3d_layer.layer.weight" in found.state else _MODEL_FILES
    name, temperature = known.get(net["hidsize"], ("", 1.0))
    yield net, temperature
    warnings.warn(
        f"{found.source}: there is no {Path(found.source).stem}.model beside it, so the "
        f"temperature is taken to be {temperature:g}{f', as in {name}' if name else ''}. Losses "
        "depend on it. To be sure, name the .model file with --model_file.",
        stacklevel=3,
    )


def settings_from_shapes(state: Mapping[str, Tensor]) -> dict[str, Any]:
    """The network settings that the tensors imply, taking frames to be square.

    Raises:
        KeyError: `state` lacks one of VPT's tensors.
    """

    def count(prefix: str) -> int:
        return len({key.removeprefix(prefix).split(".")[0] for key in state if prefix in key})

    stacks, blocks = "net.img_process.cnn.stacks.", "net.recurrent_layer.blocks."
    basis, window = state[f"{blocks}0.r.orc_block.b_nd"].shape
    channels = [len(state[f"{stacks}{i}.n.weight"]) for i in range(count(stacks))]
    area = len(state["net.img_process.cnn.dense.norm.weight"]) // channels[-1]
    inner, width = state[f"{blocks}0.mlp0.layer.weight"].shape
    return {
        "img_shape": [isqrt(area) * 2 ** len(channels)] * 2,
        "impala_width": 1,
        "impala_chans": channels,
        "hidsize": width,
        "attention_heads": len(state[f"{blocks}0.r.orc_block.r_layer.bias"]) // basis,
        "n_recurrence_layers": count(blocks),
        "attention_memory_size": window,
        "timesteps": 0,
        "pointwise_ratio": inner // width,
        "use_pre_lstm_ln": "net.pre_lstm_ln.weight" in state,
    }
