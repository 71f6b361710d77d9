"""MineRL's actions, which the crafting world and real Minecraft both take."""

from typing import Any

import numpy as np
from gymnasium import spaces

from craftzoo.actions.minecraft import KEYS
from craftzoo.errors import InputError


def act(*keys: str, pitch: float = 0.0, yaw: float = 0.0) -> dict[str, Any]:
    """Hold `keys`, and turn by so many degrees."""
    return {key: int(key in keys) for key in KEYS} | {"camera": np.array([pitch, yaw], np.float32)}


def action_space() -> spaces.Dict:
    keys: dict[str, spaces.Space[Any]] = {key: spaces.Discrete(2) for key in KEYS}
    return spaces.Dict(keys | {"camera": spaces.Box(-180, 180, (2,), np.float32)})


def not_an_action(given: object) -> InputError:
    return InputError(
        f"An action maps keys to 0 or 1, and `camera` to a pitch and a yaw, unlike {given!r}."
    )
