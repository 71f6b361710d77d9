"""The `config.yaml` in the folder of a fit: which folder it stands for, and who may write it."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import yaml
from lightning.pytorch.utilities import rank_zero_warn

from craftzoo.callbacks.curves import CURVES_NAME
from craftzoo.checkpoints.native import LAST_NAME
from craftzoo.io.files import write_text
from craftzoo.io.ownership import is_ours
from craftzoo.io.urls import without_secrets

CONFIG_NAMES = ("config.yaml", "config.resolved.yaml")
"""Where a fit saves its settings. It uses the second if the first is the user's own `--config`."""


def run_folder(config: Path) -> Path | None:
    """The folder that holds `config`, if it is that of a fit. It may have been renamed since."""
    has_fit = any(config.with_name(name).exists() for name in (LAST_NAME, CURVES_NAME))
    return config.parent if config.name in CONFIG_NAMES and has_fit else None


def note_if_moved(config: Path, named: object) -> None:
    """Say so if a fit's `config` names another folder than the one that it is in."""
    if named and Path(str(named)).expanduser().resolve() != config.parent.resolve():
        rank_zero_warn(
            f"{config} names the folder {named}, but the fit beside it, in {config.parent}, is "
            "used. For another folder, give --trainer.default_root_dir."
        )


def save_config(folder: Path, settings: Mapping[str, Any], given: Sequence[Path]) -> None:
    """Write every setting. A file among the `given` configs that the user made stays as it is."""
    saved = {**settings, "ckpt_path": None}  # Later commands mean this fit's own checkpoint.
    del saved["random_weights"]
    for path in (folder / name for name in CONFIG_NAMES):
        if not path.exists() or is_ours(path) or not any(map(path.samefile, given)):
            write_text(path, yaml.safe_dump(without_secrets(saved), sort_keys=False))
            return
