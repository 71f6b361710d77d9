"""STEVE-1 as published: VPT's layout with one more layer. MineStudio's holds the companions too."""

from craftzoo.checkpoints import mineclip_layout, prior_layout, vpt_layout
from craftzoo.checkpoints.published import Published
from craftzoo.checkpoints.tensors import assemble
from craftzoo.io.documents import expecting
from craftzoo.zoo.steve1 import STEVE1

_GOAL = "net.mineclip_embed_linear."
_COMPANIONS = {"mineclip": mineclip_layout, "prior": prior_layout}


def build(found: Published) -> STEVE1:
    ours = {key: value for key, value in found.state.items() if _role(key) not in _COMPANIONS}
    ours = {key: value for key, value in ours.items() if _role(key) != "aux_value_head"}
    net, temperature = vpt_layout.network_settings(found)
    if found.origin == "minestudio":  # Its STEVE-1 has no temperature, whatever a .model file says.
        temperature = 1.0
    remedy = "Give the config that was published with the weights, which is VPT's 2x.model."
    with expecting(found.source, "the settings and weights of STEVE-1", remedy):
        arguments = vpt_layout.vpt_arguments(net, temperature)
        _, arguments["goal_width"] = ours[f"{_GOAL}weight"].shape
    policy = assemble(STEVE1, arguments, ours, found.source, _published_key)
    for role, layout in _COMPANIONS.items():
        state = {k.removeprefix(f"{role}."): v for k, v in found.state.items() if _role(k) == role}
        if state:
            config = found.config.get(f"{role}_kwargs") or {}
            part = Published(state, f"{found.source} (its {role})", found.origin, config)
            policy.attach(**{role: layout.build(part)})
    return policy


def _role(key: str) -> str:
    return key.partition(".")[0]


def _published_key(key: str) -> str:
    return vpt_layout.rename(vpt_layout.published_key(key), ((r"^goal\.", _GOAL),))
