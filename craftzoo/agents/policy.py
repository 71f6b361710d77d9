"""Any policy of the zoo as an agent."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from craftzoo.actions import ActionSpace, names_apart
from craftzoo.agents.prompts import Prompt
from craftzoo.agents.rollout import EpisodeSlot
from craftzoo.errors import InputError
from craftzoo.recordings.episode import Episode
from craftzoo.recordings.observations import Observations, stacked
from craftzoo.recordings.resize import Image
from craftzoo.worlds.tasks import Task
from craftzoo.worlds.world import state_of
from craftzoo.zoo.crafting.instructed import InstructedPolicy
from craftzoo.zoo.layers.heads import mixture_of
from craftzoo.zoo.layers.mixture import Mixture
from craftzoo.zoo.layers.transformer_xl import Memory
from craftzoo.zoo.policy import Policy, Prediction, check_guidance

__all__ = ["PolicyAgent"]


class PolicyAgent:
    """Samples a policy's actions. It sees its observations and its goal, and is not told the task.

    Each episode has its own generator, so its draws do not depend on the rest of the batch.
    Continuous actions are the centre of a sampled component of the policy's mixture.

    Args:
        policy: In eval mode, on any device.
        prompts: Clips `(T, H, W, 3)` that show what to do, or texts that say it. Episodes take
            them in turn. STEVE-1 also plays with none. A policy that takes state needs its clips as
            `Episode`s.
        guidance: The scale of classifier-free guidance. By default, the policy's own.
    """

    def __init__(
        self,
        policy: Policy,
        *,
        prompts: Sequence[Prompt] | None = None,
        guidance: float | None = None,
    ) -> None:
        self._policy = policy
        prompted = prompts is not None and len(prompts) > 0
        check_prompted(policy, prompted=prompted)
        self._guidance = guidance_of(policy, guidance)
        self._goals = _encode(policy, prompts) if prompts is not None and prompted else None
        self._memory: Memory | None = None

    def begin(self, task: Task, slots: Sequence[EpisodeSlot]) -> None:
        check_fit(self._policy, task)
        self._numbers = torch.tensor([slot.number for slot in slots])
        self._randoms = [np.random.default_rng([slot.seed, 3]) for slot in slots]
        self._rows, self._memory = list(range(len(slots))), None
        self._slots, self._world = slots, task.world_class
        self._heads = self._world.heads_for(self._policy.action_space) or {}
        self._chunks: dict[int, list[NDArray[np.float32]]] = {}  # the actions still to be played

    @torch.no_grad()
    def act(self, rows: Sequence[int], frames: Image) -> Sequence[Any]:
        if self._memory is not None and len(rows) < len(self._rows):
            places = torch.arange(len(self._memory.age)).view(-1, len(self._rows))  # by stream
            kept = places[:, [self._rows.index(row) for row in rows]]
            self._memory = self._memory.select(kept.flatten())
        self._rows = list(rows)
        prediction = self._predict(frames)
        self._memory = prediction.memory
        chosen = self._choose(prediction)
        return [
            self._world.actions.decode({self._heads[head]: chosen[head][place] for head in chosen})
            for place in range(len(rows))
        ]

    def _predict(self, frames: Image) -> Prediction:
        goals = self._goals
        goal = None if goals is None else goals[self._numbers[self._rows] % len(goals)]
        return self._run(frames, None, goal)

    def _run(self, frames: Image, first: Tensor | None, goal: Tensor | None) -> Prediction:
        seen = self._observed(frames), first, self._memory
        if goal is not None and self._guidance:
            prediction = self._policy.guided(*seen, goal=goal, scale=self._guidance)
        else:
            prediction = self._policy(*seen, goal)
        if (temperature := self._policy.play_temperature) != 1:
            log_probs = prediction.log_probs
            log_probs |= {head: (x / temperature).log_softmax(-1) for head, x in log_probs.items()}
        return prediction

    def _observed(self, frames: Image) -> Observations:
        """The policy's inputs, as a single step of each episode in play."""
        space, state = self._policy.observations, None
        if space.columns:
            places = list(map(self._world.state_names_for(space.columns).index, space.columns))
            slots = (self._slots[row] for row in self._rows)
            state = np.stack([state_of(slot.world, slot.info)[None, places] for slot in slots])
        return space.join(frames[:, None], state)

    def _choose(self, prediction: Prediction) -> dict[str, NDArray[Any]]:
        mixture = mixture_of(prediction.log_probs)
        return {
            head: _sample(log_probs[:, 0], [self._randoms[row].random() for row in self._rows])
            for head, log_probs in prediction.log_probs.items()
        } | (self._choose_numbers(mixture[:, 0]) if mixture else {})

    def _choose_numbers(self, mixture: Mixture) -> dict[str, NDArray[Any]]:
        """Play each episode's chunk of actions, and draw a new one when that is used up."""
        head, draws = self._policy.mixture_head, [self._randoms[r].random() for r in self._rows]
        component = torch.from_numpy(_sample(mixture.log_weights, draws))
        chunks = mixture.centre(component.to(mixture.centres.device)).cpu().numpy()
        for row, chunk in zip(self._rows, chunks, strict=True):
            self._chunks[row] = self._chunks.get(row) or list(chunk[: head.replan if head else 1])
        played = np.stack([self._chunks[row].pop(0) for row in self._rows])
        return dict(zip(mixture.heads, played.T, strict=True))


