"""Our own `.ckpt`: Lightning's dict, with a format version and the name of a family."""

from pathlib import Path
from typing import Any

from torch import Tensor

from craftzoo.checkpoints.tensors import assemble, read_data
from craftzoo.errors import InputError
from craftzoo.zoo.cloning import FORMAT
from craftzoo.zoo.groot import GROOT
from craftzoo.zoo.policy import Policy
from craftzoo.zoo.vpt import VPT

SUFFIX = ".ckpt"
FAMILIES: dict[str, type[Policy]] = {family.family: family for family in (VPT, GROOT)}
"""A checkpoint chooses from these. Nothing that it names is imported."""


def read_native(path: Path) -> dict[str, Any]:
    """The contents of one of our checkpoints, checked to be of a format and family that we know."""
    saved = read_data(path)
    header = saved.get("craftzoo") if isinstance(saved, dict) else None
    if not isinstance(header, dict) or not isinstance(header.get("format"), int):
        raise InputError(
            f"{path}: not a checkpoint that craftzoo wrote. Give one from `craftzoo fit`, OpenAI's "
            ".weights file, or MineStudio's Hub folder."
        )
    if header["format"] > FORMAT:
        raise InputError(
            f"{path}: the checkpoint has format {header['format']}, and this craftzoo reads up to "
            f"{FORMAT}. Upgrade craftzoo."
        )
    if str(header.get("family")) not in FAMILIES:
        raise InputError(
            f"{path}: its model is a {header.get('family')!r}, and this craftzoo knows "
            f"{', '.join(FAMILIES)}. Upgrade craftzoo."
        )
    state = saved.get("state_dict")
    if not (
        isinstance(saved.get("hyper_parameters"), dict)
        and isinstance(state, dict)
        and all(isinstance(key, str) and isinstance(value, Tensor) for key, value in state.items())
    ):
        raise InputError(f"{path}: its settings or weights are missing. Give another checkpoint.")
    return dict(saved)


def build_native(saved: dict[str, Any], source: object) -> Policy:
    """The policy in what `read_native` returned. If its weights were averaged, it has the mean."""
    family = FAMILIES[saved["craftzoo"]["family"]]
    # A user's own LightningCLI adds `_class_path` and `_instantiator`.
    settings = {k: v for k, v in saved["hyper_parameters"].items() if not str(k).startswith("_")}
    return assemble(lambda: family(**settings), saved["state_dict"], source)
