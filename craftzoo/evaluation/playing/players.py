"""The agents that `play` offers, and how each is made from its options."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any, NamedTuple

from craftzoo.agents.rollout import Agent, DemonstratorAgent
from craftzoo.errors import InputError, blamed_on
from craftzoo.pipelines.prompts import goal_kind, policy_prompts
from craftzoo.suggestions import check_keys
from craftzoo.worlds.tasks import Task

if TYPE_CHECKING:  # The demonstrator plays without waiting for PyTorch.
    from craftzoo.zoo.crafting import InstructedPolicy
    from craftzoo.zoo.policy import Policy

Made = tuple[Agent, dict[str, Any]]
"""An agent, and the settings that its defaults came to, for `metrics.json`."""


class Player(NamedTuple):
    """The `module:function` that makes an agent from a `Request`, and the options that it takes."""

    maker: str
    options: tuple[str, ...] = ()


_COMPANIONS = ("model_file", "mineclip", "prior")
_POLICY = ("checkpoint", "prompts", "goal", "guidance", *_COMPANIONS)
AGENTS = {
    "policy": Player("craftzoo.evaluation.playing.players:policy_agent", (*_POLICY, "texts")),
    "demonstrator": Player("craftzoo.evaluation.playing.players:demonstrator_agent"),
    "planner": Player(
        "craftzoo.evaluation.playing.planning_player:planner_agent",
        (*_POLICY, "memory", "language_model"),
    ),
    "flat": Player("craftzoo.evaluation.playing.planning_player:flat_agent", _POLICY),
    "tokens": Player(
        "craftzoo.evaluation.playing.token_player:token_agent",
        ("checkpoint", "texts", "horizon", "until_event", "temperature"),
    ),
}


@dataclass(frozen=True, kw_only=True)
class Request:
    """What `play` was asked for. `options` holds those that were given, and no others."""

    task: Task
    seed: int = 0
    device: str = "cpu"
    options: Mapping[str, Any] = field(default_factory=dict)


def make_agent(name: str, request: Request) -> Made:
    check_keys([name], AGENTS, noun="agent")
    maker, options = AGENTS[name]
    if spare := [option for option in request.options if option not in options]:
        raise InputError(f"The {name} agent takes no {spare[0]}. Leave it out, or change --agent.")
    made: Made = resolve_name(maker)(request)
    return made


def demonstrator_agent(request: Request) -> Made:
    return DemonstratorAgent(), {}


def policy_agent(request: Request) -> Made:
    from craftzoo.agents.policy import PolicyAgent
    from craftzoo.zoo.crafting import InstructedPolicy

    policy = requested_policy(request)
    if isinstance(policy, InstructedPolicy):
        return _instructed_agent(policy, request)
    kind, guidance = steering(policy, request)
    paths: Sequence[str | Path] = request.options.get("prompts", ())
    texts = request.options.get("texts", ())
    prompts = policy_prompts(policy, kind, request.task, paths, request.seed, texts)
    told = {
        "goal": kind,
        "texts": prompts if kind == "text" else [],
        "guidance": guidance if prompts else None,
    }
    return PolicyAgent(policy, prompts=prompts, guidance=guidance), told


def _instructed_agent(policy: "InstructedPolicy", request: Request) -> Made:
    from craftzoo.agents.instructed import InstructedAgent

    checkpoint = request.options["checkpoint"]
    if request.task.world != "crafting":
        raise InputError(
            f"{checkpoint} works the crafting table. Play a task of crafting/ with it."
        )
    if spare := sorted(request.options.keys() - {"checkpoint"}):
        raise InputError(
            f"{checkpoint} is told the world's own instruction, and takes no {spare[0]}. To choose "
            "the instruction, put it in the `start` of a task's YAML file."
        )
    _check_ingredients(policy, request)
    return InstructedAgent(policy), {"temperature": policy.play_temperature}


def _check_ingredients(policy: "InstructedPolicy", request: Request) -> None:
    """The policy itself would refuse an item only after all the crafts before it."""
    from craftzoo.worlds.crafting.items import vocabulary
    from craftzoo.worlds.crafting.orders import Order

    known = {None, *vocabulary()[: policy.known_items]}
    for made, _, grid in request.task.crafts if isinstance(request.task, Order) else ():
        if strange := [item for item in grid if item not in known]:
            raise InputError(
                f"{request.options['checkpoint']} was not trained on {strange[0]}, which {made} "
                "is made of. Use --agent demonstrator, which works with any item."
            )


def requested_policy(request: Request) -> "Policy":
    """The policy that `checkpoint` names, with its companions, on the device."""
    given = request.options
    if not given.get("checkpoint"):
        raise InputError("A policy needs --checkpoint. Give one, or use --agent demonstrator.")
    from craftzoo.checkpoints.loading import load_policy
    from craftzoo.inference.devices import find_device

    device, companions = find_device(request.device), {n: given.get(n) for n in _COMPANIONS}
    return load_policy(given["checkpoint"], **companions).to(device)


def steering(policy: "Policy", request: Request) -> tuple[str, float | None]:
    """The `goal_kind` and the guidance that the policy will play the task with, if it can."""
    from craftzoo.agents.policy import check_fit, check_prompted, guidance_of

    given = request.options
    with blamed_on(given["checkpoint"]):
        check_fit(policy, request.task)
        kind = goal_kind(
            policy, given.get("goal"), clips="prompts" in given, texts="texts" in given
        )
        check_prompted(policy, prompted=kind != "none")
        return kind, guidance_of(policy, given.get("guidance"))
