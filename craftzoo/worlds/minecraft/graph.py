"""Minecraft's recipe graph: mining and hunting, tools, smelting and crafting.

Crafting and the tool for each block come from the game's data, which has no smelting and only
rough drops. Those are listed here. Things of wood go by their kind, such as `planks`.
"""

from collections import Counter
from collections.abc import Iterator
from functools import cache

from craftzoo.worlds.crafting.items import MATERIALS, game_data
from craftzoo.worlds.crafting.recipes import Options, all_recipes
from craftzoo.worlds.minecraft.kinds import kind_of, wood_of
from craftzoo.worlds.minecraft.screens import Layout
from craftzoo.worlds.rules import Recipe

PICKAXES = ("wooden_pickaxe", "stone_pickaxe", "iron_pickaxe", "diamond_pickaxe")
IN_HAND = "{}_in_hand"
TABLE, FURNACE, FUEL = "crafting_table", "furnace", "planks"
_SEARCH, _SCRIPT = 600, 3000  # steps of patience; JARVIS-1 gives its policy 600

# What it gives: the block or the animal, and what the policy is told.
_MINED = {
    "log": ("oak_log", "Chop a tree."),
    "dirt": ("dirt", "Collect dirt."),
    "sand": ("sand", "Collect sand."),
    "flint": ("gravel", "Dig gravel."),
    "clay_ball": ("clay", "Dig clay."),
    "sugar_cane": ("sugar_cane", "Collect sugar cane."),
    "wheat": ("wheat", "Harvest wheat."),
    "apple": ("oak_leaves", "Break leaves."),
    "cobblestone": ("stone", "Dig down and collect stone."),
    "coal": ("coal_ore", "Mine coal ore."),
    "iron_ore": ("iron_ore", "Dig down and mine iron ore."),
    "lapis_lazuli": ("lapis_ore", "Dig down and mine lapis ore."),
    "gold_ore": ("gold_ore", "Dig down and mine gold ore."),
    "redstone": ("redstone_ore", "Dig down and mine redstone ore."),
    "diamond": ("diamond_ore", "Dig down and mine diamond ore."),
    "obsidian": ("obsidian", "Mine obsidian."),
}
_HUNTED = {
    "cow": ("beef", "leather"),
    "pig": ("porkchop",),
    "sheep": ("mutton", "white_wool"),
    "chicken": ("chicken", "feather"),
    "spider": ("string",),
    "skeleton": ("bone",),
}
_SMELTED = {
    "iron_ingot": "iron_ore",
    "gold_ingot": "gold_ore",
    "stone": "cobblestone",
    "smooth_stone": "stone",
    "glass": "sand",
    "brick": "clay_ball",
    "charcoal": "log",
    **{f"cooked_{meat}": meat for meat in ("beef", "porkchop", "mutton", "chicken")},
}
_USUAL = (*map(kind_of, MATERIALS), *_MINED, *_SMELTED)


def gathering(wood: str | None = None) -> Iterator[Recipe]:
    """What a policy does, and the taking of a pickaxe in hand for it."""
    for item, (block, text) in _MINED.items():
        if item == "log" and wood:
            text = f"Chop down a tree of {wood.replace('_', ' ')}."
        tools = game_data().blocks_name[block].get("harvestTools", {})
        fit = (tool for tool in PICKAXES if str(game_data().items_name[tool]["id"]) in tools)
        needs = {IN_HAND.format(next(fit)): 1} if tools else {}
        yield Recipe(
            name=f"mine_{item}", text=text, gives=item, needs=needs, roams=True, patience=_SEARCH
        )
    for animal, drops in _HUNTED.items():
        for item in drops:
            text = f"Kill a {animal}."
            yield Recipe(name=f"hunt_{item}", text=text, gives=item, roams=True, patience=_SEARCH)
    for tool in PICKAXES:
        yield _scripted("equip", tool, gives=IN_HAND.format(tool), needs={tool: 1})


def smelting() -> Iterator[Recipe]:
    """A furnace is taken back with a pickaxe."""
    for item, source in _SMELTED.items():
        needs = {FURNACE: 1, PICKAXES[0]: 1}
        yield _scripted("smelt", item, gives=item, uses={source: 1, FUEL: 1}, needs=needs)


@cache
def crafting(*, at_table: bool = False) -> tuple[tuple[Recipe, Layout], ...]:
    """An item's usual recipe comes first. `at_table` is for a player who has one open already."""
    ways: list[tuple[str, int, Layout]] = []
    for recipe in all_recipes():
        if wood_of(recipe.item) not in (None, "oak"):
            continue
        cells = [(row, column) for row, column, _ in recipe.cells]
        if not recipe.shaped and len(cells) <= 4:
            cells = [divmod(place, 2) for place in range(len(cells))]
        for choice in (0, 1):
            kinds = (_choose(options, choice) for _, _, options in recipe.cells)
            way = kind_of(recipe.item), recipe.count, dict(zip(cells, kinds, strict=True))
            ways += [way] * (way not in ways[-1:])
    ways.sort(key=lambda way: sum(kind not in _USUAL for kind in set(way[2].values())))
    found, seen = [], Counter[str]()
    for item, amount, layout in ways:
        seen[item] += 1
        needs = {TABLE: 1} if max(map(max, layout)) > 1 and not at_table else {}
        uses = dict(Counter(layout.values()))
        name = item if seen[item] == 1 else f"{item}_way{seen[item]}"
        recipe_ = _scripted("craft", name, gives=item, amount=amount, uses=uses, needs=needs)
        found.append((recipe_, layout))
    return tuple(found)


def _choose(options: Options, choice: int) -> str:
    """The usual option, or the other one where there are just two, as with coal and charcoal."""
    kinds = sorted(
        set(map(kind_of, options)), key=lambda k: (_USUAL.index(k) if k in _USUAL else 999, k)
    )
    return kinds[choice if len(kinds) == len(options) == 2 else 0]


def _scripted(verb: str, name: str, **parts: object) -> Recipe:
    text = f"{verb} {name.partition('_way')[0]}".replace("_", " ")
    return Recipe(name=f"{verb}_{name}", text=text, patience=_SCRIPT, **parts)  # type: ignore[arg-type]
