"""Behavioural cloning: the loss and the metrics that every family of policies shares."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, ClassVar, NamedTuple

import torch
from torch import Tensor

from craftzoo.actions import MINECRAFT, SPACES, find_space
from craftzoo.actions.minecraft import STILL
from craftzoo.actions.space import AUTO, Definition
from craftzoo.batches import Batch
from craftzoo.errors import InputError
from craftzoo.recordings.observations import Observations
from craftzoo.zoo.layers.encoder import FrameEncoder
from craftzoo.zoo.layers.heads import ActionHeads, head_losses, likeliest_actions, mixture_of
from craftzoo.zoo.layers.mixture import MixtureHead
from craftzoo.zoo.layers.settings import build_component
from craftzoo.zoo.layers.transformer_xl import Memory
from craftzoo.zoo.metrics import Ratio
from craftzoo.zoo.model import Model, Objective


class Penalty(NamedTuple):
    """An extra term of the loss: `weight` times `values`, which has one number for each row."""

    weight: float
    values: Tensor


class BatchPrediction(NamedTuple):
    """A model's output for a training batch, with the memory for the next batch."""

    log_probs: dict[str, Tensor]
    memory: Memory | None
    penalties: Mapping[str, Penalty] = {}


class Cloning(Model):
    """Trains `predict_batch` to give the recorded actions a high likelihood.

    Args:
        action_space: `minecraft`, `crafter`, or the `name`, `heads` and `idle` of your own game. In
            a config, `auto` takes the action space of the shards.
        skip_still_camera: Train Minecraft's camera head only on steps where the camera moves, as
            MineStudio does. Logged losses still count every step.
        mixture: For continuous actions: the number of `components` (5), how many actions to predict
            at once, `chunk` (1), and how many of those to play, `replan` (half).
    """

    encoder: FrameEncoder
    batch_keys: ClassVar[tuple[str, ...]] = ("actions", "first", "mask")

    def __init__(
        self,
        action_space: Definition = AUTO,
        *,
        skip_still_camera: bool = False,
        mixture: dict[str, Any] | None = None,
        **training: Any,
    ) -> None:
        super().__init__(**training)
        self.action_space = find_space(action_space)
        self._mixture = mixture
        if mixture is None:  # So that a model without one has the same settings in every release.
            self.hparams.pop("mixture", None)
        elif not self.action_space.numbers:
            raise InputError(
                f"{self.action_space.name} has no continuous actions. Leave out `mixture`."
            )
        if skip_still_camera and self.action_space != MINECRAFT:
            raise InputError(
                f"{self.action_space.name} has no camera. Leave out `skip_still_camera`."
            )
        self.recipe = replace(self.recipe, skip_still_camera=skip_still_camera)
        self._memories: dict[str, Memory] = {}  # Not buffers: DDP would copy those of rank 0.

    @property
    def remembers(self) -> bool:
        """Whether it holds memory from the last training batch. A resumed datamodule asks this."""
        return "train" in self._memories

    @property
    def mixture_head(self) -> MixtureHead | None:
        """The layer that predicts the continuous actions, if there are any."""
        return next((part for part in self.modules() if isinstance(part, MixtureHead)), None)

    def build_heads(
        self,
        width: int,
        temperature: float = 1.0,
        logits: Mapping[str, int] | None = None,
        *,
        from_state: bool = False,
    ) -> ActionHeads:
        """An output layer for each action head. By default, each has one logit for each choice.

        With `from_state`, continuous actions are predicted relative to a linear guess from the
        state. Give the heads the encoder's features too: `self.heads(latent, features)`.
        """
        space, numbers = self.action_space, None
        if space.numbers:
            inputs = len(self.encoder.observations.columns) if from_state else 0
            numbers = build_component(
                "mixture", {"Laplace": MixtureHead}, self._mixture, width, space.numbers, inputs
            )
        any_names = space.name not in SPACES
        return ActionHeads(
            width, logits or space.heads, temperature, any_names=any_names, numbers=numbers
        )

    def observed(self, batch: Mapping[str, Any]) -> Observations:
        """What the encoder takes from a batch: its frames, its state, or both."""
        return self.encoder.observations.join(batch.get("frames"), batch.get("state"))

    def predict_batch(self, batch: Batch, memory: Memory | None) -> BatchPrediction:
        """Predict the actions of `batch`, given the memory of the batch before."""
        raise NotImplementedError

    def setup(self, stage: str) -> None:
        super().setup(stage)
        self._memories = {}

    def predict_step(self, batch: Batch, batch_idx: int) -> dict[str, Tensor]:
        """Each head's loss (`loss_*`) and likeliest action (`predicted_*`), all `(B, T)`."""
        log_probs = self._predict_with_memory("predict", batch).log_probs
        losses = head_losses(log_probs, batch["actions"])
        return {f"loss_{head}": loss for head, loss in losses.items()} | {
            f"predicted_{head}": action for head, action in likeliest_actions(log_probs).items()
        }

    def _predict_with_memory(self, phase: str, batch: Batch) -> BatchPrediction:
        memory = self._memories.pop(phase, None)
        if memory is not None and len(memory.age) != len(batch["mask"]):
            memory = None
        prediction = self.predict_batch(batch, memory)
        if prediction.memory is not None:
            self._memories[phase] = prediction.memory.detach()
        return prediction

    def objective(self, phase: str, batch: Batch) -> Objective:
        """The mean negative log-likelihood of the batch's actions, plus any penalties."""
        log_probs, _, penalties = self._predict_with_memory(phase, batch)
        actions, mask = batch["actions"], batch["mask"]
        steps, rows = mask.sum(), mask.any(dim=1)
        terms: list[Tensor] = []
        ratios: dict[str, Ratio] = {}
        by_head, likeliest = head_losses(log_probs, actions), likeliest_actions(log_probs)
        for head, losses in by_head.items():
            counted = losses.where(mask, 0.0)
            ratios[f"loss_{head}"] = counted.sum(), steps
            if head not in log_probs:
                errors = (likeliest[head] - actions[head]).abs()
                ratios[f"error_{head}"] = errors.where(mask, 0.0).sum(), steps
                continue
            ratios[f"accuracy_{head}"] = ((likeliest[head] == actions[head]) & mask).sum(), steps
            if head == "camera" and self.recipe.skip_still_camera:
                counted = counted.where(actions[head] != STILL, 0.0)
            terms.append(counted.sum())
        ratios["loss"] = sum(ratios[f"loss_{head}"][0] for head in by_head), steps
        if numbers := mixture_of(log_probs):
            present = torch.stack([actions[head] for head in numbers.heads], dim=-1)[:, :, None]
            losses = numbers.nll(batch.get("action_chunk", present)).mean(dim=-2).sum(dim=-1)
            terms.append(losses.where(mask, 0.0).sum())
        for name, (weight, values) in penalties.items():
            total = values.where(rows, 0.0).sum()
            ratios[name] = total, rows.sum()
            terms.append(weight * total)
        return Objective(torch.stack(terms).sum() / steps.clamp(min=1), ratios, steps)

    def _log_evaluation(self, phase: str) -> None:
        self._memories.pop(phase, None)
        super()._log_evaluation(phase)
