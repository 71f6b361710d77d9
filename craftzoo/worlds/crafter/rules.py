"""Crafter's recipes for a planner, read from the game's own tables. No goal here has a script."""

from collections.abc import Iterator, Sequence
from typing import Any

from crafter import constants

from craftzoo.worlds.crafter import survival
from craftzoo.worlds.crafter.reflexes import EXPLORE, SHELTER, SLEEP
from craftzoo.worlds.crafter.score import ACHIEVEMENTS
from craftzoo.worlds.rules import Goal, Inventory, Recipe, Rules
from craftzoo.worlds.tasks import Task

_STATIONS = ("table", "furnace")
_ORES = ("coal", "iron", "diamond")
# Steps of patience.
_SEARCH, _MINING, _FIGHT, _MAKING, _EXPLORING, _WALLING, _SLEEPING = 48, 100, 8, 10, 8, 5, 120
_HIT = 2  # the health that a zombie's blow or an arrow costs
_MOST_WALLS = 8
_ARMED = ("make_stone_pickaxe", "make_stone_sword")
_NEED_IRON = ("make_iron_pickaxe", "make_iron_sword", "collect_diamond")


class CrafterRules(Rules):
    def __init__(self, task: Task) -> None:
        explore = Recipe(name=EXPLORE, text="explore", roams=True, patience=_EXPLORING)
        super().__init__(_recipes(), stations=_STATIONS, most=9, detour=explore)

    def final(self, task: Task) -> Recipe:
        if task.event == ACHIEVEMENTS:
            return self.recipes[survival.ORDER[-1]]
        return super().final(task)

    def milestones(self, task: Task) -> Sequence[Goal]:
        if task.event == ACHIEVEMENTS:
            return [Goal(name) for name in survival.ORDER[:-1]]
        return [Goal(name) for name in _ARMED if task.event in _NEED_IRON]

    def urgent(self, held: Inventory, before: Inventory) -> Iterator[Goal]:
        if held["health"] <= before["health"] - _HIT:
            yield Goal("defeat_zombie")
        if held["drink"] == 0:
            yield Goal("collect_drink", 9)

    def routine(self, held: Inventory, step: int) -> Iterator[Sequence[Goal]]:
        for need in survival.needs(held, step):
            if need == SLEEP:
                yield Goal(SHELTER, _MOST_WALLS), Goal(SLEEP)
            else:
                yield (Goal(need, 9 if need == "collect_drink" else 1),)


def _recipes() -> Iterator[Recipe]:
    def recipe(name: str, patience: int, text: str = "", **parts: Any) -> Recipe:
        return Recipe(name=name, text=text or name.replace("_", " "), patience=patience, **parts)

    for rule in constants.collect.values():
        (item,) = rule["receive"]
        patience = _MINING if item in _ORES else _SEARCH
        yield recipe(f"collect_{item}", patience, gives=item, needs=rule["require"], roams=True)
    for name, rule in constants.place.items():
        station = name if name in _STATIONS else None
        yield recipe(f"place_{name}", _MAKING, gives=station, uses=rule["uses"])
    for name, rule in constants.make.items():
        nearby = dict.fromkeys(rule["nearby"], 1)
        yield recipe(f"make_{name}", _MAKING, gives=name, uses=rule["uses"], needs=nearby)
    yield recipe("eat_cow", _SEARCH, roams=True)
    yield recipe("defeat_zombie", _FIGHT, roams=True)
    yield recipe("defeat_skeleton", _MINING, roams=True)
    yield recipe(SHELTER, _WALLING, event="place_stone", roams=True)
    yield recipe(SLEEP, _SLEEPING, "sleep", roams=True)
