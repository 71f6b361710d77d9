"""Recognising the format of a local checkpoint, and reading the model in it."""

from pathlib import Path
from typing import Any

from craftzoo.checkpoints import native
from craftzoo.checkpoints.exported import build_exported
from craftzoo.checkpoints.native import ModelClass
from craftzoo.checkpoints.published.files import (
    ORIGINAL_SUFFIXES,
    from_hub,
    from_lightning,
    read_original,
)
from craftzoo.checkpoints.published.layouts import build_published, refuse_original_groot
from craftzoo.checkpoints.registry import CONFIG, FILES, WEIGHTS
from craftzoo.checkpoints.tensors import read_data, read_state
from craftzoo.errors import InputError
from craftzoo.io.documents import expecting, read_json


def read_checkpoint(path: Path, model_file: str | Path | None, model_class: ModelClass) -> Any:
    """The model in a local file or folder. `craftzoo.load` describes the arguments."""
    settings = Path(model_file).expanduser() if model_file else None
    if path.is_dir() or path.name in FILES:
        _refuse_settings(path, settings)
        return _read_folder(path if path.is_dir() else path.parent, model_class)
    if path.suffix in ORIGINAL_SUFFIXES:
        refuse_model_class(path, model_class)
        return build_published(read_original(path, settings))
    if path.suffix == native.SUFFIX:
        return _read_ckpt(path, settings, model_class)
    if path.suffix == ".model":
        raise InputError(f"{path}: a .model file holds only settings. Give the .weights file.")
    raise InputError(
        f"{path}: not a known kind of checkpoint. Give a file ending in {native.SUFFIX}, "
        f"{', '.join(ORIGINAL_SUFFIXES)}, or a folder with {' and '.join(FILES)}."
    )


def _read_ckpt(path: Path, settings: Path | None, model_class: ModelClass) -> Any:
    saved = read_data(path)
    if isinstance(saved, dict) and "craftzoo" not in saved:
        state = saved.get("state_dict")
        refuse_original_groot(state if isinstance(state, dict) else saved, path)
        if found := from_lightning(saved, path, settings):
            refuse_model_class(path, model_class)
            return build_published(found)
    saved = native.check_native(saved, path)
    _refuse_settings(path, settings)
    return native.build_native(saved, path, model_class)


def _read_folder(folder: Path, model_class: ModelClass) -> Any:
    if missing := [name for name in FILES if not (folder / name).is_file()]:
        if (last := folder / native.LAST_NAME).is_file():
            raise InputError(f"{folder}: this is the folder of a fit. Give {last}.")
        present = ", ".join(sorted(path.name for path in folder.iterdir())[:8]) or "nothing"
        raise InputError(
            f"{folder}: a checkpoint folder needs {' and '.join(missing)}, and this one holds "
            f"{present}. Give the folder that has them, or a weights file."
        )
    with expecting(folder / CONFIG, "a JSON object", "Download it again."):
        config = dict(read_json(folder / CONFIG))
    if "craftzoo" in config:
        return build_exported(config, folder, model_class)
    refuse_model_class(folder, model_class)
    return build_published(from_hub(config, read_state(folder / WEIGHTS), folder))


def refuse_model_class(source: object, model_class: ModelClass) -> None:
    if model_class is not None:
        raise InputError(
            f"{source}: `model_class` applies only to checkpoints that craftzoo wrote. Leave it "
            "out, or convert these weights first with `craftzoo export`."
        )


def _refuse_settings(path: Path, settings: Path | None) -> None:
    if settings:
        raise InputError(f"{path} has its own settings. Leave out the .model file {settings}.")
