"""The agent that joins a planner, a memory and a controller."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from craftzoo.agents.planning.memory import Entry, PlanMemory, view_of
from craftzoo.agents.planning.planners import GraphPlanner, Planner, Proposal, Situation, fitted
from craftzoo.agents.planning.plans import NoWay, check, prerequisites, repair, trim
from craftzoo.agents.planning.pursuit import Attempt, Pursuit
from craftzoo.agents.rollout import EpisodeSlot, Outcome
from craftzoo.errors import InputError
from craftzoo.recordings.resize import Image
from craftzoo.worlds.rules import Recipe, Rules, Script, find_rules
from craftzoo.worlds.tasks import Task

if TYPE_CHECKING:  # Scripts play without waiting for PyTorch.
    from torch import Tensor

    from craftzoo.agents.policy import Controller, Prompt
    from craftzoo.zoo.policy import Policy

_RECALLED = "memory of "


@dataclass
class _Episode:
    seat: EpisodeSlot
    frame: Image
    start: tuple[dict[str, int], tuple[float, ...]]  # the inventory and the view
    pursuit: Pursuit | None = None
    attempt: Attempt | None = None
    script: Script | None = None


class PlanningAgent:
    """Plans from the inventory, gives a policy one goal at a time, and plans again on a failure.

    The policy sees only the frames and its goal. Each outcome's `notes["plans"]` lists its plans.

    Args:
        policy: One that takes a goal, in eval mode. None will do where every goal has a script.
        planner: By default, a `GraphPlanner`.
        memory: Where plans that worked are looked up, and stored.
        prompts: The clips or texts for a recipe, which episodes take in turn. By default, its text.
        guidance: The scale of classifier-free guidance. By default, the policy's own.
        rules: By default, those of the task's world.
    """

    def __init__(
        self,
        policy: "Policy | None" = None,
        *,
        planner: Planner | None = None,
        memory: PlanMemory | None = None,
        prompts: "Callable[[Recipe], Sequence[Prompt]] | None" = None,
        guidance: float | None = None,
        rules: Rules | None = None,
    ) -> None:
        self._controller: Controller | None = None
        if policy is not None:
            from craftzoo.agents import policy as controllers

            self._controller = controllers.Controller(policy, guidance=guidance)
        self._planner, self._memory, self._own_rules = planner or GraphPlanner(), memory, rules
        self._prompts = prompts or (lambda recipe: [recipe.text])
        self._goals: dict[str, Tensor | None] = {}
        self._authors: Counter[str] = Counter()
        self._skipped: dict[str, str] = {}  # a warning for each errand that the policy cannot read

    def begin(self, task: Task, seats: Sequence[EpisodeSlot]) -> None:
        self._task, self._seats = task, seats
        self._rules = self._own_rules or find_rules(task)
        self._final = self._rules.final(task)
        self._episodes: dict[int, _Episode] = {}
        if self._controller:
            self._controller.begin(task, seats)

    def act(self, rows: Sequence[int], frames: Image) -> Sequence[Any]:
        actions: dict[int, Any] = {}
        for row, frame in zip(rows, frames, strict=True):
            episode, pursuit = self._follow(row, frame)
            episode.seat.caption = pursuit.caption
            if pursuit.attempt is not episode.attempt:
                self._take_up(row, episode, pursuit.attempt)
            if episode.script or not episode.attempt:
                actions[row] = self._scripted(episode, pursuit)
        if self._controller and len(actions) < len(rows):
            for row, action in zip(rows, self._controller.act(rows, frames), strict=True):
                actions.setdefault(row, self._rules.restrain(action, self._seats[row].info))
        return [actions[row] for row in rows]

    def end(self, outcomes: Sequence[Outcome]) -> None:
        by_seed = {episode.seat.seed: episode for episode in self._episodes.values()}
        for outcome in outcomes:
            if (episode := by_seed.get(outcome.seed)) and (pursuit := episode.pursuit):
                for note in pursuit.plans:
                    self._authors[note["planner"] + ", repaired" * ("repaired" in note)] += 1
                if self._memory and outcome.success_step:
                    self._remember(self._memory, episode, pursuit, outcome.success_step)

    def summary(self) -> dict[str, Any]:
        """How many `plans` each planner has made so far, and any `warnings`."""
        warnings = self._planner.warnings + (self._memory.warnings if self._memory else [])
        return {"plans": dict(self._authors), "warnings": [*warnings, *self._skipped.values()]}

    def _follow(self, row: int, frame: Image) -> tuple[_Episode, Pursuit]:
        seat = self._seats[row]
        held = self._rules.holdings(seat.info)
        if row not in self._episodes:
            start = {item: int(count) for item, count in held.items() if count}, view_of(frame)
            self._episodes[row] = _Episode(seat, frame, start)
        episode = self._episodes[row]
        episode.frame = frame
        if episode.pursuit:
            episode.pursuit.observe(held, seat.info["events"])
            return episode, episode.pursuit
        try:
            episode.pursuit = Pursuit(
                self._rules,
                self._final,
                held,
                lambda situation: self._propose(situation, episode.frame),
                self._able,
            )
        except NoWay as error:
            raise InputError(f"{self._task.name}: {error}. Change the task's start.") from error
        seat.notes["plans"] = episode.pursuit.plans
        return episode, episode.pursuit

    def _propose(self, situation: Situation, frame: Image) -> Proposal:
        """At the start, the memory's most similar plan that passes the check. Else, a new one."""
        rules, final, held = self._rules, self._final, situation.held
        if not self._memory:
            return self._planner.propose(situation)
        tasks = [recipe.name for recipe in prerequisites(rules, final, held)]
        recalled = [
            entry
            for entry in self._memory.search(self._task.world, tasks, view_of(frame))
            if all(goal.recipe in rules.recipes for goal in entry.plan)
        ]
        for entry in recalled if not situation.earlier else ():
            plan = fitted(entry.plan, rules, final)
            if entry.task == final.name and not check(rules, plan, held):
                return Proposal(trim(rules, plan, held), _RECALLED + entry.planner)
        return self._planner.propose(replace(situation, recalled=recalled))

    def _remember(self, memory: PlanMemory, episode: _Episode, run: Pursuit, steps: int) -> None:
        rules, (held, view) = self._rules, episode.start
        try:  # Goods that turned up by luck need goals of their own.
            plan = repair(rules, fitted(run.carried_out, rules, self._final), held)
        except NoWay:
            return
        entry = Entry(
            world=self._task.world,
            task=self._final.name,
            inventory=held,
            view=view,
            plan=trim(rules, plan, held),
            planner=run.plans[0]["planner"].removeprefix(_RECALLED),
            steps=steps,
        )
        memory.store(entry)

    def _take_up(self, row: int, episode: _Episode, attempt: Attempt | None) -> None:
        if episode.script:
            episode.script.close()
        episode.attempt, episode.script, seat = attempt, None, episode.seat
        if attempt is None:
            return
        episode.script = self._rules.script(attempt.goal, seat.world, seat.info)
        attempt.scripted = episode.script is not None
        if attempt.scripted:
            return
        if self._controller is None or (goals := self._goals_of(attempt.recipe)) is None:
            cure = "a --prompt that shows it" if self._controller else "a --checkpoint"
            raise InputError(f"{self._task.name}: {attempt.recipe.name} needs {cure}. Give one.")
        self._controller.steer(row, goals[seat.number % len(goals)])

    def _scripted(self, episode: _Episode, pursuit: Pursuit) -> Any:
        try:
            if episode.script:
                return next(episode.script)
        except StopIteration as stop:
            episode.script = None
            pursuit.script_ended(stop.value)
        return episode.seat.world.idle_action

    def _able(self, recipe: Recipe) -> bool:
        """Whether the policy can be given an errand. One that it cannot must not end the run."""
        try:
            return recipe.name not in self._skipped and self._goals_of(recipe) is not None
        except InputError as error:
            self._skipped[recipe.name] = f"The planner does without {recipe.name}: {error}"
            return False

    def _goals_of(self, recipe: Recipe) -> "Tensor | None":
        if self._controller and recipe.name not in self._goals:
            prompts = self._prompts(recipe)
            self._goals[recipe.name] = self._controller.encode(prompts) if prompts else None
        return self._goals.get(recipe.name)
