"""OpenAI's inverse dynamics model: VPT's layout, unmasked, behind a temporal convolution."""

from collections.abc import Mapping
from typing import Any

from craftzoo.checkpoints import vpt_layout
from craftzoo.checkpoints.published import Published
from craftzoo.checkpoints.tensors import assemble
from craftzoo.io.documents import expecting
from craftzoo.zoo.idm import IDM


def published_key(key: str) -> str:
    """The name in published files of one of `IDM`'s keys."""
    return vpt_layout.published_key(key).replace("temporal.", "net.conv3d_layer.")


def build(found: Published) -> IDM:
    net, temperature = vpt_layout.network_settings(found)
    remedy = "Give the .model file that was published with the weights."
    with expecting(found.source, "the settings of an inverse dynamics model", remedy):
        arguments = _arguments(net, temperature)
    return assemble(IDM, arguments, found.state, found.source, published_key)


def _arguments(net: Mapping[str, Any], temperature: float) -> dict[str, Any]:
    if (style := net["attention_mask_style"]) != "none":
        raise ValueError(f"attention_mask_style is {style!r}, not 'none'")
    conv = net["conv3d_params"]
    kernel = conv["kernel_size"][0]
    if list(conv["padding"]) != [kernel // 2, 0, 0]:
        raise ValueError(f"the temporal convolution's padding is {conv['padding']}")
    as_policy = {**net, "attention_mask_style": "clipped_causal"}
    return vpt_layout.vpt_arguments(as_policy, temperature) | {
        "temporal_kernel": kernel,
        "temporal_channels": conv["outchan"],
        "window": net["timesteps"],
    }
