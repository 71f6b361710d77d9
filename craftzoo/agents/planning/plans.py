"""Checking a plan against a simulated inventory, and supplying what it lacks.

A plan's last goal is the task. It is carried out once, whatever is held already.
"""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from craftzoo.errors import InputError
from craftzoo.worlds.rules import Goal, Inventory, Recipe, Rules

Plan = tuple[Goal, ...]
_MOST_REPAIRS, _MOST_ADDED = 400, 64
_FAILURE_COST = 10  # in recipes: how much longer a way may be, and still replace one that failed


class NoWay(InputError):
    """No recipes lead from the inventory to the goal."""


class Flaw(NamedTuple):
    """The first goal that cannot be carried out, its place in the plan, and all that it lacks."""

    place: int
    goal: Goal
    lacks: Mapping[str, int]

    def __str__(self) -> str:
        return f"{self.goal.recipe} lacks {listed(self.lacks)}"


def listed(items: Inventory) -> str:
    return ", ".join(f"{count} {item}" for item, count in items.items() if count) or "nothing"


def rounds(rules: Rules, goal: Goal, held: Inventory) -> int:
    """How many more times the goal's recipe must be followed."""
    recipe = rules.recipes[goal.recipe]
    if recipe.gives is None:
        return goal.level
    return max(0, -((held.get(recipe.gives, 0) - goal.level) // recipe.amount))


def simulate(
    rules: Rules, plan: Sequence[Goal], held: Inventory
) -> tuple[list[Inventory], Flaw | None]:
    """The inventory after each goal up to the first flaw. Stations in reach count as held."""
    now, after = Counter(held), list[Inventory]()
    for place, goal in enumerate(plan):
        recipe = rules.recipes[goal.recipe]
        if times := 1 if place == len(plan) - 1 else rounds(rules, goal, now):
            used = Counter({item: count * times for item, count in recipe.uses.items()})
            if lacks := used + Counter(recipe.needs) - now:
                return after, Flaw(place, goal, dict(lacks))
            now = now - used
            for station in rules.stations if recipe.roams else ():
                del now[station]
            if recipe.gives:
                now[recipe.gives] = min(now[recipe.gives] + times * recipe.amount, rules.most)
        after.append(now)
    return after, None


def check(rules: Rules, plan: Sequence[Goal], held: Inventory) -> Flaw | None:
    return simulate(rules, plan, held)[1]


def repair(
    rules: Rules, plan: Sequence[Goal], held: Inventory, failed: Mapping[str, int] | None = None
) -> Plan:
    """The plan with goals changed or added until it passes `check`. The task alone is a plan too.

    Goods are gathered at the first chance, so that nobody has to go back for them.

    Args:
        rules: The world's recipes.
        plan: The plan to repair.
        held: The inventory to start from.
        failed: How often each recipe has failed. Other ways are then preferred.
    """
    try:
        return _supplied(rules, plan, held, _Sources(rules, held, failed or {}, use_held=True))
    except NoWay:  # What is held may be too little, or lead round in a circle.
        return _supplied(rules, plan, held, _Sources(rules, held, failed or {}, use_held=False))


def trim(rules: Rules, plan: Sequence[Goal], held: Inventory) -> Plan:
    """Remove the goals that a valid plan does not need."""
    for place in reversed(range(len(plan) - 1)):
        if not check(rules, shorter := (*plan[:place], *plan[place + 1 :]), held):
            return trim(rules, shorter, held)
    return tuple(plan)


def prerequisites(rules: Rules, final: Recipe, held: Inventory) -> list[Recipe]:
    """`final`, and the recipes that it depends on, nearest first."""
    best, found = _Sources(rules, held, {}, use_held=False).best, [final]
    for recipe in found:
        found += [best[item] for item in _inputs(recipe) if best.get(item, final) not in found]
    return found


def _inputs(recipe: Recipe) -> Iterator[str]:
    yield from {**recipe.uses, **recipe.needs}


class _Sources:
    """The `best` recipe for each item, and its `cost`: the recipes on the way to it.

    An ingredient that is held costs nothing with `use_held`, or if it has no source.
    """

    def __init__(
        self, rules: Rules, held: Inventory, failed: Mapping[str, int], *, use_held: bool
    ) -> None:
        self.best: dict[str, Recipe] = {}
        self.cost: dict[str, int] = {}
        self._rules, self._failed = rules, failed
        owned = {item: 0 for item, count in held.items() if count}
        self._relax(owned if use_held else {})
        self._relax({item: 0 for item in owned if item not in self.cost})

    def _relax(self, free: Mapping[str, int]) -> None:
        known, changed = {**self.cost, **free}, True
        while changed:
            changed = False
            for recipe in self._rules.recipes.values():
                if not recipe.gives or any(item not in known for item in _inputs(recipe)):
                    continue
                cost = 1 + _FAILURE_COST * self._failed.get(recipe.name, 0)
                cost += sum(known[item] for item in _inputs(recipe))
                if cost < self.cost.get(recipe.gives, cost + 1):
                    self.best[recipe.gives], self.cost[recipe.gives], changed = recipe, cost, True
                    known[recipe.gives] = free.get(recipe.gives, cost)


def _supplied(rules: Rules, plan: Sequence[Goal], held: Inventory, sources: _Sources) -> Plan:
    goals = list(plan)
    for _ in range(_MOST_REPAIRS):
        after, flaw = simulate(rules, goals, held)
        if flaw is None:
            return tuple(goals)
        if unknown := [item for item in flaw.lacks if item not in sources.best]:
            raise NoWay(f"{flaw}, and no recipe leads to {unknown[0]} from this inventory")
        # The hardest first, as the rest may turn up on the way. Stations last, as they stay behind.
        goods = [item for item in flaw.lacks if item not in rules.stations]
        item = max(goods, key=sources.cost.__getitem__) if goods else next(iter(flaw.lacks))
        products = [rules.recipes[goal.recipe].gives for goal in goals[: flaw.place]]
        if goods and item in products:
            place = flaw.place - 1 - products[::-1].index(item)
            if (level := after[place].get(item, 0) + flaw.lacks[item]) <= rules.most:
                goals[place] = goals[place]._replace(level=level)
                continue
        now, last = [held, *after][-1], flaw.place == len(goals) - 1
        level = now.get(item, 0) + flaw.lacks[item]
        too_much = level > rules.most or (goods and item in products)
        if too_much and not last and rounds(rules, flaw.goal, now) > 1:
            goals[flaw.place] = flaw.goal._replace(level=flaw.goal.level - 1)
            continue
        if level > rules.most:
            raise NoWay(f"{flaw}, and no more than {rules.most} can be held")
        place = flaw.place
        while goods and place and products[place - 1] in rules.stations:
            place -= 1
        goals.insert(place, Goal(sources.best[item].name, level))
        if len(goals) > len(plan) + _MOST_ADDED:
            break
    raise NoWay(f"{flaw}, and the recipes for that lead round in a circle")
