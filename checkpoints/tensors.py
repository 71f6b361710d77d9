"""Reading tensors without running code, and fitting them strictly to a model."""

import pickle
import re
import warnings
import zipfile
from collections.abc import Callable, Collection, Mapping
from pathlib import Path
from typing import Any, TypeVar

import torch
from safetensors.torch import load_file
from torch import Tensor, nn

from craftzoo.errors import InputError

Model = TypeVar("Model", bound=nn.Module)
BUILD_ERRORS = (ValueError, TypeError, RuntimeError, ArithmeticError, LookupError, AssertionError)
"""What PyTorch and `timm` raise when sizes make no sense."""


def read_data(path: Path) -> Any:
    """The tensors and plain values in a safetensors or `torch.save` file."""
    try:
        if path.suffix == ".safetensors":
            return load_file(path)
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Detected pickle protocol")
            if zipfile.is_zipfile(path) and _is_torchscript(path):
                raise ValueError("it is a TorchScript program, which is refused")
            return torch.load(path, map_location="cpu", weights_only=True)
    except Exception as error:  # A damaged pickle can raise anything.
        wanted = re.search(r"GLOBAL (\S+)", str(error))
        if isinstance(error, pickle.UnpicklingError) and wanted:
            raise InputError(
                f"{path}: loading it would run {wanted[1]}, which is refused. If you trust it, "
                "save its tensors alone with torch.save(state_dict, ...)."
            ) from error
        cause = "not a file of tensors" if isinstance(error, pickle.UnpicklingError) else error
        raise InputError(
            f"{path}: the weights are truncated, damaged or of another kind "
            f"({str(cause).split('. ')[0] or 'the file ends early'}). Download them again."
        ) from error


def _is_torchscript(path: Path) -> bool:
    with zipfile.ZipFile(path) as archive:
        return any(name.endswith("/constants.pkl") for name in archive.namelist())


def read_state(path: Path) -> dict[str, Tensor]:
    """A state dict, flat or under `state_dict`."""
    return state_of(read_data(path), path)


def state_of(saved: object, path: Path) -> dict[str, Tensor]:
    state = saved.get("state_dict", saved) if isinstance(saved, dict) else None
    if not isinstance(state, dict) or not all(
        isinstance(key, str) and isinstance(value, Tensor) for key, value in state.items()
    ):
        raise InputError(f"{path}: not a flat state dict. Give a file that maps names to tensors.")
    return state


def assemble(
    build: Callable[[], Model],
    state: Mapping[str, Tensor],
    source: object,
    file_key: Callable[[str], str] = str,
) -> Model:
    """Build a model around the tensors of `state`. None may be missing, spare or misshapen.

    It is built without storage, so a config that declares huge sizes takes no memory.

    Args:
        build: Makes the model.
        state: The file's tensors.
        source: Names the file in messages.
        file_key: Maps one of the model's keys to its name in the file.
    """
    try:
        with torch.device("meta"):
            model = build()
    except BUILD_ERRORS as error:
        raise InputError(f"{source}: its settings describe no model ({error})") from error
    expected = model.state_dict()
    keys = {file_key(key): key for key in expected}
    misshapen = [
        f"{name} is {tuple(state[name].shape)}, not {tuple(expected[key].shape)}"
        for name, key in keys.items()
        if name in state and state[name].shape != expected[key].shape
    ]
    faults = {
        "missing": keys.keys() - state.keys(),
        "unexpected": state.keys() - keys.keys(),
        "of the wrong shape": misshapen,
    }
    if found := [_describe(fault, names) for fault, names in faults.items() if names]:
        raise InputError(
            f"{source}: the weights do not fit the settings: {'; '.join(found)}. "
            "Check that both come from the same model."
        )
    tensors = {key: state[name].to(expected[key].dtype).contiguous() for name, key in keys.items()}
    model.load_state_dict(tensors, assign=True)
    if any(buffer.is_meta for buffer in model.buffers()):  # computed when built, and never saved
        model = build()
        model.load_state_dict(tensors, assign=True)
    return model.cpu().eval()  # A LightningModule would go on calling its device "meta".


def _describe(fault: str, names: Collection[str]) -> str:
    more = ", ..." if len(names) > 2 else ""
    return f"{len(names)} {fault} ({', '.join(sorted(names)[:2])}{more})"
