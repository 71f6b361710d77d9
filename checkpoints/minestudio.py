"""MineStudio's checkpoints: its Hub folders, and the `.ckpt` files that its training writes."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from torch import Tensor

from craftzoo.checkpoints.model_file import read_model_file
from craftzoo.checkpoints.published import Published

_PREFIX = "mine_policy."


def from_hub(config: Mapping[str, Any], state: Mapping[str, Tensor], source: Path) -> Published:
    net, temperature = config.get("policy_kwargs") or {}, config.get("temperature")
    temperature = 1.0 if temperature is None else temperature
    return Published(state, str(source), "minestudio", config, net, temperature)


def from_lightning(saved: object, path: Path, model_file: Path | None) -> Published | None:
    """The policy in a Lightning checkpoint, or None if MineStudio did not write it.

    Its GROOT keeps its settings in the file. A VPT may not, and takes them from `model_file`,
    or from the `.model` file of its stem.
    """
    if not isinstance(saved, dict) or not isinstance(saved.get("state_dict"), dict):
        return None
    state = {
        key.removeprefix(_PREFIX): value
        for key, value in saved["state_dict"].items()
        if str(key).startswith(_PREFIX) and isinstance(value, Tensor)
    }
    if not state:
        return None
    settings = saved.get("hyper_parameters")
    config = settings.get("model") if isinstance(settings, dict) else None
    found = from_hub(config if isinstance(config, dict) else {}, state, path)
    if not (model_file or found.net) and path.with_suffix(".model").exists():
        model_file = path.with_suffix(".model")
    if model_file:
        net, temperature = read_model_file(model_file)
        return replace(found, source=f"{path} with {model_file}", net=net, temperature=temperature)
    return found if found.net else replace(found, net=None, temperature=None)
