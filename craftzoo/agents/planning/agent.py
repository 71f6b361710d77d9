"""The agent that joins a planner, a memory and a controller."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from craftzoo.agents.planning.memory import Entry, PlanMemory, view_of
from craftzoo.agents.planning.planners import GraphPlanner, Planner, Proposal, Situation, fitted
from craftzoo.agents.planning.plans import NoWay, check, prerequisites, repair, trim
from craftzoo.agents.planning.tracker import Attempt, PlanTracker
from craftzoo.agents.prompts import Prompt
from craftzoo.agents.rollout import EpisodeSlot, Outcome
from craftzoo.errors import InputError
from craftzoo.recordings.resize import Image
from craftzoo.worlds.rules import Recipe, Rules, Script, find_rules
from craftzoo.worlds.tasks import Task

if TYPE_CHECKING:  # Scripts play without importing PyTorch.
    from torch import Tensor

    from craftzoo.agents.policy import Controller
    from craftzoo.zoo.policy import Policy

_RECALLED = "memory of "


@dataclass
class _Episode:
    slot: EpisodeSlot
    frame: Image
    start: tuple[dict[str, int], tuple[float, ...]]  # the inventory and the view
    tracker: PlanTracker | None = None
    attempt: Attempt | None = None
    script: Script | None = None


class PlanningAgent:
    """Plans from the inventory, gives a policy one goal at a time, and plans again on a failure.

    The policy sees only the frames and its goal. Each outcome's `notes["plans"]` lists its plans.

    Args:
        policy: A policy that takes a goal, in eval mode. It can be None if every goal has a script.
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
        prompts: Callable[[Recipe], Sequence[Prompt]] | None = None,
        guidance: float | None = None,
        rules: Rules | None = None,
    ) -> None:
        self._policy = policy
        self._controller: Controller | None = None
        if policy is not None:
            from craftzoo.agents import policy as controllers

            self._controller = controllers.Controller(policy, guidance=guidance)
        self._planner, self._memory, self._own_rules = planner or GraphPlanner(), memory, rules
        self._prompts = prompts or (lambda recipe: [recipe.text])
        self._goals: dict[str, Tensor | None] = {}
        self._authors: Counter[str] = Counter()
        self._skipped: dict[str, str] = {}  # A warning for each goal that the policy cannot read.

    def begin(self, task: Task, slots: Sequence[EpisodeSlot]) -> None:
        self._task, self._slots = task, slots
        self._rules = self._own_rules or find_rules(task)
        self._final = self._rules.final(task)
        self._milestones = [
            goal
            for goal in self._rules.milestones(task)
            if self._able(self._rules.recipes[goal.recipe])
        ]
        if task.any_of and self._milestones and not self._able(self._final):
            self._final = self._rules.recipes[self._milestones.pop().recipe]  # Any goal counts.
        self._episodes: dict[int, _Episode] = {}
        if self._controller:
            self._controller.begin(task, slots)

    def act(self, rows: Sequence[int], frames: Image) -> Sequence[Any]:
        actions: dict[int, Any] = {}
        for row, frame in zip(rows, frames, strict=True):
            episode, tracker = self._follow(row, frame)
            episode.slot.caption = tracker.caption
            episode.slot.goal = tracker.attempt.recipe if tracker.attempt else None
            if tracker.attempt is not episode.attempt:
                self._start_attempt(row, episode, tracker.attempt)
            if episode.script or not episode.attempt:
                actions[row] = self._scripted(episode, tracker)
        if self._controller and len(actions) < len(rows):
            for row, action in zip(rows, self._controller.act(rows, frames), strict=True):
                actions.setdefault(row, self._rules.restrain(action, self._slots[row].info))
        return [actions[row] for row in rows]

    def end(self, outcomes: Sequence[Outcome]) -> None:
        by_seed = {episode.slot.seed: episode for episode in self._episodes.values()}
        for outcome in outcomes:
            if (episode := by_seed.get(outcome.seed)) and (tracker := episode.tracker):
                for note in tracker.plans:
                    self._authors[note["planner"] + ", repaired" * ("repaired" in note)] += 1
                if self._memory and outcome.success_step:
                    self._remember(self._memory, episode, tracker, outcome.success_step)

    def summary(self) -> dict[str, Any]:
        """How many `plans` each planner has made so far, and any `warnings`."""
        warnings = self._planner.warnings + (self._memory.warnings if self._memory else [])
        return {"plans": dict(self._authors), "warnings": [*warnings, *self._skipped.values()]}

    def _follow(self, row: int, frame: Image) -> tuple[_Episode, PlanTracker]:
        slot = self._slots[row]
        held = self._rules.holdings(slot.info)
        if row not in self._episodes:
            start = {item: int(count) for item, count in held.items() if count}, view_of(frame)
            self._episodes[row] = _Episode(slot, frame, start)
        episode = self._episodes[row]
        episode.frame = frame
        if episode.tracker:
            episode.tracker.observe(held, slot.info["events"])
            return episode, episode.tracker
        try:
            episode.tracker = PlanTracker(
                self._rules,
                self._final,
                held,
                lambda now: _with_milestones(now, self._propose(now, episode.frame)),
                self._able,
                self._milestones,
            )
        except NoWay as error:
            raise InputError(f"{self._task.name}: {error}. Change the task's start.") from error
        slot.notes["plans"] = episode.tracker.plans
        return episode, episode.tracker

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

    def _remember(
        self, memory: PlanMemory, episode: _Episode, tracker: PlanTracker, steps: int
    ) -> None:
        rules, (held, view) = self._rules, episode.start
        try:  # Goods that turned up by luck need goals of their own.
            plan = repair(rules, fitted(tracker.carried_out, rules, self._final), held)
        except NoWay:
            return
        entry = Entry(
            world=self._task.world,
            task=self._final.name,
            inventory=held,
            view=view,
            plan=trim(rules, plan, held),
            planner=tracker.plans[0]["planner"].removeprefix(_RECALLED),
            steps=steps,
        )
        memory.store(entry)

    def _start_attempt(self, row: int, episode: _Episode, attempt: Attempt | None) -> None:
        if episode.script:
            episode.script.close()
        episode.attempt, episode.script, slot = attempt, None, episode.slot
        if attempt is None:
            return
        episode.script = self._rules.script(attempt.goal, slot.world, slot.info)
        attempt.scripted = episode.script is not None
        if attempt.scripted:
            return
        if self._controller is None or (goals := self._goals_of(attempt.recipe)) is None:
            missing = "a prompt that shows it" if self._controller else "a `checkpoint`"
            raise InputError(f"{self._task.name}: {attempt.recipe.name} needs {missing}. Give one.")
        self._controller.steer(row, goals[slot.number % len(goals)])

    def _scripted(self, episode: _Episode, tracker: PlanTracker) -> Any:
        try:
            if episode.script:
                return next(episode.script)
        except StopIteration as stop:
            episode.script = None
            tracker.script_ended(stop.value)
        return episode.slot.world.idle_action

    def _able(self, recipe: Recipe) -> bool:
        """Whether the policy can be given an optional goal. If not, the goal is skipped."""
        try:
            skipped = recipe.name in self._skipped
            return not skipped and self._goals_of(recipe, optional=True) is not None
        except InputError as error:
            self._skipped[recipe.name] = f"The planner does without {recipe.name}: {error}"
            return False

    def _goals_of(self, recipe: Recipe, optional: bool = False) -> "Tensor | None":
        if self._controller and recipe.name not in self._goals:
            prompts = self._prompts(recipe)
            for text in (prompt for prompt in prompts if isinstance(prompt, str)):
                # The nearest caption would be another skill. Only a user's own wording may differ.
                if (
                    (optional or text == recipe.text)
                    and self._policy
                    and not self._policy.knows(text)
                ):
                    raise InputError(f"The policy has not learnt {text!r}. Use one that has.")
            self._goals[recipe.name] = self._controller.encode(prompts) if prompts else None
        return self._goals.get(recipe.name)


def _with_milestones(situation: Situation, proposal: Proposal) -> Proposal:
    """A language model and the memory plan for the task alone, so add what they left out."""
    planned = {goal.recipe for goal in proposal.plan}
    if all(goal.recipe in planned for goal in situation.milestones):
        return proposal
    wanted = {goal.recipe for goal in situation.milestones}
    rest = [goal for goal in proposal.plan[:-1] if goal.recipe not in wanted]
    goals = [*situation.milestones, *rest, proposal.plan[-1]]
    return proposal._replace(plan=repair(situation.rules, goals, situation.held, situation.failed))
