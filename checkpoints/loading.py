"""`craftzoo.load`: one call for every format."""

import re
from pathlib import Path
from typing import Any

from craftzoo.checkpoints import minestudio, native, openai
from craftzoo.checkpoints.published import build_published
from craftzoo.errors import InputError
from craftzoo.zoo.policy import Policy

_FILE_SUFFIXES = (*openai.SUFFIXES, ".model", ".safetensors", native.SUFFIX)
_ROLES = {"prior": "steve1_prior", "mineclip": "mineclip"}


def load(
    checkpoint: str | Path,
    *,
    model_file: str | Path | None = None,
    prior: str | Path | None = None,
    mineclip: str | Path | None = None,
) -> Any:
    """Load a model, on the CPU and in eval mode. Nothing in the files is imported or run.

    Args:
        checkpoint: Our `.ckpt`, OpenAI's `.weights` file (or `.pt`, `.pth`), or MineStudio's Hub
            folder or id.
        model_file: OpenAI's `.model` file, if it has another stem than the weights.

    Raises:
        InputError: A file is missing, damaged or unsafe, or its tensors do not fit its settings.
    """
    model = _read(checkpoint, model_file)
    given = {"prior": prior, "mineclip": mineclip}
    if companions := {role: source for role, source in given.items() if source}:
        if model.family != "steve1":
            raise InputError(f"{checkpoint}: only STEVE-1 takes a {min(companions)}. Leave it out.")
        model.attach(**{role: load_family(s, _ROLES[role]) for role, s in companions.items()})
    return model.eval()


def load_policy(checkpoint: str | Path, **options: str | Path | None) -> Policy:
    """`load`, for a caller that needs a model that acts."""
    model = load(checkpoint, **options)
    if not isinstance(model, Policy):
        raise InputError(
            f"{checkpoint}: its model is {type(model).__name__}, which is not a policy. Give a "
            "VPT, GROOT or STEVE-1 checkpoint."
        )
    return model


def load_family(checkpoint: str | Path, family: str, **options: str | Path | None) -> Any:
    """`load`, for a caller that needs a model of one family."""
    model = load(checkpoint, **options)
    if model.family != family:
        raise InputError(
            f"{checkpoint}: its model is of the family {model.family}, and {family} is needed "
            "here. Give another checkpoint: `craftzoo list` shows each one's family."
        )
    return model


def _read(checkpoint: str | Path, model_file: str | Path | None) -> Any:
    path = Path(checkpoint).expanduser()
    if not path.exists():
        if not _is_hub_id(checkpoint):
            raise InputError(f"{path}: no such checkpoint. Check the path.")
        path = _download(str(checkpoint))
    if path.suffix in openai.SUFFIXES and path.is_file():
        settings = Path(model_file).expanduser() if model_file else None
        return build_published(openai.read_original(path, settings))
    if model_file:
        raise InputError(f"{path} has its own settings. Leave out the .model file {model_file}.")
    if path.suffix == native.SUFFIX and path.is_file():
        return native.build_native(native.read_native(path), path)
    if path.is_dir() or path.name in minestudio.FILES:
        return build_published(minestudio.read_minestudio(path if path.is_dir() else path.parent))
    if path.suffix == ".model":
        raise InputError(f"{path}: a .model file holds only settings. Give the .weights file.")
    raise InputError(
        f"{path}: not a known kind of checkpoint. Give a file ending in {native.SUFFIX}, "
        f"{', '.join(openai.SUFFIXES)}, or a folder with {' and '.join(minestudio.FILES)}."
    )


def _is_hub_id(name: str | Path) -> bool:
    """Whether `name` reads as `owner/model`, rather than as a mistyped local path."""
    return (
        isinstance(name, str)
        and re.fullmatch(r"\w[\w-]*/\w[\w.-]*", name) is not None
        and not name.endswith(_FILE_SUFFIXES)
        and not Path(name).parent.exists()
    )


def _download(hub_id: str) -> Path:
    from huggingface_hub import snapshot_download

    try:
        return Path(snapshot_download(hub_id, allow_patterns=list(minestudio.FILES)))
    except Exception as error:  # The Hub client raises its HTTP library's errors too.
        raise InputError(
            f"{hub_id}: no such file or folder, and the Hugging Face Hub did not serve it "
            f"({type(error).__name__}). Check the name and the connection."
        ) from error
