"""The planning agent and its flat baseline, made from the options of `play`."""

from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

from craftzoo.agents.planning import GraphPlanner, LanguagePlanner, PlanMemory, PlanningAgent
from craftzoo.errors import InputError
from craftzoo.evaluation.playing.players import Made, Request, requested_policy, steering
from craftzoo.pipelines.prompts import event_clips, policy_prompts
from craftzoo.worlds.rules import Recipe, find_rules

if TYPE_CHECKING:
    from craftzoo.agents.policy import Prompt
    from craftzoo.zoo.policy import Policy


def planner_agent(request: Request) -> Made:
    given, rules = request.options, find_rules(request.task)
    rules.final(request.task)  # Refuses a task without a recipe before a large model is read.
    model, folder = given.get("language_model"), given.get("memory")
    planner = GraphPlanner() if model is None else LanguagePlanner(model)
    told: dict[str, Any] = {"planner": planner.name, "memory": folder and str(folder)}
    parts: dict[str, Any] = {}
    if given.keys() - {"language_model", "memory"}:
        policy, kind, guidance = _controller(request)
        parts = {"policy": policy, "guidance": guidance}
        parts["prompts"] = partial(_clips, request) if kind == "video" else None
        told |= {"goal": kind, "guidance": guidance}
    memory = None if folder is None else PlanMemory(folder)
    return PlanningAgent(planner=planner, memory=memory, rules=rules, **parts), told


def flat_agent(request: Request) -> Made:
    """The planner's controller, given the last goal of the plan from the start."""
    from craftzoo.agents.policy import PolicyAgent

    task = request.task
    policy, kind, guidance = _controller(request)
    prompts: Sequence[Prompt]
    if kind == "text":
        prompts = policy_prompts(policy, kind, task, (), request.seed)
    elif not (prompts := _clips(request, find_rules(task).final(task))):
        raise InputError(f"{task.name}: there is no clip of {task.event}. Give a --prompt folder.")
    told = {"goal": kind, "texts": prompts if kind == "text" else [], "guidance": guidance}
    return PolicyAgent(policy, prompts=prompts, guidance=guidance), told


def _controller(request: Request) -> tuple["Policy", str, float | None]:
    policy = requested_policy(request)
    kind, guidance = steering(policy, request)
    if kind == "none":
        raise InputError(
            f"{request.options['checkpoint']}: this agent gives its policy goals. Use STEVE-1 or "
            "GROOT with text or video, or --agent policy."
        )
    return policy, kind, guidance


def _clips(request: Request, recipe: Recipe) -> Sequence["Prompt"]:
    return event_clips(request.task, recipe.name, request.options.get("prompts", ()), request.seed)
