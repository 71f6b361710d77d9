"""What a planner knows of a world: its recipes, its inventory, and how a goal is carried out."""

from collections.abc import Generator, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pkgutil import resolve_name
from typing import Any, NamedTuple

from craftzoo.errors import InputError
from craftzoo.worlds.tasks import Task
from craftzoo.worlds.world import World

__all__ = ["Goal", "Recipe", "Rules"]

RULES = {
    "crafter": "craftzoo.worlds.crafter.rules:CrafterRules",
    "crafting": "craftzoo.worlds.minecraft.rules:TableRules",
    "minecraft": "craftzoo.worlds.minecraft.rules:MinecraftRules",
}

Inventory = Mapping[str, int]
Script = Generator[Any, None, str | None]
"""Yields a world's actions, one a step. It returns nothing, or the reason that it gave up."""


@dataclass(frozen=True, kw_only=True)
class Recipe:
    """One thing that a player can do.

    Attributes:
        name: What plans call it: one word. The world's event for it, where there is one.
        text: What a policy that reads text is told.
        gives: The item or the station that it yields. None if it is done for its own sake.
        amount: How many it yields at a time.
        uses: The goods that it takes.
        needs: The tools and the stations that it takes, and leaves as they are.
        roams: Whether the player must walk away to do it, and so leaves the stations behind.
        patience: The steps without a result after which it has failed.
        event: The event that is its result, if that is not its `name`.
    """

    name: str
    text: str
    gives: str | None = None
    amount: int = 1
    uses: Inventory = field(default_factory=dict)
    needs: Inventory = field(default_factory=dict)
    roams: bool = False
    patience: int = 600
    event: str | None = None


class Goal(NamedTuple):
    """Follow a recipe until `level` of its product are held, or `level` times if it has none."""

    recipe: str
    level: int = 1

    def __str__(self) -> str:
        return f"{self.recipe} {self.level}"


class Rules:
    """A world's recipes. A subclass's constructor takes the task. `RULES` lists the subclasses.

    Args:
        recipes: All that plans may use. Of two equally short ways to an item, the first is taken.
        stations: Products that stand in the world, and so never show in the inventory.
        most: The largest count of an item that can be held.
        detour: What to do for its `patience` after a goal got nowhere, such as to walk elsewhere.
    """

    def __init__(
        self,
        recipes: Iterable[Recipe],
        *,
        stations: Iterable[str] = (),
        most: int = 2304,
        detour: Recipe | None = None,
    ) -> None:
        self.recipes = {recipe.name: recipe for recipe in recipes}
        self.stations, self.most, self.detour = frozenset(stations), most, detour

    def final(self, task: Task) -> Recipe:
        """The recipe that brings about the task's event."""
        if task.event not in self.recipes:
            raise InputError(
                f"{task.name}: the planner knows no way to {task.event}. Choose another `agent`."
            )
        return self.recipes[task.event]

    def holdings(self, info: Mapping[str, Any]) -> Inventory:
        """The inventory in the recipes' words. Here a world can count all planks as one kind."""
        inventory: Inventory = info["inventory"]
        return inventory

    def urgent(self, held: Inventory, before: Inventory) -> Iterable[Goal]:
        """Goals that must come first to stay alive, given the inventory now and a step ago."""
        return ()

    def routine(self, held: Inventory, step: int) -> Iterable[Sequence[Goal]]:
        """What to do when nothing is urgent but the time of day calls for it, the best first.

        Each entry is goals to try in turn. The first entry that the player has learnt is taken.
        """
        return ()

    def milestones(self, task: Task) -> Sequence[Goal]:
        """Goals to meet once each on the way to the `final` one, such as a sword for safety."""
        return ()

    def restrain(self, action: Any, info: Mapping[str, Any]) -> Any:
        """The policy's action, without whatever would undo the work of a script."""
        return action

    def script(self, goal: Goal, world: World, info: Mapping[str, Any]) -> Script | None:
        """A script for a goal that the policy is not given. `info` is always the latest."""
        return None


def find_rules(task: Task) -> Rules:
    if task.world not in RULES:
        raise InputError(
            f"{task.name}: the planner knows no recipes of {task.world}. Choose another `agent`."
        )
    rules: Rules = resolve_name(RULES[task.world])(task)
    return rules
