"""Action spaces: named heads, with a codec to each world's own actions."""

from collections.abc import Mapping

from craftzoo.actions.crafter import CRAFTER
from craftzoo.actions.custom import CustomSpace
from craftzoo.actions.minecraft import MINECRAFT
from craftzoo.actions.space import AUTO, ActionSpace, Definition
from craftzoo.errors import InputError
from craftzoo.suggestions import check_keys

__all__ = ["CRAFTER", "MINECRAFT", "ActionSpace", "CustomSpace"]

SPACES: dict[str, ActionSpace] = {space.name: space for space in (MINECRAFT, CRAFTER)}


def find_space(definition: Definition) -> ActionSpace:
    """The action space that a config, a shard or a checkpoint describes by `definition`."""
    if isinstance(definition, Mapping):
        return CustomSpace.parse(definition)
    if definition == AUTO:
        raise InputError(
            f"The action space {AUTO!r} needs shards to take it from. Set `data.root`, "
            "or in Python pass `Shards(root).action_space.definition`."
        )
    check_keys([definition], [*SPACES, AUTO], noun="action space")
    return SPACES[definition]


def names_apart(one: ActionSpace, other: ActionSpace) -> tuple[str, str]:
    """What a message calls two spaces. If they share a name, each gets a head that differs."""
    if one.name != other.name or not (
        isinstance(one, CustomSpace) and isinstance(other, CustomSpace)
    ):
        return one.name, other.name
    heads = (h for h in (*one.kinds, *other.kinds) if one.kinds.get(h) != other.kinds.get(h))
    head = next(heads, "")

    def name(space: CustomSpace) -> str:
        if head not in space.kinds:
            return f"{space.name} (with no head {head})"
        return f"{space.name} (with {head}: {space.kinds[head].definition!s:.200})"

    return name(one), name(other)
