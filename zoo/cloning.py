"""Behavioural cloning: the loss, the metrics and the loops that every family shares."""

import json
import time
from collections.abc import Mapping
from dataclasses import fields
from typing import Any, ClassVar, NamedTuple

import torch
from lightning import LightningModule
from lightning.pytorch.utilities.types import OptimizerLRScheduler
from torch import Tensor

from craftzoo.actions import MINECRAFT, find_space
from craftzoo.actions.minecraft import STILL
from craftzoo.batches import Batch
from craftzoo.errors import InputError
from craftzoo.zoo.layers.heads import head_losses
from craftzoo.zoo.layers.transformer_xl import Memory
from craftzoo.zoo.metrics import Ratio, Ratios
from craftzoo.zoo.recipe import Recipe

FORMAT = 1
"""The version of our `.ckpt` files (docs/formats.md)."""


class Penalty(NamedTuple):
    """A term that a family adds to the cloning loss: `weight` times each row's value, `(B,)`."""

    weight: float
    values: Tensor


class Attempt(NamedTuple):
    """A policy's output for a batch, with the memory for the next one."""

    log_probs: dict[str, Tensor]
    memory: Memory | None
    penalties: Mapping[str, Penalty] = {}


class Cloning(LightningModule):
    """Trains `attempt` to give the recorded actions a high likelihood.

    Args:
        action_space: The name of the space that it acts in.
        learning_rate: AdamW's, after the warm-up.
        weight_decay: AdamW's.
        warmup_steps: The optimiser steps over which the rate rises from 0.
        decay_to: The share of the rate left at the last step, along a cosine. Null keeps it all.
        skip_still_camera: Train Minecraft's camera head only on steps where the camera moves, as
            MineStudio does. Logged losses still count every step.
    """

    family: ClassVar[str]
    """What checkpoints call this class."""

    def __init__(
        self,
        action_space: str,
        *,
        learning_rate: float = 1e-4,
        weight_decay: float = 0.0,
        warmup_steps: int = 0,
        decay_to: float | None = None,
        skip_still_camera: bool = False,
    ) -> None:
        super().__init__()
        self.action_space = find_space(action_space)
        if skip_still_camera and self.action_space != MINECRAFT:
            raise InputError(f"{action_space} has no camera. Set skip_still_camera to false.")
        self.recipe = Recipe(learning_rate, weight_decay, warmup_steps, decay_to, skip_still_camera)
        self.save_hyperparameters()  # the subclasses' arguments too
        self.hparams.update(_plain(self.hparams))
        # Not buffers or submodules: DDP would overwrite them with those of rank 0.
        self._memories: dict[str, Memory] = {}
        self._metrics: dict[str, Ratios] = {}
        self._clock, self._logged_step = 0.0, 0

    @property
    def architecture(self) -> dict[str, Any]:
        """The hyperparameters, without those that only say how to optimise."""
        recipe = {field.name for field in fields(Recipe)}
        return {name: value for name, value in self.hparams.items() if name not in recipe}

    def attempt(self, batch: Batch, memory: Memory | None) -> Attempt:
        """Predict the actions of `batch`, given the memory of the batch before."""
        raise NotImplementedError

    def setup(self, stage: str) -> None:
        self._memories, self._metrics = {}, {}

    def configure_optimizers(self) -> OptimizerLRScheduler:
        optimizer = self.recipe.optimizer(self)
        steps: float = self.trainer.max_steps
        if self.recipe.decay_to is not None and steps < 0:
            steps = self.trainer.estimated_stepping_batches
        schedule = self.recipe.schedule(optimizer, steps)
        return {"optimizer": optimizer, "lr_scheduler": {"scheduler": schedule, "interval": "step"}}

    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        checkpoint["craftzoo"] = {"format": FORMAT, "family": self.family}

    def on_fit_start(self) -> None:
        self.train()  # `craftzoo.load` gives eval mode, and Lightning would leave it so.

    def on_train_start(self) -> None:
        self._clock, self._logged_step = time.perf_counter(), self.global_step

    def training_step(self, batch: Batch, batch_idx: int) -> Tensor:
        return self._step("train", batch)

    def on_train_batch_end(self, outputs: Any, batch: Batch, batch_idx: int) -> None:
        every = self.trainer.log_every_n_steps  # type: ignore[attr-defined]
        if every and self.global_step % every == 0:
            self._log_training()

    def on_train_end(self) -> None:
        self._log_training(in_progress_bar=False)

    def validation_step(self, batch: Batch, batch_idx: int) -> None:
        self._step("val", batch)

    def on_validation_epoch_end(self) -> None:
        self._log_evaluation("val")
        self._clock = time.perf_counter()

    def test_step(self, batch: Batch, batch_idx: int) -> None:
        self._step("test", batch)

    def on_test_epoch_end(self) -> None:
        self._log_evaluation("test")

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

    def _step(self, phase: str, batch: Batch) -> Tensor:
        """Add `batch` to the phase's metrics, and return the objective for each of its steps."""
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
        self._measure(phase, ratios, steps)
        return torch.stack(terms).sum() / steps.clamp(min=1)

    def _measure(self, phase: str, ratios: dict[str, Ratio], steps: Tensor) -> None:
        # The ranks' counts are summed, so each brings its share of the time, or of one pass.
        share = 1 / self.trainer.world_size
        if phase == "train":
            before, self._clock = self._clock, time.perf_counter()
            ratios["frames_per_second"] = steps, (self._clock - before) * share
        else:
            ratios["frames"] = steps, 0.0 if phase in self._metrics else share
        if phase not in self._metrics:
            self._metrics[phase] = Ratios(list(ratios), self.device)
        self._metrics[phase].update(ratios)

    def _collect(self, phase: str) -> dict[str, float]:
        """The phase's metrics since the last call, over all ranks. Every rank must call it."""
        means = self._metrics.pop(phase).compute() if phase in self._metrics else {}
        return {f"{phase}/{name}": float(value) for name, value in means.items()}

    def _log_training(self, *, in_progress_bar: bool = True) -> None:
        if self.global_step == self._logged_step:
            return
        self._logged_step = self.global_step
        values = self._collect("train")
        values["train/learning_rate"] = self.trainer.optimizers[0].param_groups[0]["lr"]
        self._write(values)
        if in_progress_bar:
            for name, value in values.items():
                self.log(name, value, logger=False, prog_bar=name == "train/loss")

    def _log_evaluation(self, phase: str) -> None:
        self._memories.pop(phase, None)
        values, fitting = self._collect(phase), self.trainer.state.fn == "fit"
        if fitting and not self.trainer.sanity_checking:
            self._write(values)
        for name, value in values.items():
            shown, logger = name == "val/loss", False if fitting else None
            self.log(name, value, logger=logger, prog_bar=shown, sync_dist=True)

    def _write(self, values: dict[str, float]) -> None:
        """Lightning's own count of steps for loggers is one behind, and shifts on resuming."""
        for logger in self.loggers:
            logger.log_metrics(values, step=self.global_step)


def _plain(settings: Mapping[str, Any]) -> dict[str, Any]:
    """`settings` as JSON values, so that a checkpoint of them opens with `weights_only`."""
    try:
        return dict(json.loads(json.dumps(dict(settings))))
    except TypeError as error:
        raise InputError(
            f"A model's settings must be numbers, text, lists and dicts ({error})."
        ) from error
