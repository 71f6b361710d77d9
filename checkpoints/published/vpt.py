"""VPT, and the two published models that are built on it: the IDM and STEVE-1."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from craftzoo.checkpoints.published.files import Published
from craftzoo.checkpoints.published.keys import BLOCK_RENAMES, HEAD_RENAMES, Renames, rename
from craftzoo.checkpoints.published.mineclip import build_mineclip, build_prior
from craftzoo.checkpoints.tensors import assemble
from craftzoo.errors import InputError
from craftzoo.io.documents import expecting
from craftzoo.zoo.idm import IDM
from craftzoo.zoo.steve1 import STEVE1
from craftzoo.zoo.vpt import VPT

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
    (r"^temporal\.", "net.conv3d_layer."),  # the IDM's
    (r"^goal\.", "net.mineclip_embed_linear."),  # STEVE-1's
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
_REMEDY = "Give the .model file or the config that was published with the weights."
_UNUSED = "aux_value_head."  # a second value head in the rl-* files, which only training used
_ATTACHED: dict[str, Any] = {"mineclip": build_mineclip, "prior": build_prior}
"""The models that MineStudio's file of STEVE-1 also holds."""


def published_key(key: str) -> str:
    """The name in published files of a key of `VPT`, `IDM` or `STEVE1`."""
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


def idm_arguments(net: Mapping[str, Any], temperature: float) -> dict[str, Any]:
    """`IDM`'s arguments. It is a VPT with no attention mask, behind a temporal convolution."""
    if (style := net["attention_mask_style"]) != "none":
        raise ValueError(f"attention_mask_style is {style!r}, not 'none'")
    conv = net["conv3d_params"]
    kernel = conv["kernel_size"][0]
    if list(conv["padding"]) != [kernel // 2, 0, 0]:
        raise ValueError(f"the temporal convolution's padding is {conv['padding']}")
    as_policy = {**net, "attention_mask_style": "clipped_causal"}
    return vpt_arguments(as_policy, temperature) | {
        "temporal_kernel": kernel,
        "temporal_channels": conv["outchan"],
        "window": net["timesteps"],
    }


def build_vpt(found: Published) -> VPT:
    with expecting(found.source, "the settings of a VPT policy", _REMEDY):
        arguments = vpt_arguments(*_network_settings(found))
    state = {key: value for key, value in found.state.items() if not key.startswith(_UNUSED)}
    model = assemble(VPT, arguments, state, found.source, published_key)
    model.published = True
    return model


def build_idm(found: Published) -> IDM:
    with expecting(found.source, "the settings of an inverse dynamics model", _REMEDY):
        arguments = idm_arguments(*_network_settings(found))
    return assemble(IDM, arguments, found.state, found.source, published_key)


def build_steve1(found: Published) -> STEVE1:
    others = (_UNUSED, *(f"{role}." for role in _ATTACHED))
    state = {key: value for key, value in found.state.items() if not key.startswith(others)}
    net, temperature = _network_settings(found)
    if found.origin == "minestudio":  # Its STEVE-1 has no temperature, whatever a .model file says.
        temperature = 1.0
    remedy = "Give the config that was published with the weights, which is VPT's 2x.model."
    with expecting(found.source, "the settings and weights of STEVE-1", remedy):
        arguments = vpt_arguments(net, temperature)
        _, arguments["goal_width"] = state[published_key("goal.weight")].shape
    policy = assemble(STEVE1, arguments, state, found.source, published_key)
    for role, build in _ATTACHED.items():
        prefix, config = f"{role}.", found.config.get(f"{role}_kwargs") or {}
        state = {k.removeprefix(prefix): v for k, v in found.state.items() if k.startswith(prefix)}
        if state:
            inner = Published(state, f"{found.source} (its {role})", found.origin, config)
            policy.attach(**{role: build(inner)})
    return policy


def _network_settings(found: Published) -> tuple[Mapping[str, Any], float]:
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
        f"{beside}, or name that file with `model_file`. `craftzoo list NAME` links to the "
        "published ones."
    )
