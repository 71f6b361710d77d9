"""The `start` section of a Minecraft task."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from craftzoo.actions.minecraft import HOTBAR, KEYS
from craftzoo.errors import InputError
from craftzoo.suggestions import check_keys
from craftzoo.worlds.crafting.items import game_data
from craftzoo.worlds.crafting.slots import INVENTORY
from craftzoo.worlds.crafting.starts import INVENTORY_KIND, stacks_of
from craftzoo.worlds.task_keys import LIST, TEXT, WHOLE_NUMBER, Kinds, check_kinds

_KINDS: Kinds = {
    "inventory": INVENTORY_KIND,
    "biome": TEXT,
    "commands": LIST,
    "summon": (dict, "a mapping from creatures to counts"),
    "world_seed": WHOLE_NUMBER,
    "locked": (list, "a list of keys"),
}
_MOST_CREATURES, _SCATTER = 64, 20  # of a kind; blocks


@dataclass(frozen=True, kw_only=True)
class Start:
    """Names are checked here, because the game gives air for an unknown item, and says nothing."""

    stacks: tuple[tuple[str, int], ...] = ()
    biome: str | None = None
    commands: tuple[str, ...] = ()
    world_seed: int | None = None
    locked: frozenset[str] = frozenset()

    @classmethod
    def parse(cls, settings: Mapping[str, Any]) -> "Start":
        check_kinds(settings, _KINDS)
        return cls(
            stacks=_stacks(settings.get("inventory", {})),
            biome=_biome(settings["biome"]) if "biome" in settings else None,
            commands=(
                *map(_command, settings.get("commands", ())),
                *_summons(settings.get("summon", {})),
            ),
            world_seed=_seed(settings.get("world_seed")),
            locked=frozenset(key for name in settings.get("locked", ()) for key in _keys(name)),
        )


def _stacks(counts: Mapping[Any, Any]) -> tuple[tuple[str, int], ...]:
    stacks = stacks_of(counts)
    if len(stacks) > len(INVENTORY):
        raise InputError(f"The inventory has room for 36 stacks, not {len(stacks)}. Give less.")
    return stacks


def _biome(name: str) -> str:
    overworld = (row for row in game_data().biomes_list if row["dimension"] == "overworld")
    categories = sorted({row["category"] for row in overworld} - {"none"})
    if name not in categories:
        raise InputError(f"Unknown `biome` {name!r}. Choose a category: {', '.join(categories)}.")
    return name


def _command(text: object) -> str:
    if not isinstance(text, str) or not text.startswith("/") or not text.isprintable():
        raise InputError(f"A command is one line, such as '/time set night', unlike {text!r}.")
    return text


def _summons(counts: Mapping[Any, Any]) -> Iterator[str]:
    """They appear overhead, and are then scattered on the ground around the player."""
    check_keys(counts, game_data().entities_name, noun="creature")
    for name, count in counts.items():
        if type(count) is not int or not 1 <= count <= _MOST_CREATURES:
            raise InputError(f"Summon from 1 to {_MOST_CREATURES} of {name}, not {count!r}.")
        yield from [f"/summon minecraft:{name} ~ ~3 ~"] * count
        yield f"/spreadplayers ~ ~ 1 {_SCATTER} false @e[type=minecraft:{name},distance=..6]"


def _seed(seed: int | None) -> int | None:
    if seed is not None and not 0 < seed < 2**63:
        raise InputError(f"`world_seed` must be from 1 to {2**63 - 1}, not {seed}.")
    return seed


def _keys(name: object) -> tuple[str, ...]:
    if name not in ("hotbar", *KEYS):
        raise InputError(
            f"Unknown key {name!r} in `locked`. Choose from: hotbar, {', '.join(KEYS)}."
        )
    return HOTBAR if name == "hotbar" else (str(name),)
