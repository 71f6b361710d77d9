"""Action spaces: named categorical heads, with a codec to each world's own actions."""

from craftzoo.actions.crafter import CRAFTER
from craftzoo.actions.minecraft import MINECRAFT
from craftzoo.actions.space import ActionSpace
from craftzoo.errors import InputError

__all__ = ["CRAFTER", "MINECRAFT", "ActionSpace"]

SPACES: dict[str, ActionSpace] = {space.name: space for space in (MINECRAFT, CRAFTER)}


def find_space(name: str) -> ActionSpace:
    """The action space that configs, shards and checkpoints call `name`."""
    if name not in SPACES:
        raise InputError(f"Unknown action space {name!r}. Choose one of: {', '.join(SPACES)}.")
    return SPACES[name]
