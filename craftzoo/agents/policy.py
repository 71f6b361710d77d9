"""Any policy of the zoo as an agent."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from craftzoo.agents.rollout import Seat
from craftzoo.errors import InputError
from craftzoo.recordings.resize import Image
from craftzoo.worlds import find_world
from craftzoo.worlds.tasks import Task
from craftzoo.zoo.layers.transformer_xl import Memory
from craftzoo.zoo.policy import Policy

__all__ = ["PolicyAgent"]


class PolicyAgent:
    """Samples a policy's actions. It sees the frames and its goal, and is not told the task.

    Each episode has its own generator, so its draws do not depend on the rest of the batch.

    Args:
        policy: In eval mode, on any device.
        prompts: Clips `(T, H, W, 3)` that show what to do. Episodes take them in turn.
    """

    def __init__(self, policy: Policy, *, prompts: Sequence[Image] | None = None) -> None:
        self._policy = policy
        prompted = prompts is not None and len(prompts) > 0
        check_prompted(policy, prompted=prompted)
        self._goals = _encode(policy, prompts) if prompts is not None and prompted else None
        self._memory: Memory | None = None

    def begin(self, task: Task, seats: Sequence[Seat]) -> None:
        check_fit(self._policy, task)
        self._numbers = torch.tensor([seat.number for seat in seats])
        self._randoms = [np.random.default_rng([seat.seed, 3]) for seat in seats]
        self._rows, self._memory = list(range(len(seats))), None

    @torch.no_grad()
    def act(self, rows: Sequence[int], frames: Image) -> Sequence[Any]:
        if self._memory is not None and len(rows) < len(self._rows):
            self._memory = self._memory.select(torch.tensor([self._rows.index(r) for r in rows]))
        self._rows = list(rows)
        goals = self._goals
        goal = None if goals is None else goals[self._numbers[self._rows] % len(goals)]
        prediction = self._policy(frames[:, None], None, self._memory, goal)
        self._memory = prediction.memory
        chosen = {
            head: _sample(log_probs[:, 0], [self._randoms[row].random() for row in rows])
            for head, log_probs in prediction.log_probs.items()
        }
        decode = self._policy.action_space.decode
        return [
            decode({head: chosen[head][place] for head in chosen}) for place in range(len(rows))
        ]


def check_fit(policy: Policy, task: Task) -> None:
    """Refuse a policy that acts in another space than the task's world."""
    ours, theirs = policy.action_space.name, find_world(task.world).actions.name
    if ours != theirs:
        raise InputError(
            f"The policy's action space is {ours}, but {task.name} needs {theirs}. Use a policy "
            f"that was trained on {task.world}."
        )


def check_prompted(policy: Policy, *, prompted: bool) -> None:
    family = type(policy).__name__
    if prompted and not policy.takes_goal:
        raise InputError(f"{family} takes no prompt. Leave it out, or use a policy such as GROOT.")
    if policy.takes_goal and not prompted:
        raise InputError(f"{family} needs a prompt. Give it at least one clip.")


@contextmanager
def evaluating(policy: Policy) -> Iterator[None]:
    """Put the policy in eval mode, and afterwards each of its parts back as it was."""
    modes = [(module, module.training) for module in policy.modules()]
    policy.eval()
    try:
        yield
    finally:
        for module, training in modes:
            module.training = training


@torch.no_grad()
def _encode(policy: Policy, clips: Sequence[Image]) -> Tensor:
    return torch.cat([policy.encode_goal(video=torch.tensor(clip)[None]) for clip in clips])


def _sample(log_probs: Tensor, draws: Sequence[float]) -> NDArray[np.int64]:
    """The choice in each row of `(B, choices)` that a uniform draw falls on."""
    totals = log_probs.float().exp().cpu().numpy().cumsum(axis=1, dtype=np.float64)
    if not np.isfinite(totals).all():
        raise InputError("The policy's output is not a number. Use an earlier checkpoint.")
    return np.asarray((totals <= np.array(draws)[:, None] * totals[:, -1:]).sum(axis=1), np.int64)
