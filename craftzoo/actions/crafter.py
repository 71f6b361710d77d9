"""Crafter's 17 actions, as one head."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import ArrayLike, NDArray

from craftzoo.actions.space import Actions, ActionSpace
from craftzoo.errors import InputError

NAMES = (
    "noop",
    "move_left",
    "move_right",
    "move_up",
    "move_down",
    "do",
    "sleep",
    "place_stone",
    "place_table",
    "place_furnace",
    "place_plant",
    "make_wood_pickaxe",
    "make_stone_pickaxe",
    "make_iron_pickaxe",
    "make_wood_sword",
    "make_stone_sword",
    "make_iron_sword",
)
NOOP = 0


class _CrafterActions(ActionSpace):
    """The game's own action is already an index into `NAMES`."""

    def encode(self, action: ArrayLike) -> Actions:
        return {"action": _checked(action)}

    def decode(self, actions: Mapping[str, ArrayLike]) -> NDArray[np.int64]:
        return _checked(actions["action"])

    def is_idle(self, actions: Actions) -> NDArray[np.bool_]:
        return np.equal(actions["action"], NOOP)


def _checked(action: ArrayLike) -> NDArray[np.int64]:
    indices = np.asarray(action)
    if indices.dtype.kind not in "iu" or np.any((indices < 0) | (indices >= len(NAMES))):
        raise InputError(f"Crafter's actions are whole numbers from 0 to {len(NAMES) - 1}.")
    return indices.astype(np.int64)


CRAFTER = _CrafterActions("crafter", {"action": len(NAMES)})
