"""Whether a fit starts or resumes, and whether the checkpoint that it finds is its own."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from craftzoo.checkpoints import registry
from craftzoo.checkpoints.native import SUFFIX, build_native, read_native
from craftzoo.datamodules.embeddings import INDEX_NAME
from craftzoo.datamodules.manifest import MANIFEST_NAME
from craftzoo.datamodules.store import Store, is_url
from craftzoo.errors import InputError
from craftzoo.io.files import digest, stamp
from craftzoo.io.urls import without_secrets
from craftzoo.segmentation.table import TABLE_NAME
from craftzoo.zoo.model import SETTINGS_KEY, URL_MANIFEST, Model

_CONTENTS = {"root": MANIFEST_NAME, "table": TABLE_NAME, "embeddings": INDEX_NAME}
_FREE = ("embedded_by", "gradient_checkpointing")  # Neither changes what is learnt.
_BY_NAME = "init_from (by its name)"
_TRAINER = ("precision", "accumulate_grad_batches", "gradient_clip_val", "gradient_clip_algorithm")


@dataclass(frozen=True)
class Start:
    """Where a fit begins.

    Attributes:
        checkpoint: What it resumes from. None if it is new.
        step: The optimiser steps that are done.
        origin: What its results depend on besides the model, to keep in its checkpoints.
    """

    checkpoint: Path | None
    step: int
    origin: dict[str, Any]


def find_start(settings: Mapping[str, Any], model: Model, last: Path) -> Start:
    """Resume from `last`, or from `ckpt_path` unless `last` already continues that."""
    origin = _origin(settings)
    given = Path(settings["ckpt_path"]).expanduser() if settings["ckpt_path"] else None
    if given and not (given.suffix == SUFFIX and given.is_file()):
        raise InputError(
            f"{given}: no such {SUFFIX} file to resume from. To start from other weights, give "
            "them as --init_from."
        )
    if given and last.exists() and not given.samefile(last):
        saved = read_native(last)
        if saved.get(SETTINGS_KEY, {}).get("ckpt_path") == origin["ckpt_path"]:
            return _resume(last, saved, model, origin, insist=False)
    path = given or last
    if not path.exists():
        return Start(None, 0, origin)
    return _resume(path, read_native(path), model, origin, insist=given is not None)


def _resume(
    path: Path, saved: dict[str, Any], model: Model, origin: dict[str, Any], *, insist: bool
) -> Start:
    anew = f"For a new fit, choose another --trainer.default_root_dir (and --init_from {path})."
    if "optimizer_states" not in saved:
        raise InputError(f"{path}: it holds only weights, so a fit cannot resume from it. {anew}")
    before = build_native(saved, path)
    changes = differences(
        {"family": before.family, **before.hparams}, {"family": model.family, **model.hparams}
    )
    if changes:
        raise InputError(
            f"{path} was trained with other model settings: {next(iter(changes.values()))}. {anew}"
        )
    earlier = {"data.group_by": None, **saved.get(SETTINGS_KEY, {})}
    if URL_MANIFEST in earlier:  # Its `data.root` is a key of the address, password and all.
        earlier["data.root"] = earlier.pop(URL_MANIFEST)
    from_nothing = "data" in earlier and "init_from" not in earlier  # Older files lack `data`.
    noted = {"init_from": None, _BY_NAME: None} | earlier if from_nothing else earlier
    compared = (name for name in origin if name in noted and name != "ckpt_path")
    if not insist and (changed := [name for name in compared if origin[name] != noted[name]]):
        raise InputError(
            f"{path} was trained with another --{changed[0]}. To resume all the same, add "
            f"--ckpt_path {path}. {anew}"
        )
    return Start(path, saved["global_step"], without_secrets(earlier) | origin)


def differences(there: Mapping[str, Any], here: Mapping[str, Any]) -> dict[str, str]:
    """A phrase for each setting of a checkpoint that is given another value `here`."""
    return {
        name: f"{name} is {value} there and {here[name]} here"
        for name, value in there.items()
        if here.get(name, value) != value and name not in _FREE
    }


def data_origin(settings: Mapping[str, Any]) -> dict[str, Any]:
    """The datamodule's settings. Files are known by their contents, so that they can be moved."""
    origin = {"data": settings["data"]["class_path"].rpartition(".")[2]}
    for name, value in settings["data"].get("init_args", {}).items():
        if name == "root" and is_url(value):
            with suppress(FileNotFoundError):  # The datamodule says so.
                origin["data.root"] = digest(Store(value).read(MANIFEST_NAME))
        elif name in _CONTENTS and value:
            path = Path(value).expanduser()
            path = path / _CONTENTS[name] if path.is_dir() else path
            content = path.read_bytes() if path.is_file() else without_secrets(value)
            origin[f"data.{name}"] = digest(content)
        elif name != "num_workers":
            origin[f"data.{name}"] = value
    return without_secrets(origin)


def _origin(settings: Mapping[str, Any]) -> dict[str, Any]:
    """What a fit's results depend on besides the model's settings."""
    origin = {"seed_everything": settings["seed_everything"], **data_origin(settings)}
    origin |= {f"trainer.{name}": settings["trainer"][name] for name in _TRAINER}
    for name in ("init_from", "ckpt_path", "mineclip", "prior"):
        if not settings[name]:
            continue
        path = Path(settings[name]).expanduser()
        if (path := path / "model.safetensors" if path.is_dir() else path).is_file():
            origin[name] = stamp(path)
        elif settings[name] in registry.entries():
            origin[name] = settings[name]
        elif name == "init_from":  # on the Hub, or a file that has gone since the fit began
            origin[_BY_NAME] = without_secrets(settings[name])
    return origin
