"""Crafter's recipes for a planner, read from the game's own tables. No goal here has a script."""

from collections.abc import Iterator
from typing import Any

from crafter import constants

from craftzoo.worlds.rules import Goal, Inventory, Recipe, Rules
from craftzoo.worlds.tasks import Task

_STATIONS = ("table", "furnace")
_SEARCH, _FIGHT, _MAKING, _EXPLORING = 48, 10, 10, 8  # steps of patience
_LOW, _ZOMBIE_DAMAGE = 1, 2  # a low level of food or drink; the health that a hit costs


class CrafterRules(Rules):
    def __init__(self, task: Task) -> None:
        explore = Recipe(name="explore", text="explore", roams=True, patience=_EXPLORING)
        super().__init__(_recipes(), stations=_STATIONS, most=9, detour=explore)

    def urgent(self, held: Inventory, before: Inventory) -> Iterator[Goal]:
        if held["health"] <= before["health"] - _ZOMBIE_DAMAGE:
            yield Goal("defeat_zombie")
        if held["drink"] <= _LOW:
            yield Goal("collect_drink", 8)
        if held["food"] <= _LOW:
            yield Goal("eat_cow")


def _recipes() -> Iterator[Recipe]:
    def recipe(name: str, patience: int, **parts: Any) -> Recipe:
        text = name.replace("_", " ")
        return Recipe(name=name, text=text, patience=patience, **parts)

    for rule in constants.collect.values():
        (item,) = rule["receive"]
        yield recipe(f"collect_{item}", _SEARCH, gives=item, needs=rule["require"], roams=True)
    for name, rule in constants.place.items():
        station = name if name in _STATIONS else None
        yield recipe(f"place_{name}", _MAKING, gives=station, uses=rule["uses"])
    for name, rule in constants.make.items():
        nearby = dict.fromkeys(rule["nearby"], 1)
        yield recipe(f"make_{name}", _MAKING, gives=name, uses=rule["uses"], needs=nearby)
    yield recipe("eat_cow", _SEARCH, roams=True)
    yield recipe("defeat_zombie", _FIGHT, roams=True)
    yield recipe("defeat_skeleton", _SEARCH, roams=True)
