"""The agents that `play` offers, and how each is made from its options.

Models are imported inside the functions, so that the demonstrator plays without PyTorch.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from craftzoo.agents.prompts import Prompt, goal_kind, task_text
from craftzoo.agents.rollout import Agent, DemonstratorAgent
from craftzoo.errors import InputError, blamed_on
from craftzoo.evaluation.clips import event_clips, policy_prompts
from craftzoo.recordings.reading import read
from craftzoo.suggestions import check_keys
from craftzoo.worlds.rules import Recipe, find_rules
from craftzoo.worlds.tasks import Task

if TYPE_CHECKING:
    from craftzoo.zoo.crafting import InstructedPolicy
    from craftzoo.zoo.policy import Policy

Player = tuple[Agent, dict[str, Any]]
"""An agent, and the values that its default settings took, for `metrics.json`."""

_LOADING = ("model_class", "model_file", "mineclip", "prior")
_POLICY = ("checkpoint", "prompts", "goal", "guidance", *_LOADING)
_PLANNING = ("memory", "language_model")
_TOKENS = ("horizon", "until_event", "temperature")


@dataclass(frozen=True)
class _Request:
    task: Task
    seed: int
    device: str
    options: Mapping[str, Any]


def make_player(
    agent: str, task: Task, *, seed: int = 0, device: str = "cpu", **options: Any
) -> Player:
    """Make one of `AGENTS`. `options` are those of `play`, and None means not given."""
    check_keys([agent], AGENTS, noun="agent")
    make, accepted = AGENTS[agent]
    given = {name: value for name, value in options.items() if value is not None}
    if unused := [name for name in given if name not in accepted]:
        raise InputError(
            f"The {agent} agent takes no `{unused[0]}`. Leave it out, or choose another `agent`."
        )
    for path in given.get("prompts", ()) if agent == "policy" else ():
        if not Path(path).expanduser().exists():
            read(Path(path))  # It says what is wrong, and a policy takes seconds to load.
    return make(_Request(task, seed, device, given))


def policy_to_record(
    task: Task, free_play: bool, *, agent: str, seed: int, device: str, **options: Any
) -> Player:
    """One of `AGENTS`, and what its recordings depend on. In `free_play`, `task` is made up."""
    from craftzoo.checkpoints.loading import load
    from craftzoo.checkpoints.locating import remembering
    from craftzoo.inference.devices import weights_key
    from craftzoo.zoo.crafting import InstructedPolicy

    checkpoint, model_class = options["checkpoint"], options["model_class"]
    recall = remembering(checkpoint, model_class)
    if agent != "policy":
        if free_play:
            raise InputError(f"The {agent} agent needs a task, such as crafter/achievements.")
        player = make_player(agent, task, seed=seed, device=device, **options)[0]
        weights = recall("weights", lambda: weights_key(load(checkpoint, model_class=model_class)))
        return player, {"agent": agent, "weights": weights}
    request = _Request(task, seed, device, options)
    policy = _load(request)
    if free_play and policy.takes_goal and not isinstance(policy, InstructedPolicy):
        raise InputError(
            f"{type(policy).__name__} takes a goal. Record a task with it, such as "
            "crafter/collect_wood, in place of a whole world."
        )
    weights = recall("player", lambda: weights_key(policy))
    return _policy_player(policy, request)[0], {"weights": weights}


def load_policy_for(
    tasks: Sequence[Task], checkpoint: Any, device: str, **options: Any
) -> "Policy":
    """Load a policy onto a device, and check that it can act in the world of each task."""
    from craftzoo.agents.policy import check_fit
    from craftzoo.checkpoints.loading import load_policy
    from craftzoo.inference.devices import find_device

    found = find_device(device)
    policy = load_policy(checkpoint, **options).to(found)
    with blamed_on(checkpoint):
        for task in tasks:
            check_fit(policy, task)
    return policy


def _demonstrator(request: _Request) -> Player:
    request.task.world_class.check_demonstrator()
    return DemonstratorAgent(), {}


def _policy(request: _Request) -> Player:
    return _policy_player(_load(request), request)


def _policy_player(policy: "Policy", request: _Request) -> Player:
    from craftzoo.agents.policy import PolicyAgent
    from craftzoo.zoo.crafting import InstructedPolicy

    if isinstance(policy, InstructedPolicy):
        return _instructed(policy, request)
    kind, guidance = _goal_settings(policy, request)
    paths, texts = (request.options.get(name, ()) for name in ("prompts", "texts"))
    prompts = policy_prompts(policy, kind, request.task, paths, request.seed, texts)
    settings = {
        "goal": kind,
        "texts": prompts if kind == "text" else [],
        "guidance": guidance if prompts else None,
    }
    return PolicyAgent(policy, prompts=prompts, guidance=guidance), settings


def _instructed(policy: "InstructedPolicy", request: _Request) -> Player:
    from craftzoo.agents.instructed import InstructedAgent
    from craftzoo.worlds.crafting.craft_task import CraftTask
    from craftzoo.worlds.crafting.items import vocabulary
    from craftzoo.worlds.crafting.world import CraftingWorld

    checkpoint, task = request.options["checkpoint"], request.task
    if not issubclass(task.world_class, CraftingWorld):
        raise InputError(f"{checkpoint} is a crafting policy. Play a task of crafting/ with it.")
    if unused := sorted(request.options.keys() - {"checkpoint", "model_class"}):
        raise InputError(
            f"{checkpoint} follows the world's own instruction, and takes no `{unused[0]}`. To "
            "choose the instruction, put it in the `start` of a task's YAML file."
        )
    # The policy itself would refuse an unknown item only after all the crafts before it.
    known = {None, *vocabulary()[: policy.known_items]}
    for product, _, grid in task.crafts if isinstance(task, CraftTask) else ():
        if unknown := [item for item in grid if item not in known]:
            raise InputError(
                f"{checkpoint} was not trained on {unknown[0]}, which {product} is made of. Use "
                '`agent="demonstrator"`, which works with any item.'
            )
    return InstructedAgent(policy), {"temperature": policy.play_temperature}


def _planner(request: _Request) -> Player:
    from craftzoo.agents.planning import GraphPlanner, LanguagePlanner, PlanMemory, PlanningAgent

    rules = find_rules(request.task)
    rules.final(request.task)  # Refuse a task without a recipe before a large model is loaded.
    folder, model = map(request.options.get, _PLANNING)
    planner = GraphPlanner() if model is None else LanguagePlanner(model)
    settings: dict[str, Any] = {"planner": planner.name, "memory": folder and str(folder)}
    parts: dict[str, Any] = {}
    if request.options.keys() - _PLANNING:
        policy, kind, guidance = _controller(request)
        parts = {"policy": policy, "guidance": guidance}
        parts["prompts"] = (lambda recipe: _clips(request, recipe)) if kind == "video" else None
        settings |= {"goal": kind, "guidance": guidance}
    memory = None if folder is None else PlanMemory(folder)
    return PlanningAgent(planner=planner, memory=memory, rules=rules, **parts), settings


def _flat(request: _Request) -> Player:
    """The planner's policy, given the last goal of the plan from the start."""
    from craftzoo.agents.policy import PolicyAgent

    task, (policy, kind, guidance) = request.task, _controller(request)
    texts = [task_text(task)] if kind == "text" else []
    if not (prompts := texts or _clips(request, find_rules(task).final(task))):
        raise InputError(f"{task.name}: there is no clip of {task.event}. Give `prompts` a folder.")
    settings = {"goal": kind, "texts": texts, "guidance": guidance}
    return PolicyAgent(policy, prompts=prompts, guidance=guidance), settings


