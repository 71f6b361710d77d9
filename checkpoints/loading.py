"""`craftzoo.load`: one call for every format."""

import re
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from craftzoo.checkpoints.cache import fetch
from craftzoo.checkpoints.families import family_class
from craftzoo.checkpoints.reading import SUFFIXES, read_checkpoint
from craftzoo.checkpoints.registry import CONFIG, FILES, Entry, entries
from craftzoo.errors import InputError
from craftzoo.io.downloads.connection import is_offline
from craftzoo.progress import ProgressLines
from craftzoo.suggestions import nearest
from craftzoo.zoo.policy import Policy

_COMPANIONS = {"prior": "steve1_prior", "mineclip": "mineclip"}
_PROGRESS_EVERY = 5.0  # seconds


def load(
    checkpoint: str | Path,
    *,
    model_file: str | Path | None = None,
    prior: str | Path | None = None,
    mineclip: str | Path | None = None,
) -> Any:
    """Load a model, on the CPU and in eval mode. Nothing in the files is imported or run.

    Args:
        checkpoint: A name from `craftzoo list`, which is downloaded once if it is not bundled.
            Or our `.ckpt` or exported folder, the original authors' `.weights`, `.pt` or `.pth`
            file, MineStudio's folder or `.ckpt`, or the id of a folder on the Hugging Face Hub.
        model_file: OpenAI's `.model` file, if it has another stem than the weights.
        prior: For STEVE-1, the checkpoint of the prior that turns text into a goal.
        mineclip: For STEVE-1, the checkpoint of the MineCLIP that embeds text and video.

    Returns:
        A LightningModule, whose `family` says which (docs/models.md).

    Raises:
        InputError: A file is missing, damaged or unsafe, or its tensors do not fit its settings.
    """
    companions = {role: c for role, c in {"prior": prior, "mineclip": mineclip}.items() if c}
    if entry := _entry(checkpoint):
        _check_takes(companions, entry.family, checkpoint)
        model, companions = _load_entry(entry, model_file), {**entry.companions, **companions}
    else:
        model = read_checkpoint(_locate(checkpoint), model_file)
        _check_takes(companions, model.family, checkpoint)
    if companions:
        model.attach(**{role: load_family(c, _COMPANIONS[role]) for role, c in companions.items()})
    return model.eval()


def load_policy(checkpoint: str | Path, **options: str | Path | None) -> Policy:
    """`load`, for a caller that needs a model that acts."""

    def check(found: str) -> None:
        if not issubclass(kind := family_class(found), Policy):
            raise InputError(
                f"{checkpoint}: its model is {kind.__name__}, which is not a policy. Give a VPT, "
                "GROOT or STEVE-1 checkpoint."
                + " This one plays with --agent tokens."
                * (found == "omnijarvis")
            )

    policy: Policy = _load_checked(checkpoint, check, options)
    return policy


def load_family(checkpoint: str | Path, family: str, **options: str | Path | None) -> Any:
    """`load`, for a caller that needs a model of one family."""

    def check(found: str) -> None:
        if found != family:
            raise InputError(
                f"{checkpoint}: its model is of the family {found}, and {family} is needed here. "
                "Give another checkpoint: `craftzoo list` shows each one's family."
            )

    return _load_checked(checkpoint, check, options)


def _load_checked(
    checkpoint: str | Path, check: Callable[[str], None], options: Mapping[str, str | Path | None]
) -> Any:
    """`check` sees the family, and for a name sees it before anything is downloaded."""
    if entry := _entry(checkpoint):
        check(entry.family)
    model = load(checkpoint, **options)
    check(model.family)
    return model


def _entry(checkpoint: str | Path) -> Entry | None:
    """What the name stands for, unless it is also the path of a checkpoint."""
    if not isinstance(checkpoint, str) or (entry := entries().get(checkpoint)) is None:
        return None
    return None if Path(checkpoint, CONFIG).exists() else entry


def _load_entry(entry: Entry, model_file: str | Path | None) -> Any:
    folder = fetch(entry, ProgressLines(_PROGRESS_EVERY))
    if not entry.files:
        return read_checkpoint(folder, model_file)
    *others, weights = (folder / file.name for file in entry.files)
    model_file = model_file or next((path for path in others if path.suffix == ".model"), None)
    try:
        return read_checkpoint(weights, model_file)
    except InputError as error:
        raise InputError(f"{error} To fetch {entry.name} anew, delete {folder}.") from error


def _check_takes(companions: Mapping[str, object], family: str, checkpoint: object) -> None:
    if companions and family != "steve1":
        raise InputError(f"{checkpoint}: only STEVE-1 takes a {min(companions)}. Leave it out.")


def _locate(checkpoint: str | Path) -> Path:
    if (path := Path(checkpoint).expanduser()).exists():
        return path
    if _is_hub_id(checkpoint):
        return _download(str(checkpoint))
    close = nearest(checkpoint, entries())
    raise InputError(
        f"{path}: no such checkpoint. Check the path, or give a name from `craftzoo list`"
        + (f", such as {close}." if close else ".")
    )


def _is_hub_id(name: str | Path) -> bool:
    """Whether `name` reads as `owner/model`, rather than as a mistyped local path."""
    return (
        isinstance(name, str)
        and re.fullmatch(r"\w[\w-]*/\w[\w.-]*", name) is not None
        and not name.endswith(SUFFIXES)
        and not Path(name).parent.exists()
    )


def _download(hub_id: str) -> Path:
    """The Hub's own client knows the user's login, and notices when a repository has changed."""
    from huggingface_hub import snapshot_download

    try:
        folder = snapshot_download(hub_id, allow_patterns=[*FILES], local_files_only=is_offline())
        return Path(folder)
    except Exception as error:  # The Hub client raises its HTTP library's errors too.
        raise InputError(
            f"{hub_id}: no such file or folder, and the Hugging Face Hub did not serve it "
            f"({type(error).__name__}). Check the name and the connection."
        ) from error
