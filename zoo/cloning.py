"""Behavioural cloning: the loss and the metrics that every family of policies shares."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import torch
from torch import Tensor

from craftzoo.actions import MINECRAFT, SPACES, find_space
from craftzoo.actions.minecraft import STILL
from craftzoo.actions.space import Definition
from craftzoo.batches import Batch
from craftzoo.errors import InputError
from craftzoo.zoo.layers.heads import ActionHeads, head_losses
from craftzoo.zoo.layers.transformer_xl import Memory
from craftzoo.zoo.metrics import Ratio
from craftzoo.zoo.model import Model, Objective


class Penalty(NamedTuple):
    """A term that a family adds to the cloning loss: `weight` times each row's value, `(B,)`."""

    weight: float
    values: Tensor


class Attempt(NamedTuple):
    """A policy's output for a batch, with the memory for the next one."""

    log_probs: dict[str, Tensor]
    memory: Memory | None
    penalties: Mapping[str, Penalty] = {}


class Cloning(Model):
    """Trains `attempt` to give the recorded actions a high likelihood.

    Args:
        action_space: The `definition` of the space that it acts in.
        skip_still_camera: Train Minecraft's camera head only on steps where the camera moves, as
            MineStudio does. Logged losses still count every step.
    """

    def __init__(
        self, action_space: Definition, *, skip_still_camera: bool = False, **training: Any
    ) -> None:
        super().__init__(**training)
        self.action_space = find_space(action_space)
        if skip_still_camera and self.action_space != MINECRAFT:
            raise InputError(
                f"{self.action_space.name} has no camera. Set skip_still_camera to false."
            )
        self.recipe = replace(self.recipe, skip_still_camera=skip_still_camera)
        self._memories: dict[str, Memory] = {}  # Not buffers: DDP would copy those of rank 0.

    @property
    def remembers(self) -> bool:
        """Whether it has a memory of the last training batch."""
        return "train" in self._memories

    def build_heads(
        self, width: int, temperature: float, logits: Mapping[str, int] | None = None
    ) -> ActionHeads:
        """A layer for each head, with as many `logits` as that has choices by default."""
        space = self.action_space
        any_names = space.name not in SPACES
        return ActionHeads(width, logits or space.heads, temperature, any_names=any_names)

    def attempt(self, batch: Batch, memory: Memory | None) -> Attempt:
        """Predict the actions of `batch`, given the memory of the batch before."""
        raise NotImplementedError

    def setup(self, stage: str) -> None:
        super().setup(stage)
        self._memories = {}

    def predict_step(self, batch: Batch, batch_idx: int) -> dict[str, Tensor]:
        """Each head's `loss_*` and likeliest action, `predicted_*`, at each step, `(B, T)`."""
        log_probs = self._attempt("predict", batch).log_probs
        losses = head_losses(log_probs, batch["actions"])
        return {f"loss_{head}": loss for head, loss in losses.items()} | {
            f"predicted_{head}": scores.argmax(dim=-1) for head, scores in log_probs.items()
        }

    def _attempt(self, phase: str, batch: Batch) -> Attempt:
        memory = self._memories.pop(phase, None)
        if memory is not None and len(memory.age) != len(batch["mask"]):
            memory = None
        attempt = self.attempt(batch, memory)
        if attempt.memory is not None:
            self._memories[phase] = attempt.memory.detach()
        return attempt

    def objective(self, phase: str, batch: Batch) -> Objective:
        """The loss for each step of `batch`, with the family's penalties."""
        log_probs, _, penalties = self._attempt(phase, batch)
        actions, mask = batch["actions"], batch["mask"]
        steps, rows = mask.sum(), mask.any(dim=1)
        terms: list[Tensor] = []
        ratios: dict[str, Ratio] = {}
        for head, losses in head_losses(log_probs, actions).items():
            counted = losses.where(mask, 0.0)
            right = log_probs[head].argmax(dim=-1) == actions[head]
            ratios[f"loss_{head}"] = counted.sum(), steps
            ratios[f"accuracy_{head}"] = (right & mask).sum(), steps
            if head == "camera" and self.recipe.skip_still_camera:
                counted = counted.where(actions[head] != STILL, 0.0)
            terms.append(counted.sum())
        ratios["loss"] = sum(ratios[f"loss_{head}"][0] for head in log_probs), steps
        for name, (weight, values) in penalties.items():
            total = values.where(rows, 0.0).sum()
            ratios[name] = total, rows.sum()
            terms.append(weight * total)
        return Objective(torch.stack(terms).sum() / steps.clamp(min=1), ratios, steps)

    def _log_evaluation(self, phase: str) -> None:
        self._memories.pop(phase, None)
        super()._log_evaluation(phase)
