"""Any policy of the zoo as an agent."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from craftzoo.actions import names_apart
from craftzoo.agents.prompts import Prompt
from craftzoo.agents.rollout import EpisodeSlot
from craftzoo.errors import InputError
from craftzoo.recordings.resize import Image
from craftzoo.worlds.tasks import Task
from craftzoo.zoo.crafting.instructed import InstructedPolicy
from craftzoo.zoo.layers.transformer_xl import Memory
from craftzoo.zoo.policy import Policy, Prediction, check_guidance

__all__ = ["PolicyAgent"]


class PolicyAgent:
    """Samples a policy's actions. It sees the frames and its goal, and is not told the task.

    Each episode has its own generator, so its draws do not depend on the rest of the batch.

    Args:
        policy: In eval mode, on any device.
        prompts: Clips `(T, H, W, 3)` that show what to do, or texts that say it. Episodes take
            them in turn. STEVE-1 also plays with none.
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
        decode = self._policy.action_space.decode
        return [
            decode({head: chosen[head][place] for head in chosen}) for place in range(len(rows))
        ]

    def _predict(self, frames: Image) -> Prediction:
        goals = self._goals
        goal = None if goals is None else goals[self._numbers[self._rows] % len(goals)]
        return self._run(frames, None, goal)

    def _run(self, frames: Image, first: Tensor | None, goal: Tensor | None) -> Prediction:
        seen = frames[:, None], first, self._memory
        if goal is not None and self._guidance:
            return self._policy.guided(*seen, goal=goal, scale=self._guidance)
        prediction: Prediction = self._policy(*seen, goal)
        return prediction

    def _choose(self, prediction: Prediction) -> dict[str, NDArray[np.int64]]:
        return {
            head: _sample(log_probs[:, 0], [self._randoms[row].random() for row in self._rows])
            for head, log_probs in prediction.log_probs.items()
        }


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

    def _predict(self, frames: Image) -> Prediction:
        spare = next(iter(self._set.values()))
        goal = torch.stack([self._set.get(row, spare) for row in self._rows])
        first = torch.tensor([[row in self._fresh] for row in self._rows], device=goal.device)
        self._fresh.clear()
        return self._run(frames, first, goal)


def check_fit(policy: Policy, task: Task) -> None:
    """Refuse a policy that acts in another space than the task's world."""
    if policy.action_space != task.world_class.actions:
        ours, theirs = names_apart(policy.action_space, task.world_class.actions)
        raise InputError(
            f"The policy's action space is {ours}, but {task.name} needs {theirs}. Use a policy "
            f"that was trained on {task.world}."
        )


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
        return policy.encode_goal(video=torch.tensor(prompt)[None])

    return torch.cat([goal(prompt) for prompt in prompts])


def _sample(log_probs: Tensor, draws: Sequence[float]) -> NDArray[np.int64]:
    """The choice in each row of `(B, choices)` that a uniform draw falls on."""
    totals = log_probs.float().exp().cpu().numpy().cumsum(axis=1, dtype=np.float64)
    if not np.isfinite(totals).all():
        raise InputError("The policy's output is not a number. Use an earlier checkpoint.")
    return np.asarray((totals <= np.array(draws)[:, None] * totals[:, -1:]).sum(axis=1), np.int64)
