"""Agents that give a policy the crafting world's instruction."""

import math
from collections.abc import Callable, Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from craftzoo.actions.minecraft import IDLE
from craftzoo.agents.policy import Controller, PolicyAgent
from craftzoo.agents.rollout import EpisodeSlot
from craftzoo.batches import PREVIOUS_STEPS
from craftzoo.errors import InputError
from craftzoo.recordings.resize import Image
from craftzoo.worlds.crafting.instructions import Instruction, encode, to_text
from craftzoo.worlds.tasks import Task
from craftzoo.zoo.crafting.instructed import InstructedPolicy
from craftzoo.zoo.layers.heads import check_temperature
from craftzoo.zoo.policy import Policy, Prediction

__all__ = ["InstructedAgent"]

_TAIL = 0.1  # An action less likely than this share of the likeliest is never taken.


class InstructedAgent(PolicyAgent):
    """Gives a policy the frames, its world's instruction and its own past actions. Nothing else.

    When the instruction changes, the policy starts afresh, as it did in training.

    Args:
        policy: In eval mode, on any device.
        temperature: Below 1, the likelier actions are sampled more. By default, the policy's own.
        instruct: Gives an episode's instruction, in place of the world's own.
    """

    def __init__(
        self,
        policy: InstructedPolicy,
        *,
        temperature: float | None = None,
        instruct: Callable[[EpisodeSlot], Instruction] | None = None,
    ) -> None:
        self._policy, self._memory = policy, None
        chosen = policy.play_temperature if temperature is None else temperature
        self._temperature, self._instruct = check_temperature(chosen), instruct or _own

    def begin(self, task: Task, slots: Sequence[EpisodeSlot]) -> None:
        super().begin(task, slots)
        self._told: list[Instruction | None] = [None] * len(slots)
        self._ids = np.stack([encode(self._instruct(slot)) for slot in slots])
        self._previous = {head: np.zeros((len(slots), 1, PREVIOUS_STEPS), int) for head in IDLE}

    def _predict(self, frames: Image) -> Prediction:
        first = torch.zeros(len(self._rows), 1, dtype=torch.bool)
        for place, row in enumerate(self._rows):
            if (instruction := self._instruct(self._slots[row])) != self._told[row]:
                self._told[row], self._ids[row] = instruction, encode(instruction)
                first[place] = True
                for head, past in self._previous.items():
                    past[row] = IDLE[head]
        previous = {head: torch.tensor(past[self._rows]) for head, past in self._previous.items()}
        goal, first = torch.tensor(self._ids[self._rows]), first.to(self._policy.device)
        prediction: Prediction = self._policy(frames[:, None], first, self._memory, goal, previous)
        sharpened = {head: self._sharpen(scores) for head, scores in prediction.log_probs.items()}
        return prediction._replace(log_probs=sharpened)

    def _sharpen(self, log_probs: Tensor) -> Tensor:
        """Never sample unlikely actions: one stray click in 100 steps spoils most recipes."""
        relative = (log_probs - log_probs.amax(dim=-1, keepdim=True)) / self._temperature
        return relative.where(relative >= math.log(_TAIL), -math.inf).log_softmax(dim=-1)

    def _choose(self, prediction: Prediction) -> dict[str, NDArray[np.int64]]:
        # The buttons say whether the cursor moves, so what is done can differ from what was drawn.
        space = self._policy.action_space
        done = space.encode(space.decode(super()._choose(prediction)))
        for head, past in self._previous.items():
            past[self._rows, 0] = np.column_stack([done[head], past[self._rows, 0, :-1]])
        return done


class TextInstructedAgent(Controller):
    """Gives any policy that reads text the world's instruction, such as "coal to 36"."""

    def __init__(
        self, policy: Policy, *, instruct: Callable[[EpisodeSlot], Instruction] | None = None
    ) -> None:
        super().__init__(policy)
        self._instruct = instruct or _own

    def begin(self, task: Task, slots: Sequence[EpisodeSlot]) -> None:
        super().begin(task, slots)
        for row, goal in enumerate(self.encode([to_text(self._instruct(s)) for s in slots])):
            self.steer(row, goal)


def _own(slot: EpisodeSlot) -> Instruction:
    instruction: Instruction | None = getattr(slot.world, "instruction", None)
    if instruction is None:
        raise InputError("This world gives no instruction. Play the policy on a crafting task.")
    return instruction
