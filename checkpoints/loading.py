"""`craftzoo.load`: one call for every format."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from craftzoo.checkpoints.cache import fetch, folder_of
from craftzoo.checkpoints.families import find_model_class
from craftzoo.checkpoints.locating import check_exists, find_entry
from craftzoo.checkpoints.native import ModelClass
from craftzoo.checkpoints.reading import read_checkpoint, refuse_model_class
from craftzoo.checkpoints.registry import FILES, Entry
from craftzoo.errors import InputError
from craftzoo.io.downloads.connection import is_offline
from craftzoo.progress import ProgressLines
from craftzoo.zoo.model import Model
from craftzoo.zoo.policy import Policy

_PROGRESS_EVERY = 5.0  # seconds


def load(
    checkpoint: str | Path,
    *,
    model_class: ModelClass = None,
    model_file: str | Path | None = None,
    prior: str | Path | None = None,
    mineclip: str | Path | None = None,
) -> Any:
    """Load a model, on the CPU and in eval mode. Nothing in the files is imported or run.

    Args:
        checkpoint: A name from `craftzoo list`, a path, or a model's id on the Hugging Face Hub.
            A named model that is not bundled is downloaded once. The path can be a `.ckpt` file
            or exported folder from craftzoo or MineStudio, or the original authors' `.weights`,
            `.pt` or `.pth` file.
        model_class: For a model of your own class, that class or its path, such as
            `"mine.Reflex"`. It is needed because a file never chooses what is imported.
        model_file: OpenAI's `.model` file, if it is named differently from the weights.
        prior: For STEVE-1, the checkpoint of the prior that turns text into a goal.
        mineclip: For STEVE-1, the checkpoint of the MineCLIP that embeds text and video.

    Returns:
        A LightningModule. Its `family` says which kind of model it is, such as `vpt`.

    Raises:
        InputError: A file is missing, damaged or unsafe, or its tensors do not fit its settings.
    """
    attached = {role: c for role, c in {"prior": prior, "mineclip": mineclip}.items() if c}
    if entry := find_entry(checkpoint):
        _check_takes(attached, find_model_class(entry.family), checkpoint)
        model = _load_entry(entry, model_file, model_class)
        attached = {**entry.companions, **attached}
    else:
        model = read_checkpoint(_locate(checkpoint), model_file, model_class)
        _check_takes(attached, type(model), checkpoint)
    if attached:
        families = model.attached_families
        model.attach(**{role: load_family(c, families[role]) for role, c in attached.items()})
    return model.eval()


def load_policy(checkpoint: str | Path, **options: Any) -> Policy:
    """`load`, for a caller that needs a model that acts."""

    def check(kind: type[Model]) -> None:
        if not issubclass(kind, Policy):
            hint = ' This one plays with `agent="tokens"`.' if kind.family == "omnijarvis" else ""
            raise InputError(
                f"{checkpoint}: its model is {kind.__name__}, which is not a policy. Give a VPT, "
                f"GROOT or STEVE-1 checkpoint.{hint}"
            )

    policy: Policy = _load_checked(checkpoint, check, options)
    return policy


def load_family(checkpoint: str | Path, family: str, **options: Any) -> Any:
    """`load`, for a caller that needs a model of one family."""

    def check(kind: type[Model]) -> None:
        if (found := kind.family) != family:
            raise InputError(
                f"{checkpoint}: its model is of the family {found}, and {family} is needed here. "
                "Give another checkpoint: `craftzoo list` shows each one's family."
            )

    return _load_checked(checkpoint, check, options)


def _load_checked(
    checkpoint: str | Path, check: Callable[[type[Model]], None], options: Mapping[str, Any]
) -> Any:
    """Load a model and `check` its class. A named model is checked before it is downloaded."""
    if entry := find_entry(checkpoint):
        check(find_model_class(entry.family))
    model = load(checkpoint, **options)
    check(type(model))
    return model


def _load_entry(entry: Entry, model_file: str | Path | None, model_class: ModelClass) -> Any:
    if not entry.files:
        return read_checkpoint(folder_of(entry), model_file, model_class)
    refuse_model_class(entry.name, model_class)
    folder = fetch(entry, ProgressLines(_PROGRESS_EVERY))
    *others, weights = (folder / file.name for file in entry.files)
    model_file = model_file or next((path for path in others if path.suffix == ".model"), None)
    try:
        return read_checkpoint(weights, model_file, None)
    except InputError as error:
        raise InputError(f"{error} To download {entry.name} again, delete {folder}.") from error


def _check_takes(attached: Mapping[str, object], kind: type[Model], checkpoint: object) -> None:
    if refused := attached.keys() - kind.attached_families.keys():
        raise InputError(f"{checkpoint}: only STEVE-1 takes a {min(refused)}. Leave it out.")


def _locate(checkpoint: str | Path) -> Path:
    check_exists(checkpoint)
    path = Path(checkpoint).expanduser()
    return path if path.exists() else _download(str(checkpoint))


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
