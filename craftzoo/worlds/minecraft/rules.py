"""What a planner knows of Minecraft, and of the crafting world, which is its table alone."""

from collections import Counter
from collections.abc import Iterable, Mapping
from functools import partial
from typing import Any

from craftzoo.actions.minecraft import HOTBAR
from craftzoo.errors import InputError
from craftzoo.worlds.crafting.expansion import expand
from craftzoo.worlds.crafting.menu import Stack
from craftzoo.worlds.crafting.recipes import match
from craftzoo.worlds.crafting.world import CraftingWorld
from craftzoo.worlds.minecraft import graph
from craftzoo.worlds.minecraft.graph import FUEL, FURNACE, IN_HAND, PICKAXES
from craftzoo.worlds.minecraft.kinds import SUFFIXES, WOODS, kind_of, wood_of
from craftzoo.worlds.minecraft.player import Player, smelt
from craftzoo.worlds.minecraft.screens import POCKET, TABLE, Hand, Layout, Screen, Steps, Stuck
from craftzoo.worlds.minerl_actions import act
from craftzoo.worlds.rules import Goal, Inventory, Recipe, Rules, Script
from craftzoo.worlds.tasks import Task
from craftzoo.worlds.world import World

_EXPLORING = 200  # steps


class _Crafting(Rules):
    """All woods count as one, unless the task's item must be made of a single wood."""

    def __init__(
        self,
        task: Task,
        crafts: Iterable[tuple[Recipe, Layout]],
        others: Iterable[Recipe] = (),
        detour: Recipe | None = None,
    ) -> None:
        self._layouts = {recipe.name: layout for recipe, layout in crafts}
        super().__init__([*others, *(recipe for recipe, _ in crafts)], detour=detour)
        self._item = _wanted(task)

    def final(self, task: Task) -> Recipe:
        for recipe in self.recipes.values():
            if recipe.gives == kind_of(self._item) and (
                task.event.startswith("hold:") or recipe.uses
            ):
                return recipe
        raise InputError(
            f"{task.name}: the planner knows no way to {task.event}. Choose another `agent`."
        )

    def holdings(self, info: Mapping[str, Any]) -> Inventory:
        return self._by_kind(info["inventory"])

    def _usable(self, inventory: Inventory) -> Counter[str]:
        def planks(wood: str) -> int:
            return 4 * inventory.get(f"{wood}_log", 0) + inventory.get(f"{wood}_planks", 0)

        wood = wood_of(self._item)
        if self._item in SUFFIXES and self._item not in ("log", "planks"):
            wood = max(WOODS, key=planks)
        return Counter(
            {i: n for i, n in inventory.items() if not wood or wood_of(i) in (None, wood)}
        )

    def _by_kind(self, inventory: Inventory) -> Counter[str]:
        held: Counter[str] = Counter()
        for item, count in self._usable(inventory).items():
            held[kind_of(item)] += count
        return held

    def _craft(self, goal: Goal, screen: Screen, hand: Hand) -> Steps:
        recipe = self.recipes[goal.recipe]
        for _ in range(self._rounds(goal, hand)):
            yield from hand.craft(screen, *self._laid_out(recipe, self._usable(hand.totals())))

    def _rounds(self, goal: Goal, hand: Hand) -> int:
        recipe = self.recipes[goal.recipe]
        lacking = goal.level - self._by_kind(hand.totals())[str(recipe.gives)]
        return max(1, -(-lacking // recipe.amount))

    def _laid_out(self, recipe: Recipe, stock: Counter[str]) -> tuple[Layout, Stack]:
        """The recipe in real items, and what it then makes. Woods are mixed as a last resort."""
        kinds = self._layouts[recipe.name]
        for wood in (*WOODS, None):
            left = Counter(
                {i: n for i, n in stock.items() if not wood or wood_of(i) in (None, wood)}
            )
            layout = {}
            for cell, kind in kinds.items():
                if item := _one_of(kind, left):
                    layout[cell] = item
                    left[item] -= 1
            made = match([layout.get(divmod(cell, 3)) for cell in range(9)])
            if len(layout) == len(kinds) and made and kind_of(made.item) == recipe.gives:
                return layout, Stack(made.item, made.count)
        raise Stuck("the inventory lacks its ingredients, or enough of them in one wood")


class TableRules(_Crafting):
    """The crafting world's rules. The script is told where the cursor starts, and sees no slots."""

    def __init__(self, task: Task) -> None:
        super().__init__(task, graph.crafting(at_table=True))

    def final(self, task: Task) -> Recipe:
        """Of several recipes for the item, the one that the task's inventory leads to."""
        usual = super().final(task)
        *_, last = expand(self._item, task.start.get("inventory", {}))
        uses = Counter(map(kind_of, filter(None, last.grid)))
        ways = (
            way for way in self.recipes.values() if (way.gives, way.uses) == (usual.gives, uses)
        )
        return next(ways, usual)

    def script(self, goal: Goal, world: World, info: Mapping[str, Any]) -> Script:
        def steps() -> Steps:
            assert isinstance(world, CraftingWorld)
            hand = Hand(info, world.mouse.position)
            yield from hand.survey()
            yield from self._craft(goal, TABLE, hand)

        return _as_script(steps())


class MinecraftRules(_Crafting):
    """A policy mines and hunts. Scripts craft, smelt and equip."""

    def __init__(self, task: Task) -> None:
        explore = Recipe(name="explore", text="Go explore.", roams=True, patience=_EXPLORING)
        others = [*graph.gathering(wood_of(_wanted(task))), *graph.smelting()]
        super().__init__(task, graph.crafting(), others, explore)

    def holdings(self, info: Mapping[str, Any]) -> Inventory:
        """A pickaxe stands for each lesser one too, unless the task is to get the lesser one."""
        held = self._by_kind(info["inventory"])
        for tier, tool in enumerate(PICKAXES):
            if tool != self._item and any(held[better] for better in PICKAXES[tier:]):
                held[tool] = max(held[tool], 1)
            if info["held"] in PICKAXES[tier:]:
                held[IN_HAND.format(tool)] = 1
        return held

    def restrain(self, action: Any, info: Mapping[str, Any]) -> Any:
        """The policy keeps the tool that it was given, and a menu that it opens is closed."""
        if info["gui"]:
            return act("inventory")
        return {**action, **dict.fromkeys((*HOTBAR, "drop", "inventory"), 0)}

    def script(self, goal: Goal, world: World, info: Mapping[str, Any]) -> Script | None:
        recipe, player = self.recipes[goal.recipe], Player(info)
        if recipe.roams:
            return None
        best = next((tool for tool in PICKAXES[::-1] if info["inventory"].get(tool)), PICKAXES[0])
        if FURNACE in recipe.needs:
            return _as_script(player.at_station(FURNACE, partial(self._smelt, goal), best))
        if graph.TABLE in recipe.needs:
            return _as_script(player.at_station(graph.TABLE, partial(self._craft, goal, TABLE)))
        if recipe.uses:
            return _as_script(player.in_inventory(partial(self._craft, goal, POCKET)))
        return _as_script(player.hold(best))

    def _smelt(self, goal: Goal, hand: Hand) -> Steps:
        recipe = self.recipes[goal.recipe]
        for _ in range(self._rounds(goal, hand)):
            item, fuel = (
                _one_of(kind, hand.totals()) or kind for kind in (next(iter(recipe.uses)), FUEL)
            )
            yield from smelt(hand, item, fuel, str(recipe.gives))


def _wanted(task: Task) -> str:
    kind, _, item = task.event.partition(":")
    return item if kind in ("hold", "craft_item") else ""


def _one_of(kind: str, stock: Counter[str]) -> str | None:
    return next((item for item in +stock if kind_of(item) == kind), None)


def _as_script(steps: Steps) -> Script:
    try:
        yield from steps
    except Stuck as stuck:
        return str(stuck)
    return None
