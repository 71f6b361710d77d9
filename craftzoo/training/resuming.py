"""Whether a fit starts or resumes, and whether the checkpoint that it finds is its own."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from craftzoo.checkpoints import registry
from craftzoo.checkpoints.native import LAST_NAME, SUFFIX, build_native, read_native
from craftzoo.datamodules.embeddings import INDEX_NAME
from craftzoo.datamodules.manifest import MANIFEST_NAME
from craftzoo.datamodules.store import Store, is_url
from craftzoo.errors import InputError
from craftzoo.io.files import digest, stamp
from craftzoo.io.urls import without_secrets
from craftzoo.segmentation.table import TABLE_NAME, corrections_file
from craftzoo.training.optimizers import learning_rate
from craftzoo.training.run_folder import checkpoint_in
from craftzoo.zoo.model import SETTINGS_KEY, SPLIT_KEY, URL_MANIFEST, Model

DATA_FILES = {"root": MANIFEST_NAME, "table": TABLE_NAME, "embeddings": INDEX_NAME}
"""The settings of a datamodule that name data, and the file that stands for each one's folder."""

_FREE = ("embedded_by", "trained_on", "gradient_checkpointing", "learning_rate", "optimizer.lr")
_OPTIMIZERS = ("optimizer", "lr_scheduler")
_BY_NAME = "init_from (by its name)"
_TRAINER = ("precision", "accumulate_grad_batches", "gradient_clip_val", "gradient_clip_algorithm")


@dataclass(frozen=True)
class Start:
    """Where a fit begins.

    Attributes:
        origin: What its results depend on besides the model, to keep in its checkpoints.
        checkpoint: What it resumes from. None if it is new.
        step: The number of optimiser steps that are done.
        learning_rate: The rate that the checkpoint was trained with.
    """

    origin: dict[str, Any]
    checkpoint: Path | None = None
    step: int = 0
    learning_rate: float | None = None


def find_start(settings: Mapping[str, Any], model: Model, folder: Path) -> Start:
    """Resume from the folder's last checkpoint, or from `ckpt_path` unless that continues it."""
    last, named = folder / LAST_NAME, settings["ckpt_path"]
    named = named and checkpoint_in([folder], named)
    origin = _origin({**settings, "ckpt_path": named})
    given = Path(named).expanduser() if named else None
    if given and not (given.suffix == SUFFIX and given.is_file()):
        raise InputError(
            f"{given}: no such {SUFFIX} file to resume from. To start from other weights, give "
            "them as `init_from`."
        )
    if given and last.exists() and not given.samefile(last):
        saved = read_native(last)
        if saved.get(SETTINGS_KEY, {}).get("ckpt_path") == origin["ckpt_path"]:
            return _resume(last, saved, model, origin, insist=False)
    path = given or last
    if not path.exists():
        return Start(origin)
    return _resume(path, read_native(path), model, origin, insist=given is not None)


def _resume(
    path: Path, saved: dict[str, Any], model: Model, origin: dict[str, Any], *, insist: bool
) -> Start:
    anew = f"For a new fit, choose another `trainer.default_root_dir` (and `init_from={path}`)."
    if "optimizer_states" not in saved:
        raise InputError(f"{path}: it holds only weights, so a fit cannot resume from it. {anew}")
    earlier, there, here = stored_origin(saved), saved["craftzoo"], model.header
    _require_same({"family": there["family"]}, here, path, anew)
    if SPLIT_KEY in saved:  # A checkpoint without it does not name a user's class either.
        _require_same({"class": _class_name(there)}, {"class": _class_name(here)}, path, anew)
    before = build_native(saved, path, type(model))
    model.resume_from(before)
    _require_same(before.hparams, model.hparams, path, anew)
    _require_same(_optimizer_settings(earlier), _optimizer_settings(origin), path, anew)
    noted = earlier if "init_from" in earlier else {"init_from": None, _BY_NAME: None} | earlier
    compared = (n for n in origin if n in noted and n not in ("ckpt_path", *_OPTIMIZERS))
    if not insist and (changed := [name for name in compared if origin[name] != noted[name]]):
        raise InputError(
            f"{path} was trained with another `{changed[0].split()[0]}`. To resume all the same, "
            f"add `ckpt_path={path}`. {anew}"
        )
    rate = learning_rate(before, earlier)
    return Start(without_secrets(earlier) | origin, path, saved["global_step"], rate)


def _require_same(there: Mapping[str, Any], here: Mapping[str, Any], path: Path, anew: str) -> None:
    if changes := list(differences(there, here).values()):
        raise InputError(f"{path} was trained with other settings: {changes[0]}. {anew}")


def _class_name(header: Mapping[str, Any]) -> str:
    return str(header.get("class", header["family"])).rpartition(".")[2]


def _optimizer_settings(origin: Mapping[str, Any]) -> dict[str, Any]:
    """Lightning restores these from a checkpoint, so new values would silently go unused."""
    found = {}
    for name in _OPTIMIZERS:
        section = origin.get(name) or {}
        found[name] = section.get("class_path", "the model's own")
        found |= {f"{name}.{key}": value for key, value in section.get("init_args", {}).items()}
    return found


def differences(there: Mapping[str, Any], here: Mapping[str, Any]) -> dict[str, str]:
    """A phrase for each setting of a checkpoint that is given another value `here`."""
    return {
        name: f"{name} is {value} there and {here[name]} here"
        for name, value in there.items()
        if here.get(name, value) != value and name not in _FREE
    }


def stored_origin(saved: Mapping[str, Any]) -> dict[str, Any]:
    """The `Start.origin` that a checkpoint keeps."""
    origin = {"data.group_by": None, **saved.get(SETTINGS_KEY, {})}
    if URL_MANIFEST in origin:  # Its `data.root` is a key of the address, password and all.
        origin["data.root"] = origin.pop(URL_MANIFEST)
    return origin


def data_origin(settings: Mapping[str, Any]) -> dict[str, Any]:
    """The datamodule's settings. Files are known by their contents, so that they can be moved."""
    origin = {"data": settings["data"]["class_path"].rpartition(".")[2]}
    for name, value in settings["data"].get("init_args", {}).items():
        if name == "root" and is_url(value):
            with suppress(FileNotFoundError):  # The datamodule says so.
                origin["data.root"] = digest(Store(value).read(MANIFEST_NAME))
        elif name in DATA_FILES and value:
            path = Path(value).expanduser()
            path = path / DATA_FILES[name] if path.is_dir() else path
            content = path.read_bytes() if path.is_file() else without_secrets(value)
            journal = corrections_file(path)
            origin[f"data.{name}"] = digest(content, *([journal.read_bytes()] if journal else []))
        elif name != "num_workers":
            origin[f"data.{name}"] = value
    return without_secrets(origin)


def _origin(settings: Mapping[str, Any]) -> dict[str, Any]:
    """What a fit's results depend on besides the model's settings."""
    origin = {name: settings.get(name) for name in ("seed_everything", *_OPTIMIZERS)}
    origin |= data_origin(settings)
    origin |= {f"trainer.{name}": settings["trainer"][name] for name in _TRAINER}
    for name in filter(settings.get, ("init_from", "ckpt_path", "mineclip", "prior")):
        path = Path(settings[name]).expanduser()
        if (path := path / "model.safetensors" if path.is_dir() else path).is_file():
            origin[name] = stamp(path)
        elif settings[name] in registry.entries():
            origin[name] = settings[name]
        elif name == "init_from":  # on the Hub, or a file that has gone since the fit began
            origin[_BY_NAME] = without_secrets(settings[name])
    return origin
