"""Things that come in every wood, and the one name that tasks and plans have for each of them."""

from collections import Counter
from collections.abc import Mapping

WOODS = ("oak", "birch", "spruce", "jungle", "acacia", "dark_oak")
_PLAIN = ("log", "planks", "wood", "boat")
_WOODEN = ("button", "door", "fence", "fence_gate", "pressure_plate", "sign", "slab", "stairs")
SUFFIXES = {
    **{suffix: suffix for suffix in _PLAIN},
    **{f"wooden_{suffix}": suffix for suffix in (*_WOODEN, "trapdoor")},
}
"""By kind, what follows the wood in its items' names."""

_PARTS = {f"{wood}_{end}": (wood, kind) for wood in WOODS for kind, end in SUFFIXES.items()}


def kind_of(item: str) -> str:
    """`planks` for `birch_planks`. Any other item is a kind of its own."""
    return _PARTS.get(item, ("", item))[1]


def wood_of(item: str) -> str | None:
    return _PARTS[item][0] if item in _PARTS else None


def with_kinds(inventory: Mapping[str, int]) -> Counter[str]:
    """The inventory, and beside its items the total of each kind."""
    counts = Counter(inventory)
    for item in inventory.keys() & _PARTS.keys():
        counts[kind_of(item)] += inventory[item]
    return counts
