"""One episode's progress through its plans: which goal is next, and when one has failed."""

from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from craftzoo.agents.planning.planners import Proposal, Situation
from craftzoo.agents.planning.plans import NoWay, Plan, check, repair, rounds
from craftzoo.worlds.rules import Goal, Inventory, Recipe, Rules

_MOST_PLANS = 500
_PAUSE = 8  # steps before an urgent goal that failed is tried again


@dataclass(eq=False)
class Attempt:
    """A goal in progress, with its results so far and the steps since the last result."""

    goal: Goal
    recipe: Recipe
    results: int = 0
    fruitless: int = 0
    scripted: bool = False  # While its script runs, the inventory is not to be trusted.


class PlanTracker:
    """Follows a plan by the inventory and the events alone.

    Args:
        rules: The world's recipes.
        final: The recipe that does the task.
        held: The inventory at the start.
        propose: Gives a plan, at the start and after each failure.
        able: Whether the player can be given a recipe. Urgent goals and detours need that.
        milestones: The goals to meet on the way.

    Attributes:
        plans: Each plan's `step`, `planner` and `goals`, and in `after` why it was needed.
        carried_out: The goals of those plans that were met.
    """

    def __init__(
        self,
        rules: Rules,
        final: Recipe,
        held: Inventory,
        propose: Callable[[Situation], Proposal],
        able: Callable[[Recipe], bool],
        milestones: Sequence[Goal] = (),
    ) -> None:
        self.plans: list[dict[str, Any]] = []
        self.carried_out: list[Goal] = []
        self._rules, self._final, self._propose, self._able = rules, final, propose, able
        self._inventory, self._step = dict(held), 0
        self._stations: set[str] = set()
        self._failed: Counter[str] = Counter()
        self._urgent: list[Attempt] = []  # The last is the most urgent.
        self._postponed: dict[str, int] = {}  # The step until which each recipe waits.
        self._milestones = list(milestones)
        self._adopt(propose(Situation(rules=rules, final=final, held=held, milestones=milestones)))
        self._advance()

    @property
    def attempt(self) -> Attempt | None:
        """What to do now. None if there is no way left."""
        return self._urgent[-1] if self._urgent else next(iter(self._ahead), None)

    @property
    def caption(self) -> str:
        if not (attempt := self.attempt):
            return "Done" if self.plans[-1]["goals"] else f"Gave up: {self.plans[-1]['after']}"
        gives, level = attempt.recipe.gives, attempt.goal.level
        tally = f" ({self._inventory.get(gives, 0)} of {level})" if gives and level > 1 else ""
        met = self._length - len(self._ahead)
        place = f"Plan {len(self.plans)}, goal {met + 1} of {self._length}"
        lines = [f"{'Urgent' if self._urgent else place}: {attempt.recipe.text}{tally}"]
        return "\n".join(lines + [f"After: {why}" for why in [self.plans[-1].get("after")] if why])

    def observe(self, held: Inventory, events: Sequence[str]) -> None:
        """Update the progress with the inventory and the events after a step."""
        before, self._inventory = self._inventory, dict(held)
        self._step += 1
        if not (attempt := self.attempt):
            return
        recipe, stations = attempt.recipe, set(self._stations)
        made = {self._rules.recipes[name].gives for name in events if name in self._rules.recipes}
        self._stations = set() if recipe.roams else stations | (self._rules.stations & made)
        gained = recipe.gives and held.get(recipe.gives, 0) > before.get(recipe.gives, 0)
        self._note_side_results(events)
        if gained or (recipe.event or recipe.name) in events:
            attempt.results, attempt.fruitless = attempt.results + 1, 0
        else:
            attempt.fruitless += 1
        if attempt.fruitless >= recipe.patience:
            self._fail(attempt, f"{recipe.name} brought nothing in {recipe.patience} steps")
        elif attempt.scripted:
            return
        elif attempt.fruitless and (self._inventory, self._stations) == (before, stations):
            return self._interrupt(before)
        self._advance()
        self._interrupt(before)

    def script_ended(self, reason: str | None) -> None:
        attempt = self.attempt
        assert attempt is not None
        attempt.scripted = False
        if reason or not self._met(attempt):
            self._fail(attempt, f"{attempt.recipe.name}: {reason or 'its script fell short'}")
        self._advance()

    @property
    def _held(self) -> Inventory:
        return self._inventory | dict.fromkeys(self._stations, 1)

    def _note_side_results(self, events: Sequence[str]) -> None:
        """Count what was achieved for a goal that waits, such as waking up while told to drink."""
        for waiting in (*self._urgent, *self._ahead[:-1]):
            if waiting is not self.attempt and not waiting.recipe.gives:
                waiting.results += waiting.recipe.name in events
        recipes = self._rules.recipes
        self._milestones = [
            goal
            for goal in self._milestones
            if recipes[goal.recipe].gives or goal.recipe not in events
        ]

    def _met(self, attempt: Attempt) -> bool:
        if attempt.recipe.gives is None or attempt is next(reversed(self._ahead), None):
            return attempt.results >= (attempt.goal.level if attempt.recipe.gives is None else 1)
        return not rounds(self._rules, attempt.goal, self._held)

    def _advance(self) -> None:
        """Pass the goals that are met, and check what is left against the true inventory."""
        while self._urgent and self._met(self._urgent[-1]):
            self._urgent.pop()
        while self._ahead and not self._urgent:
            if self._met(self._ahead[0]):
                self.carried_out.append(goal := self._ahead.pop(0).goal)
                if self._milestones and self._covers(goal, self._milestones[0]):
                    del self._milestones[0]
                if not self._ahead:
                    self._repeat_task()
            elif flaw := check(self._rules, [one.goal for one in self._ahead], self._held):
                self._replan(str(flaw))
            else:
                break

    @staticmethod
    def _covers(goal: Goal, milestone: Goal) -> bool:
        return goal.recipe == milestone.recipe and goal.level >= milestone.level

    def _interrupt(self, before: Inventory) -> None:
        """Put a goal that keeps the player alive before the plan, if the rules call for one."""
        if not (self._ahead and self._ahead[0].recipe.roams):
            return  # Work at a station is finished first.
        for goal in self._rules.urgent(self._inventory, before):
            if any(other.goal.recipe == goal.recipe for other in self._urgent):
                return
            if self._may_try(goal):
                self._urgent.append(Attempt(goal, self._rules.recipes[goal.recipe]))
                return
        routine = () if self._urgent else self._routine()
        if all(map(self._may_try, routine)):
            recipes = self._rules.recipes
            self._urgent += [Attempt(goal, recipes[goal.recipe]) for goal in reversed(routine)]

    def _routine(self) -> Sequence[Goal]:
        for goals in self._rules.routine(self._inventory, self._step):
            if all(self._able(self._rules.recipes[goal.recipe]) for goal in goals):
                return goals
        return ()

    def _may_try(self, goal: Goal) -> bool:
        is_due = self._postponed.get(goal.recipe, 0) <= self._step
        return is_due and self._able(self._rules.recipes[goal.recipe])

    def _fail(self, attempt: Attempt, explanation: str) -> None:
        recipe, detour = attempt.recipe, self._rules.detour
        if self._urgent:
            self._urgent.pop()
            held = self._inventory
            lasting = [*self._rules.urgent(held, held), *self._routine()[-1:]]
            if attempt.goal in lasting:
                self._postponed[recipe.name] = self._step + _PAUSE
            return
        self._failed[recipe.name] += 1
        if stations := sorted(self._stations & recipe.needs.keys()):
            self._stations.clear()
            self._replan(f"{explanation}, so the {' or '.join(stations)} must be out of reach")
        elif detour and self._able(detour):
            self._stations.clear()
            self._urgent.append(Attempt(Goal(detour.name), detour))
            self._replan(f"{explanation}, so another place is tried")
        else:
            self._replan(explanation)

    def _replan(self, explanation: str) -> None:
        situation = Situation(
            rules=self._rules,
            final=self._final,
            held=self._held,
            milestones=tuple(self._milestones),
            explanation=explanation,
            failed=self._failed,
            earlier=len(self.plans),
        )
        try:
            if len(self.plans) >= _MOST_PLANS:
                raise NoWay(f"that was the last of {_MOST_PLANS} plans")
            self._adopt(self._propose(situation), explanation)
        except NoWay as error:
            self._urgent.clear()
            self._adopt(Proposal((), "none"), f"{explanation}; {error}")

    def _repeat_task(self) -> None:
        """Start again when the task is done, in case the episode goes on to count events."""
        with suppress(NoWay):
            self._queue(repair(self._rules, [Goal(self._final.name)], self._held, self._failed))

    def _queue(self, plan: Plan) -> None:
        self._ahead = [Attempt(goal, self._rules.recipes[goal.recipe]) for goal in plan]
        self._length = len(plan)

    def _adopt(self, proposal: Proposal, explanation: str = "") -> None:
        self._queue(proposal.plan)
        goals = [str(goal) for goal in proposal.plan]
        note = {"step": self._step, "planner": proposal.planner, "goals": goals}
        told = {"after": explanation, "repaired": proposal.repaired}
        self.plans.append(note | {key: text for key, text in told.items() if text})
