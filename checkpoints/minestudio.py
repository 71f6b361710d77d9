"""MineStudio's checkpoints: a Hub folder with `config.json` and `model.safetensors`."""

import json
from pathlib import Path
from typing import Any

from torch import Tensor

from craftzoo.checkpoints.published import Published
from craftzoo.checkpoints.tensors import read_state
from craftzoo.errors import InputError

CONFIG, WEIGHTS = FILES = ("config.json", "model.safetensors")


def read_minestudio(folder: Path) -> Published:
    if missing := [name for name in FILES if not (folder / name).is_file()]:
        present = ", ".join(sorted(path.name for path in folder.iterdir())[:8]) or "nothing"
        raise InputError(
            f"{folder}: a checkpoint folder needs {' and '.join(missing)}, and this one holds "
            f"{present}. Give the folder that has them, or a weights file."
        )
    config = _read_config(folder / CONFIG)
    return _published(config, read_state(folder / WEIGHTS), folder)


def _published(config: dict[str, Any], state: dict[str, Tensor], source: Path) -> Published:
    net, temperature = config.get("policy_kwargs") or {}, config.get("temperature")
    temperature = 1.0 if temperature is None else temperature
    return Published(state, str(source), "minestudio", config, net, temperature)


def _read_config(path: Path) -> dict[str, Any]:
    try:
        return dict(json.loads(path.read_bytes()))
    except (OSError, ValueError, TypeError, RecursionError) as error:
        raise InputError(f"{path}: not a JSON object ({error}). Download it again.") from error
