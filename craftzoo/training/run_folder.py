"""The folder of a fit: its checkpoints, and its `config.yaml`, which follows it when it moves."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import yaml
from lightning.pytorch.utilities import rank_zero_warn

from craftzoo.callbacks.best_checkpoint import BEST_NAME
from craftzoo.callbacks.curves import CURVES_NAME
from craftzoo.checkpoints.native import LAST_NAME
from craftzoo.errors import InputError
from craftzoo.io.files import write_text
from craftzoo.io.ownership import is_ours
from craftzoo.io.urls import without_secrets
from craftzoo.training.arguments import Arguments

CONFIG_NAMES = ("config.yaml", "config.resolved.yaml")
"""Where a fit saves its settings. It uses the second if the first is the user's own `--config`."""

_FOLDER = "trainer.default_root_dir"
_IN_FOLDER = (None, "last", "best")
_PAST_NAMES = ".folder_names"  # a line for each name under which a fit has run in this folder


def is_run_config(config: Path) -> bool:
    """Whether `config` is the config of a fit, in that fit's folder."""
    has_fit = any(config.with_name(name).exists() for name in (LAST_NAME, CURVES_NAME))
    return config.name in CONFIG_NAMES and has_fit


def checkpoint_in(folders: Sequence[Path], ckpt_path: str | None) -> str | None:
    """What `ckpt_path` means. `best`, `last` and None are in the first folder that has a fit."""
    if ckpt_path not in _IN_FOLDER:
        return ckpt_path
    names = (LAST_NAME, BEST_NAME) if ckpt_path == "best" else (LAST_NAME,)
    paths = [one / names[-1] for one in folders if any((one / name).exists() for name in names)]
    if paths and paths[0].exists():
        return str(paths[0])
    if ckpt_path == "best":
        raise InputError(
            f"The run's folder has no {BEST_NAME}. A fit saves one only if it has validation "
            "recordings. Check `trainer.default_root_dir`, or give another `ckpt_path`."
        )
    return None


def following_moved_runs(arguments: Arguments, *, fitting: bool) -> Arguments:
    """`arguments`, with the paths in the config of a renamed run changed to where it is now."""
    if not (config := next(filter(is_run_config, reversed(arguments.configs)), None)):
        return arguments
    old = Path(str(arguments.in_config(config, _FOLDER) or config.parent)).expanduser()
    later = arguments.configs[arguments.configs.index(config) + 1 :]
    overridden = arguments.flag(_FOLDER) or any(arguments.in_config(c, _FOLDER) for c in later)
    if not _means_own_folder(config, old, must_know=fitting and not overridden):
        return arguments
    flags = [] if overridden else [f"--{_FOLDER}={config.parent}"]
    if flags and old.resolve() != config.parent.resolve():
        rank_zero_warn(
            f"{config} names the folder {old}, but the fit beside it, in {config.parent}, is "
            f"used. For another folder, give `{_FOLDER}`."
        )
    given = arguments.in_config(config, "ckpt_path")
    if given not in _IN_FOLDER and given == arguments.value("ckpt_path"):
        with suppress(ValueError):  # The checkpoint is outside the folder.
            inside = Path(str(given)).expanduser().resolve().relative_to(old.resolve())
            flags.append(f"--ckpt_path={config.parent / inside}")
    return Arguments(arguments.configs, [*flags, *arguments.flags])


def _means_own_folder(config: Path, named: Path, *, must_know: bool) -> bool:
    """Whether `named` is a name of the config's own folder, rather than one that was edited in."""
    folder, record = config.parent.resolve(), config.with_name(_PAST_NAMES)
    if named.resolve() == folder or is_ours(config):
        return True
    if record.exists():
        return str(named) in _lines(record)
    if must_know and folder.parts[-len(named.parts) :] != named.parts:
        raise InputError(
            f"{config} names the folder {named}, and is beside a fit in {config.parent}. Say "
            f"which of the two to train in, with `{_FOLDER}`."
        )
    return True


def save_config(folder: Path, settings: Mapping[str, Any], given: Sequence[Path]) -> None:
    """Write every setting. A file among the `given` configs that the user made stays as it is."""
    # Later commands with this config mean the fit's own checkpoint.
    saved = {**settings, "ckpt_path": None, "model_class": None}
    del saved["random_weights"]
    names = {*_lines(folder / _PAST_NAMES), str(folder), str(folder.resolve())}
    write_text(folder / _PAST_NAMES, "\n".join(sorted(names)))
    for path in (folder / name for name in CONFIG_NAMES):
        if not path.exists() or is_ours(path) or not any(map(path.samefile, given)):
            write_text(path, yaml.safe_dump(without_secrets(saved), sort_keys=False))
            return


def _lines(path: Path) -> Iterable[str]:
    return path.read_text("utf-8").splitlines() if path.exists() else []
