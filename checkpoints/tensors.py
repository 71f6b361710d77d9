"""Reading tensors without running code, and loading them strictly into a model."""

import pickle
import re
import warnings
import zipfile
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeGuard

import torch
from safetensors.torch import load_file
from torch import Tensor, nn

from craftzoo import limits
from craftzoo.checkpoints.sizes import Model, blueprint
from craftzoo.errors import InputError
from craftzoo.io.documents import MALFORMED

BUILD_ERRORS = (*MALFORMED, RuntimeError, ArithmeticError, AssertionError)
"""What PyTorch and `timm` raise when sizes make no sense."""


def read_data(path: Path) -> Any:
    """The tensors and plain values in a safetensors or `torch.save` file."""
    try:
        if path.suffix == ".safetensors":  # The library checks its header against the file's size.
            return load_file(path)
        if zipfile.is_zipfile(path):
            _check_archive(path)
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Detected pickle protocol")
            saved = torch.load(path, map_location="cpu", weights_only=True)
    except InputError:
        raise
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
    state = saved.get("state_dict", saved) if isinstance(saved, dict) else None
    if isinstance(state, dict):  # A tensor may repeat one stored number to any shape.
        _check_unpacked(sum(t.numel() for t in state.values() if isinstance(t, Tensor)), path)
    return saved


def _check_archive(path: Path) -> None:
    with zipfile.ZipFile(path) as archive:
        members = archive.infolist()
    if any(member.filename.endswith("/constants.pkl") for member in members):
        raise ValueError("it is a TorchScript program, which is refused")
    _check_unpacked(sum(member.file_size for member in members), path)


def _check_unpacked(size: int, path: Path) -> None:
    limit = max(limits.UNPACKING * path.stat().st_size, limits.SETTING)
    limits.check_limit("the size that its tensors declare", size, limit, path)


def read_state(path: Path) -> dict[str, Tensor]:
    """A state dict, flat or under `state_dict`."""
    saved = read_data(path)
    state = saved.get("state_dict", saved) if isinstance(saved, dict) else None
    if not is_state_dict(state):
        raise InputError(f"{path}: not a flat state dict. Give a file that maps names to tensors.")
    return state


def is_state_dict(state: object) -> TypeGuard[dict[str, Tensor]]:
    return isinstance(state, dict) and all(
        isinstance(key, str) and isinstance(value, Tensor) for key, value in state.items()
    )


def assemble(
    kind: Callable[..., Model],
    settings: Mapping[str, Any],
    state: Mapping[str, Tensor],
    source: object,
    file_key: Callable[[str], str] = str,
) -> Model:
    """Build a model from the tensors of `state`, which must have exactly its keys and shapes.

    The model is built on the meta device, so a config with huge sizes takes no memory.

    Args:
        kind: The model's class.
        settings: Its arguments.
        state: The file's tensors.
        source: Names the file in messages.
        file_key: Maps one of the model's keys to its name in the file.
    """
    with building(source):
        model = blueprint(kind, settings)
    tensors = match_tensors(model, state, source, file_key)
    model.load_state_dict(tensors, assign=True)
    if unsaved := sum(buffer.numel() for buffer in model.buffers() if buffer.is_meta):
        limits.check_limit("the size of its computed tables", unsaved, limits.SETTING, source)
        model = kind(**settings)
        model.load_state_dict(tensors, assign=True)
    return model.cpu().eval()  # A LightningModule would go on calling its device "meta".


@contextmanager
def building(source: object) -> Iterator[None]:
    """Blame the file `source` if a model cannot be built from its settings."""
    try:
        yield
    except BUILD_ERRORS as error:
        raise InputError(f"{source}: its settings describe no model ({error})") from error


def match_tensors(
    model: nn.Module,
    state: Mapping[str, Tensor],
    source: object,
    file_key: Callable[[str], str] = str,
) -> dict[str, Tensor]:
    """The tensors of `state` under the model's own keys. The arguments are those of `assemble`."""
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
    return {key: state[name].to(expected[key].dtype).contiguous() for name, key in keys.items()}


def _describe(fault: str, names: Collection[str]) -> str:
    more = ", ..." if len(names) > 2 else ""
    return f"{len(names)} {fault} ({', '.join(sorted(names)[:2])}{more})"
