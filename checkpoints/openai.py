"""OpenAI's checkpoints: tensors in a `.weights` file, and their settings in a `.model` file."""

import warnings
from pathlib import Path

from craftzoo.checkpoints.model_file import read_model_file
from craftzoo.checkpoints.tensors import read_state
from craftzoo.checkpoints.vpt_layout import build_vpt, settings_from_shapes
from craftzoo.errors import InputError
from craftzoo.zoo.policy import Policy

SUFFIXES = (".weights", ".pt", ".pth")

# OpenAI publishes one `.model` for all the weights of a size. These are its name and temperature.
_PUBLISHED = {
    1024: ("foundation-model-1x.model", 1.0),
    2048: ("2x.model", 2.0),
    3072: ("foundation-model-3x.model", 3.0),
}


def load_openai(weights: Path, model: Path | None = None) -> Policy:
    """Load `weights` with the settings in `model`, or in the `.model` file of the same stem.

    With neither, sizes come from the tensors. The temperature cannot, so that earns a warning.
    """
    beside = weights.with_suffix(".model")
    if model or beside.exists():
        model = model or beside
        net, temperature = read_model_file(model)
        return build_vpt(net, temperature, read_state(weights), f"{weights} with {model}")

    state = read_state(weights)
    try:
        net = settings_from_shapes(state)
    except (LookupError, ValueError, TypeError, ZeroDivisionError) as error:
        raise InputError(
            f"{weights}: not the weights of a VPT policy (no usable tensor {error}). "
            "Give one of OpenAI's .weights files."
        ) from error
    name, temperature = _PUBLISHED.get(net["hidsize"], ("", 1.0))
    policy = build_vpt(net, temperature, state, weights)
    warnings.warn(
        f"{weights}: there is no {beside.name} beside it, so the temperature is taken to be "
        f"{temperature:g}{f', as in {name}' if name else ''}. Losses depend on it. To be sure, "
        "name the .model file with --model_file.",
        stacklevel=3,
    )
    return policy
