"""The original authors' files: tensors, and for VPT-like models the settings in a `.model` file."""

from pathlib import Path
from typing import Any

from craftzoo.checkpoints import registry
from craftzoo.checkpoints.model_file import read_model_file
from craftzoo.checkpoints.published import Published
from craftzoo.checkpoints.tensors import read_state

SUFFIXES = (".weights", ".pt", ".pth")

# OpenAI's three `.model` files of policies. They differ by this factor in width and temperature.
_SCALES = {"foundation-model-1x.model": 1, "2x.model": 2, "foundation-model-3x.model": 3}


def read_original(weights: Path, model: Path | None = None) -> Published:
    """`weights` with the settings in `model`, or else in the `.model` file beside them.

    A policy that has the name and the size of a published one needs no such file.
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
