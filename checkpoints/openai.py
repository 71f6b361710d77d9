"""The original authors' files: tensors, and for VPT-like models the settings in a `.model` file."""

from pathlib import Path

from craftzoo.checkpoints.model_file import read_model_file
from craftzoo.checkpoints.published import Published
from craftzoo.checkpoints.tensors import read_state

SUFFIXES = (".weights", ".pt", ".pth")


def read_original(weights: Path, model: Path | None = None) -> Published:
    """`weights` with the settings in `model`, or in the `.model` file of the same stem, if any."""
    beside = weights.with_suffix(".model")
    model = model or (beside if beside.exists() else None)
    if model is None:
        return Published(read_state(weights), str(weights), "original", {})
    net, temperature = read_model_file(model)
    source = f"{weights} with {model}"
    return Published(read_state(weights), source, "original", {}, net, temperature)
