"""Our models as a folder for the Hugging Face Hub: safetensors, a config and a card."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import save
from torch import Tensor

from craftzoo.checkpoints.card import CARD, Card
from craftzoo.checkpoints.families import class_for
from craftzoo.checkpoints.native import ModelClass, build_model, check_header
from craftzoo.checkpoints.registry import CONFIG, FILES, WEIGHTS
from craftzoo.checkpoints.tensors import read_state
from craftzoo.datamodules.fit_split import anonymous_split
from craftzoo.errors import InputError
from craftzoo.io.documents import MALFORMED, read_json
from craftzoo.io.downloads.transfer import checksum_of, mismatch
from craftzoo.io.files import remove_partial_files, replacing, write_json, write_text
from craftzoo.zoo.model import SPLIT_KEY, Model
from craftzoo.zoo.vpt import VPT

__all__ = ["Card", "export"]


def export(model: Model, out: str | Path, *, card: Card | None = None, half: bool = False) -> Path:
    """Write `model` as a folder that `craftzoo.load` reads and the Hub accepts.

    Args:
        model: The model, of any family.
        out: A new or empty folder, or an earlier export, which is replaced. If you edited
            that export's README.md, it is moved to `kept-1/`.
        card: What the model card, README.md, says about the model.
        half: Store the weights as float16, in half the space. They load as float32.
    """
    folder, card = Path(out).expanduser(), card or Card()
    _check_free(folder)
    state = {key: _stored(key, value, half) for key, value in model.state_dict().items()}
    remove_partial_files(folder)
    with replacing(folder / WEIGHTS) as temporary:
        temporary.write_bytes(save(state, metadata={"format": "pt"}))
        config = {
            "craftzoo": model.header,
            "about": card.summary(model),
            "checksum": checksum_of(temporary, "sha256"),
            SPLIT_KEY: anonymous_split(model.fit_split),
            "published": isinstance(model, VPT) and model.published,
            "settings": {k: v for k, v in model.hparams.items() if not k.startswith("_")},
        }
        write_json(folder / CONFIG, config)
    write_text(folder / CARD, card.text(model, folder.resolve().name, half=half))
    return folder


def build_exported(config: Mapping[str, Any], folder: Path, model_class: ModelClass) -> Any:
    header, checksum = config["craftzoo"], str(config.get("checksum"))
    check_header(header, folder / CONFIG)
    if not isinstance(config.get("settings"), dict) or not checksum.startswith("sha256:"):
        raise InputError(f"{folder / CONFIG}: entries are missing. Export or download it again.")
    kind = class_for(header, model_class, folder)
    state = read_state(folder / WEIGHTS)
    if fault := mismatch(folder / WEIGHTS, checksum):
        raise InputError(
            f"{folder / WEIGHTS}: damaged, or not the weights that {CONFIG} was written for: "
            f"{fault}. Export or download both again."
        )
    model = build_model(kind, config["settings"], state, folder)
    model.fit_split = config.get(SPLIT_KEY)
    if isinstance(model, VPT):
        model.published = config.get("published", True) is True  # Version 0.1.0 did not say.
    return model


def _stored(key: str, tensor: Tensor, half: bool) -> Tensor:
    tensor = tensor.detach().to("cpu", copy=True).contiguous()
    if not (half and tensor.is_floating_point()) or ".statistics." in key:  # They are in any units.
        return tensor
    if (tensor.isfinite() & (tensor.abs() > torch.finfo(torch.float16).max)).any():
        raise InputError(f"{key} has values too large for float16. Export it without `half`.")
    return tensor.half()


def _check_free(folder: Path) -> None:
    """Refuse to overwrite what an export did not write, such as a project's own README.md."""
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder}: this is a file. Give a folder to export to.")
    try:
        earlier = "craftzoo" in read_json(folder / CONFIG)
    except (OSError, *MALFORMED):
        earlier = False
    if not earlier and (taken := [name for name in (*FILES, CARD) if (folder / name).exists()]):
        raise InputError(
            f"{folder}: it has a {taken[0]} that is not from an export. Choose another folder."
        )