class Controller(PolicyAgent):
    """A policy whose goals another agent sets as it plays. Each goal starts from empty memory.

    Ignore an episode's actions until `steer` gives it a goal.
    """

    def __init__(self, policy: Policy, *, guidance: float | None = None) -> None:
        check_prompted(policy, prompted=True)
        self._policy, self._guidance = policy, guidance_of(policy, guidance)

    def begin(self, task: Task, slots: Sequence[EpisodeSlot]) -> None:
        super().begin(task, slots)
        self._set: dict[int, Tensor] = {}
        self._fresh: set[int] = set()

    def encode(self, prompts: Sequence[Prompt]) -> Tensor:
        """The goal of each prompt, `(N, G)`."""
        return _encode(self._policy, prompts)

    def steer(self, row: int, goal: Tensor) -> None:
        """Give an episode the goal `(G,)` from now on."""
        self._set[row] = goal
        self._fresh.add(row)
        self._chunks.pop(row, None)

    def _predict(self, frames: Image) -> Prediction:
        spare = next(iter(self._set.values()))
        goal = torch.stack([self._set.get(row, spare) for row in self._rows])
        first = torch.tensor([[row in self._fresh] for row in self._rows], device=goal.device)
        self._fresh.clear()
        return self._run(frames, first, goal)


def check_fit(policy: Policy, task: Task) -> None:
    """Refuse a policy that acts in another space than the task's world, or needs other inputs."""
    world, seen = task.world_class, policy.observations
    if world.heads_for(policy.action_space) is None:
        ours, theirs = names_apart(policy.action_space, world.actions)
        if task.gymnasium:
            ours, theirs = map(_head_list, (policy.action_space, world.actions))
        raise InputError(
            f"The policy's action space is {ours}, but {task.name} needs {theirs}. Use a policy "
            f"that was trained on {world.__name__ if task.gymnasium else task.world}."
        )
    seen.check(task.name, world.has_frames, world.state_names_for(seen.columns))


def _head_list(space: ActionSpace) -> str:
    kinds = {head: f"{count} choices" for head, count in space.heads.items()}
    return "[" + ", ".join(f"{head}: {kinds.get(head, 'number')}" for head in space.names) + "]"


def check_prompted(policy: Policy, *, prompted: bool) -> None:
    family = type(policy).__name__
    if isinstance(policy, InstructedPolicy):
        raise InputError(
            f"{family} follows the crafting world's own instructions, and no other goal. Use "
            "`craftzoo trial`, `craftzoo play --agent policy`, or an InstructedAgent."
        )
    if prompted and not policy.takes_goal:
        raise InputError(f"{family} takes no prompt. Leave it out, or use a policy such as GROOT.")
    if policy.takes_goal and policy.guidance is None and not prompted:
        raise InputError(f"{family} needs a prompt. Give it at least one clip.")


def guidance_of(policy: Policy, asked: float | None) -> float | None:
    """The scale that the policy plays with, or None if its family has no guidance."""
    if asked is None:
        return policy.guidance
    if policy.guidance is None:
        raise InputError(f"{type(policy).__name__} has no guidance. Leave it out, or use STEVE-1.")
    return check_guidance(asked)


@torch.no_grad()
def _encode(policy: Policy, prompts: Sequence[Prompt]) -> Tensor:
    def goal(prompt: Prompt) -> Tensor:
        if isinstance(prompt, str):
            return policy.encode_goal(text=[prompt])
        if isinstance(prompt, Episode):
            seen = policy.goal_observations.read(prompt, range(len(prompt)))
            return policy.encode_goal(video=stacked([seen]))
        return policy.encode_goal(video=torch.tensor(prompt)[None])

    return torch.cat([goal(prompt) for prompt in prompts])


def _sample(log_probs: Tensor, draws: Sequence[float]) -> NDArray[np.int64]:
    """The choice in each row of `(B, choices)` that a uniform draw falls on."""
    totals = log_probs.float().exp().cpu().numpy().cumsum(axis=1, dtype=np.float64)
    if not np.isfinite(totals).all():
        raise InputError("The policy's output is not a number. Use an earlier checkpoint.")
    return np.asarray((totals <= np.array(draws)[:, None] * totals[:, -1:]).sum(axis=1), np.int64)
