"""MineStudio's checkpoints: a Hub folder with `config.json` and `model.safetensors`."""

import json
from pathlib import Path
from typing import Any

from craftzoo.checkpoints.groot_layout import build_groot
from craftzoo.checkpoints.tensors import read_state
from craftzoo.checkpoints.vpt_layout import build_vpt
from craftzoo.errors import InputError
from craftzoo.zoo.policy import Policy

CONFIG, WEIGHTS = FILES = ("config.json", "model.safetensors")


def load_minestudio(folder: Path) -> Policy:
    if missing := [name for name in FILES if not (folder / name).is_file()]:
        present = ", ".join(sorted(path.name for path in folder.iterdir())[:8]) or "nothing"
        raise InputError(
            f"{folder}: a checkpoint folder needs {' and '.join(missing)}, and this one holds "
            f"{present}. Give the folder that has them, or a weights file."
        )
    config = _read_config(folder / CONFIG)
    if "video_encoder_kwargs" in config:
        return build_groot(config, read_state(folder / WEIGHTS), folder)
    temperature = config.get("temperature")
    return build_vpt(
        config.get("policy_kwargs", {}),
        1.0 if temperature is None else temperature,
        read_state(folder / WEIGHTS),
        folder,
    )


def _read_config(path: Path) -> dict[str, Any]:
    try:
        return dict(json.loads(path.read_bytes()))
    except (OSError, ValueError, TypeError, RecursionError) as error:
        raise InputError(f"{path}: not a JSON object ({error}). Download it again.") from error
