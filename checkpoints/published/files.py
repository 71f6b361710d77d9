"""The contents of a checkpoint that others published, and the readers of their file formats."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal

from torch import Tensor

from craftzoo.checkpoints import registry
from craftzoo.checkpoints.model_file import read_model_file
from craftzoo.checkpoints.tensors import read_state

ORIGINAL_SUFFIXES = (".weights", ".pt", ".pth")
_MINESTUDIO_PREFIX = "mine_policy."

# OpenAI's three `.model` files of policies. They differ by this factor in width and temperature.
_SCALES = {"foundation-model-1x.model": 1, "2x.model": 2, "foundation-model-3x.model": 3}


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


def from_hub(config: Mapping[str, Any], state: Mapping[str, Tensor], source: Path) -> Published:
    """MineStudio's model, from the two files of its Hub folder."""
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
        key.removeprefix(_MINESTUDIO_PREFIX): value
        for key, value in saved["state_dict"].items()
        if str(key).startswith(_MINESTUDIO_PREFIX) and isinstance(value, Tensor)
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


def read_original(weights: Path, model: Path | None = None) -> Published:
    """The original authors' `weights`, with the settings in the `.model` file `model`.

    By default that file lies beside the weights. A policy that has the name and the size of a
    published one needs no such file.
    """
    published = _published_model_name(weights.name)
    beside = [weights.with_suffix(".model"), *([weights.with_name(published)] if published else [])]
    if model := model or next((path for path in beside if path.exists()), None):
        net, temperature = read_model_file(model)
        source = f"{weights} with {model}"
        return Published(read_state(weights), source, "original", {}, net, temperature)
    state = read_state(weights)
    if published in _SCALES and (last := state.get("net.final_ln.weight")) is not None:
        net = _published_settings(scale := _SCALES[published])
        if last.numel() == net["hidsize"]:
            return Published(state, str(weights), "original", {}, net, float(scale))
    return Published(state, str(weights), "original", {})


def _published_model_name(weights: str) -> str:
    """The name of the `.model` file that the registry lists with `weights`, or an empty string."""
    pairs = (entry.files for entry in registry.published() if len(entry.files) == 2)
    return next((model.name for model, tensors in pairs if tensors.name == weights), "")


def _published_settings(scale: int) -> dict[str, Any]:
    return {
        "img_shape": [128, 128, 3],
        "impala_width": 4 * scale,
        "hidsize": 1024 * scale,
        "attention_heads": 8 * scale,
        "n_recurrence_layers": 4,
        "attention_memory_size": 256,
        "timesteps": 128,
        "use_pre_lstm_ln": False,
    }
