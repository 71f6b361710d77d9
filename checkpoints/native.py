"""Our own `.ckpt`: Lightning's dict, with a format version and the name of a family."""

from pathlib import Path
from typing import Any

from torch import Tensor

from craftzoo.checkpoints.families import build_family, check_header
from craftzoo.checkpoints.tensors import read_data
from craftzoo.errors import InputError
from craftzoo.zoo.model import stored_split

SUFFIX = ".ckpt"
LAST_NAME = f"last{SUFFIX}"
"""What a fit calls its checkpoint."""


def read_native(path: Path) -> dict[str, Any]:
    """The contents of one of our checkpoints, checked to be of a format and family that we know."""
    return check_native(read_data(path), path)


def check_native(saved: Any, path: Path) -> dict[str, Any]:
    header = saved.get("craftzoo") if isinstance(saved, dict) else None
    if not isinstance(header, dict):
        raise InputError(
            f"{path}: not a checkpoint that craftzoo wrote. Give one from `craftzoo fit`, OpenAI's "
            ".weights file, or MineStudio's Hub folder."
        )
    check_header(header, path)
    state = saved.get("state_dict")
    if not (
        isinstance(saved.get("hyper_parameters"), dict)
        and isinstance(state, dict)
        and all(isinstance(key, str) and isinstance(value, Tensor) for key, value in state.items())
    ):
        raise InputError(f"{path}: its settings or weights are missing. Give another checkpoint.")
    return dict(saved)


def build_native(saved: dict[str, Any], source: object) -> Any:
    """The model in what `read_native` returned. If its weights were averaged, it has the mean."""
    family = saved["craftzoo"]["family"]
    model = build_family(family, saved["hyper_parameters"], saved["state_dict"], source)
    model.fit_split = stored_split(saved)
    return model