def _tokens(request: _Request) -> Player:
    from craftzoo.agents.policy import check_fit
    from craftzoo.agents.tokens import TokenAgent
    from craftzoo.checkpoints.loading import load_family
    from craftzoo.inference.devices import find_device

    given = request.options
    if not (checkpoint := given.get("checkpoint")):
        raise InputError("The tokens agent needs `checkpoint`. Give one, such as crafter-tokens.")
    model = load_family(checkpoint, "omnijarvis", model_class=given.get("model_class"))
    model.to(find_device(request.device))
    texts = list(given.get("texts") or [task_text(request.task)])
    with blamed_on(checkpoint):
        check_fit(model.policy, request.task)
        agent = TokenAgent(model, instructions=texts, **{key: given.get(key) for key in _TOKENS})
    return agent, {"texts": texts} | {key: getattr(agent, key) for key in _TOKENS}


AGENTS: dict[str, tuple[Callable[[_Request], Player], tuple[str, ...]]] = {
    "policy": (_policy, (*_POLICY, "texts")),
    "demonstrator": (_demonstrator, ()),
    "planner": (_planner, (*_POLICY, *_PLANNING)),
    "flat": (_flat, _POLICY),
    "tokens": (_tokens, ("checkpoint", "model_class", "texts", *_TOKENS)),
}
"""The function that makes each agent, and the options that the agent accepts."""


def _load(request: _Request) -> "Policy":
    if not (checkpoint := request.options.get("checkpoint")):
        raise InputError('A policy needs `checkpoint`. Give one, or use `agent="demonstrator"`.')
    options = {name: request.options.get(name) for name in _LOADING}
    return load_policy_for([request.task], checkpoint, request.device, **options)


def _goal_settings(policy: "Policy", request: _Request) -> tuple[str, float | None]:
    """The `goal_kind` and the scale of guidance that the policy will play with."""
    from craftzoo.agents.policy import check_prompted, guidance_of

    given = request.options
    with blamed_on(given["checkpoint"]):
        clips, texts = "prompts" in given, "texts" in given
        kind = goal_kind(policy, given.get("goal"), clips=clips, texts=texts)
        check_prompted(policy, prompted=kind != "none")
        return kind, guidance_of(policy, given.get("guidance"))


def _controller(request: _Request) -> tuple["Policy", str, float | None]:
    policy = _load(request)
    kind, guidance = _goal_settings(policy, request)
    if kind == "none":
        raise InputError(
            f"{request.options['checkpoint']}: this agent gives its policy goals. Use STEVE-1 or "
            'GROOT with text or video, or `agent="policy"`.'
        )
    return policy, kind, guidance


def _clips(request: _Request, recipe: Recipe) -> Sequence[Prompt]:
    return event_clips(request.task, recipe.name, request.options.get("prompts", ()), request.seed)
