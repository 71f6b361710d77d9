"""The two planners: a search of the recipe graph, and a language model."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple, Protocol

from craftzoo.agents.language import LanguageError, LanguageModel, excerpt
from craftzoo.agents.planning.memory import Entry
from craftzoo.agents.planning.plans import NoWay, Plan, check, listed, prerequisites, repair
from craftzoo.worlds.rules import Goal, Inventory, Recipe, Rules

_MOST_GOALS, _MOST_EXAMPLES = 64, 3
_MOST_QUESTIONS = 4  # in an episode
_MOST_FAILURES = 3  # in a run
_LINE = re.compile(r"(?:\d+[.)]|[-*])?\s*`?([A-Za-z][\w:.-]*?)(?:[\s(:,x]+(\d{1,9}))?[)`.;]*")
_SYSTEM = """\
You plan for a player in a game. Answer with one goal a line and nothing else, in the order in \
which they are to be done. A goal is a recipe's name, a space, and how many of its product to \
hold. The last goal is the task.{stations} The recipes are:
{recipes}"""


@dataclass(frozen=True, kw_only=True)
class Situation:
    """What a planner is told.

    Attributes:
        rules: The world's recipes.
        final: The recipe that does the task.
        held: The inventory, with the stations that are in reach.
        milestones: The goals of `Rules.milestones` that are still to be met.
        explanation: Why the last plan failed, if there was one.
        failed: How often each recipe has failed in this episode.
        earlier: How many plans the episode has had.
        recalled: Plans for the task and for its prerequisites, the most fitting first.
    """

    rules: Rules
    final: Recipe
    held: Inventory
    milestones: Sequence[Goal] = ()
    explanation: str = ""
    failed: Mapping[str, int] = field(default_factory=dict)
    earlier: int = 0
    recalled: Sequence[Entry] = ()


class Proposal(NamedTuple):
    """A plan that passes the check, who wrote it, and what was wrong with it before repair."""

    plan: Plan
    planner: str
    repaired: str = ""


class Planner(Protocol):
    name: str
    warnings: list[str]

    def propose(self, situation: Situation) -> Proposal:
        """Raises `NoWay` if the task cannot be done from here."""


class GraphPlanner:
    """Searches the world's recipes backwards from the task. It needs no model."""

    name = "graph"

    def __init__(self) -> None:
        self.warnings: list[str] = []

    def propose(self, situation: Situation) -> Proposal:
        task = [*situation.milestones, Goal(situation.final.name)]
        return Proposal(repair(situation.rules, task, situation.held, situation.failed), self.name)


class LanguagePlanner:
    """Asks a language model. Its answer is read as names and numbers, then repaired or refused.

    If the first question gets no usable answer, that is an error. After that, `GraphPlanner` is the
    fallback, and its plans carry its own name. It is used when a question fails, after four plans
    in an episode, and for the rest of the run after three failures. No question is asked twice.

    Args:
        model: From `craftzoo.agents.language.language_model`, which bounds the time of a question.
    """

    def __init__(self, model: LanguageModel) -> None:
        self.name, self._model = f"language model {model.name}", model
        self.warnings: list[str] = []
        self._answers: dict[object, Proposal] = {}

    def propose(self, situation: Situation) -> Proposal:
        fallback = GraphPlanner().propose(situation)  # No model is asked for the impossible.
        if situation.earlier >= _MOST_QUESTIONS or len(self.warnings) >= _MOST_FAILURES:
            return fallback
        recipes = prerequisites(situation.rules, situation.final, situation.held)
        words = {item for one in recipes for item in (one.gives, *one.uses, *one.needs)}

        def question(task: str, held: Inventory, explanation: str = "") -> str:
            inventory = listed({item: count for item, count in held.items() if item in words})
            failure = f"The last plan failed: {explanation}.\n" * bool(explanation)
            return f"{failure}Inventory: {inventory}.\nTask: {task}."

        examples = tuple(
            (question(plan[-1].recipe, held), "\n".join(map(str, plan)))
            for held, plan in _examples(situation, recipes)
        )
        asked = question(situation.final.name, situation.held, situation.explanation)
        known = self._answers.get((asked, examples))
        if known is None or check(situation.rules, known.plan, situation.held):
            system, accept = _system(situation.rules, recipes), partial(self._accept, situation)
            try:
                known = self._model.ask(asked, accept, system=system, examples=examples)
            except LanguageError as error:
                if not self._answers:
                    raise
                self.warnings.append(f"{error} The recipe graph stood in.")
                known = fallback
            self._answers[asked, examples] = known
        return known

    def _accept(self, situation: Situation, answer: str) -> Proposal:
        rules, held = situation.rules, situation.held
        written = read_plan(answer, rules)
        plan = fitted(written, rules, situation.final)
        unfinished = all(goal.recipe != situation.final.name for goal in written)
        fault = "it does not end with the task" if unfinished else check(rules, plan, held) or ""
        return Proposal(repair(rules, plan, held, situation.failed), self.name, str(fault))


def read_plan(answer: str, rules: Rules) -> list[Goal]:
    """The lines that are goals. Prose is ignored, but an unknown recipe is an error."""
    goals = []
    for line in answer.splitlines():
        if not (found := _LINE.fullmatch(line.partition("#")[0].strip()[:200])):
            continue
        name, level = found.groups()
        if name in rules.recipes:
            goals.append(Goal(name, int(level or 1)))
        elif level and "_" in name:
            raise ValueError(f"there is no recipe called {excerpt(name)}")
    if not 0 < len(goals) <= _MOST_GOALS:
        raise ValueError(
            f"it must have 1 to {_MOST_GOALS} lines, each a recipe's name and a number"
        )
    return goals


def fitted(goals: Sequence[Goal], rules: Rules, final: Recipe) -> Plan:
    """Goals with levels that can be reached, ending where the task is first done."""
    plan = []
    for name, level in goals:
        if name == final.name:
            break
        most = 1 if rules.recipes[name].gives in rules.stations else rules.most
        plan.append(Goal(name, max(1, min(level, most))))
    return (*plan, Goal(final.name))


def _examples(situation: Situation, recipes: Sequence[Recipe]) -> Sequence[tuple[Inventory, Plan]]:
    """Each task's best plan in the memory. Failing that, a short plan of a prerequisite."""
    best: dict[str, tuple[Inventory, Plan]] = {}
    for entry in situation.recalled:
        best.setdefault(entry.task, (entry.inventory, entry.plan))
    if best:
        return list(best.values())[:_MOST_EXAMPLES][::-1]
    plans = []
    for recipe in recipes[1:]:
        with suppress(NoWay):
            plans.append(repair(situation.rules, [Goal(recipe.name)], {}))
    return [({}, plan) for plan in sorted(plans, key=len) if len(plan) > 1][:1]


def _system(rules: Rules, recipes: Sequence[Recipe]) -> str:
    def line(recipe: Recipe) -> str:
        parts = {"gives": {recipe.gives: recipe.amount} if recipe.gives else {}}
        parts |= {"uses up": dict(recipe.uses), "needs": dict(recipe.needs)}
        told = [f"{verb} {listed(items)}" for verb, items in parts.items() if items]
        return f"{recipe.name}: {'; '.join(told + ['walks off'] * recipe.roams)}"

    stations = f" A {' or '.join(sorted(rules.stations))} is lost when the player walks off."
    return _SYSTEM.format(
        stations=stations * bool(rules.stations), recipes="\n".join(sorted(map(line, recipes)))
    )
