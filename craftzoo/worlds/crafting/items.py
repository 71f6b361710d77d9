"""The items of Minecraft 1.16, and the ids that models know them by."""

from functools import cache
from typing import Any

import minecraft_data

from craftzoo.errors import InputError
from craftzoo.suggestions import suggestion

NONE = "none"
"""Pads an instruction, and stands for an empty slot."""
RESULT = "result"
"""In an instruction, whatever the grid makes."""

# Trained weights depend on the order of these two.
MATERIALS = (
    *("oak_planks", "stick", "diamond", "cobblestone", "leather", "iron_ingot", "gold_ingot"),
    *("paper", "white_wool", "string", "glass", "coal", "feather", "egg", "obsidian", "blue_ice"),
    *("clay", "redstone", "wheat", "apple", "oak_log", "flint"),
)
PRODUCTS = (
    *("oak_button", "iron_nugget", "gold_nugget"),
    *("torch", "lever", "redstone_torch", "shears", "flint_and_steel", "oak_pressure_plate"),
    *("white_carpet", "wooden_sword", "stone_sword", "iron_sword", "diamond_sword"),
    *("wooden_shovel", "stone_shovel", "iron_shovel", "diamond_shovel"),
    *("arrow", "bowl", "bread", "bucket", "glass_bottle", "oak_slab"),
    *("wooden_hoe", "stone_hoe", "iron_hoe", "crafting_table", "book", "leather_boots"),
    *("iron_boots", "oak_wood", "wooden_pickaxe", "stone_pickaxe", "iron_pickaxe"),
    *("golden_pickaxe", "diamond_pickaxe", "wooden_axe", "stone_axe", "iron_axe"),
    *("fishing_rod", "compass", "oak_boat", "iron_helmet"),
    *("bow", "white_bed", "oak_door", "oak_fence", "oak_stairs"),
    *("ladder", "shield", "rail", "iron_leggings", "chest", "furnace", "iron_chestplate"),
    *("golden_apple", "piston", "painting"),
)
_BENCHMARK = (NONE, RESULT, *MATERIALS, *PRODUCTS)
BENCHMARK_IDS = len(_BENCHMARK)
"""Every item of the five tasks has an id below this."""


@cache
def game_data() -> Any:
    return minecraft_data("1.16.5")


@cache
def vocabulary() -> tuple[str, ...]:
    """Names by id: `none`, `result`, the materials, the products, then the rest by name."""
    return (*_BENCHMARK, *sorted(game_data().items_name.keys() - set(_BENCHMARK)))


@cache
def _ids() -> dict[str, int]:
    return {name: number for number, name in enumerate(vocabulary())}


def item_id(name: str) -> int:
    return _ids()[name if name in (NONE, RESULT) else check_item(name)]


def check_item(name: object) -> str:
    """Return `name` if the game has such an item."""
    known = game_data().items_name
    if not isinstance(name, str) or name not in known:
        raise InputError(f"Unknown item {name!r}. {suggestion(name, known)}")
    return name


def stack_limit(name: str) -> int:
    return int(game_data().items_name[name]["stackSize"])


def display_name(name: str) -> str:
    return str(game_data().items_name[name]["displayName"])
