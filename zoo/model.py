"""What every family shares: its settings, its optimiser, its loops and its checkpoint's header."""

import json
import time
from collections.abc import Callable, Iterable, Mapping
from dataclasses import fields
from typing import Any, ClassVar, NamedTuple

from lightning import LightningModule
from lightning.pytorch.utilities.types import OptimizerLRScheduler
from torch import Tensor

from craftzoo.errors import InputError
from craftzoo.recordings.episode import Episode
from craftzoo.zoo.layers.gradient_checkpointing import set_recomputing
from craftzoo.zoo.layers.mixture import MixtureHead
from craftzoo.zoo.layers.state import StateEncoder
from craftzoo.zoo.layers.timm_encoder import TimmEncoder
from craftzoo.zoo.metrics import Ratio, Ratios
from craftzoo.zoo.optimizer import OptimizerConfig

FORMAT = 2
"""The version of the `.ckpt` files and exports that craftzoo writes."""

SPLIT_KEY = "craftzoo_split"
SETTINGS_KEY = "craftzoo_fit"
URL_MANIFEST = "data.root (its manifest)"
"""Where a checkpoint without `SPLIT_KEY` has the key of the manifest, if its root was a URL."""


class Objective(NamedTuple):
    """What a batch contributes to a fit.

    Attributes:
        loss: What to minimise.
        ratios: The metrics to log, `loss` among them, under the same names for every batch.
        frames: How many frames the batch held, padding aside.
    """

    loss: Tensor
    ratios: dict[str, Ratio]
    frames: Tensor


class Model(LightningModule):
    """Anything that `craftzoo fit` trains and `craftzoo.load` returns.

    Args:
        learning_rate: AdamW's learning rate, after the warm-up.
        weight_decay: AdamW's weight decay. Biases and norms are not decayed.
        warmup_steps: The number of optimiser steps over which the rate rises from 0.
        decay_to: The share of the rate that a cosine decay leaves at the end. Null is no decay.
        gradient_checkpointing: Save memory by computing activations again in the backward pass.
    """

    family: ClassVar[str] = "custom"
    """The short name of this kind of model, as checkpoints store it."""

    datamodule_class: ClassVar[str] = "craftzoo.datamodules.WindowDataModule"
    """The class path of the datamodule that serves its batches, unless a config names another."""

    batch_keys: ClassVar[tuple[str, ...]] = ()
    """What it needs in a batch. A datamodule whose batches lack one of these is refused."""

    resizes_batches: ClassVar[bool] = False
    """Whether a training batch may hold frames of any size, which it then resizes on its device."""

    attached_families: ClassVar[Mapping[str, str]] = {}
    """The family of each trained model that `attach` takes, by the name of its argument."""

    budget_used: Callable[[], float] | None = None
    """During a fit that has a budget of time, gives the share of it that is gone."""

    fit_split: dict[str, Any] | None = None
    """The split of each recording in its fit. Datamodules never score the training recordings."""

    def __init__(
        self,
        *,
        learning_rate: float = 1e-4,
        weight_decay: float = 0.0,
        warmup_steps: int = 0,
        decay_to: float | None = None,
        gradient_checkpointing: bool = False,
    ) -> None:
        super().__init__()
        self.recipe = OptimizerConfig(
            learning_rate, weight_decay, warmup_steps, decay_to, gradient_checkpointing
        )
        self.save_hyperparameters()  # the subclasses' arguments too
        self.hparams.update(_plain(self.hparams))
        self._metrics: dict[str, Ratios] = {}  # Not submodules: DDP would copy those of rank 0.
        self._clock, self._logged_step = 0.0, 0

    @property
    def architecture(self) -> dict[str, Any]:
        """The hyperparameters, without those that only say how to optimise."""
        recipe = {field.name for field in fields(OptimizerConfig)}
        return {name: value for name, value in self.hparams.items() if name not in recipe}

    @property
    def class_path(self) -> str:
        """The module and name of the model's class, such as `mine.Reflex`."""
        return f"{type(self).__module__}.{type(self).__qualname__}"

    @property
    def header(self) -> dict[str, Any]:
        """What a checkpoint or export stores to say which model it holds.

        A class from outside craftzoo is named too, so that it is never loaded as its base class.
        The name is only text: loading never imports it.
        """
        header = {"format": FORMAT, "family": self.family}
        is_built_in = self.class_path.startswith("craftzoo.")
        return header if is_built_in else header | {"class": self.class_path}

    def resume_from(self, earlier: "Model") -> None:
        """Before a fit resumes, take from the checkpoint's model any parts that are attached."""

    def fit_statistics(self, episodes: Callable[[], Iterable[Episode]]) -> None:
        """Learn how to normalise the state and the continuous actions, unless that is known.

        A fit does this with its training split. Call it yourself only if you train without one of
        craftzoo's datamodules. `episodes` returns the recordings anew each time it is called.
        """
        encoder = getattr(self, "encoder", None)
        if isinstance(encoder, StateEncoder) and not encoder.statistics.fitted:
            encoder.fit_statistics(episodes())
        for part in self.modules():
            if isinstance(part, MixtureHead) and not part.statistics.fitted:
                part.fit_statistics(episodes(), encoder)

    def objective(self, phase: str, batch: Any) -> Objective:
        """Score `batch` in the phase `train`, `val` or `test`."""
        raise NotImplementedError

    def setup(self, stage: str) -> None:
        self._metrics = {}

    def configure_optimizers(self) -> OptimizerLRScheduler:
        optimizer = self.recipe.optimizer(self)
        steps: float = self.trainer.max_steps
        if self.recipe.decay_to is not None and steps < 0:
            steps = self.trainer.estimated_stepping_batches
        schedule = self.recipe.schedule(optimizer, steps, self.budget_used)
        return {"optimizer": optimizer, "lr_scheduler": {"scheduler": schedule, "interval": "step"}}

    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        checkpoint["craftzoo"] = self.header
        checkpoint[SPLIT_KEY] = self.fit_split

    def on_load_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        self.fit_split = stored_split(checkpoint)

    def on_fit_start(self) -> None:
        self.train()  # `craftzoo.load` gives eval mode, and Lightning would leave it so.
        set_recomputing(self, self.recipe.gradient_checkpointing)
        for part in self.children():
            if isinstance(encoder := getattr(part, "frame_encoder", None), TimmEncoder):
                encoder.fetch_pretrained()
        data = getattr(self.trainer, "datamodule", None)
        self.fit_statistics(getattr(data, "training_episodes", _no_episodes))

    def on_train_batch_start(self, batch: Any, batch_idx: int, dataloader_idx: int = 0) -> None:
        if missing := [key for key in self.batch_keys if key not in batch]:
            raise InputError(
                f"{type(self).__name__} needs {missing[0]!r} in its batches, and these have none. "
                f"Use the datamodule {self.datamodule_class}."
            )

    on_validation_batch_start = on_test_batch_start = on_predict_batch_start = on_train_batch_start

    def on_train_start(self) -> None:
        self._clock, self._logged_step = time.perf_counter(), self.global_step

    def training_step(self, batch: Any, batch_idx: int) -> Tensor:
        return self._step("train", batch)

    def on_train_batch_end(self, outputs: Any, batch: Any, batch_idx: int) -> None:
        every = self.trainer.log_every_n_steps  # type: ignore[attr-defined]
        if every and self.global_step % every == 0:
            self._log_training()

    def on_train_end(self) -> None:
        self._log_training(in_progress_bar=False)

    def validation_step(self, batch: Any, batch_idx: int) -> None:
        self._step("val", batch)

    def on_validation_epoch_end(self) -> None:
        self._log_evaluation("val")
        self._clock = time.perf_counter()

    def test_step(self, batch: Any, batch_idx: int) -> None:
        self._step("test", batch)

    def on_test_epoch_end(self) -> None:
        self._log_evaluation("test")

    def _step(self, phase: str, batch: Any) -> Tensor:
        loss, ratios, steps = self.objective(phase, batch)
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
        return loss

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
        values, fitting = self._collect(phase), self.trainer.state.fn == "fit"
        if phase == "test":
            split = getattr(getattr(self.trainer, "datamodule", None), "tested_split", phase)
            values = {split + name.removeprefix(phase): value for name, value in values.items()}
        if fitting and not self.trainer.sanity_checking:
            self._write(values)
        for name, value in values.items():
            shown, logger = name == "val/loss", False if fitting else None
            self.log(name, value, logger=logger, prog_bar=shown, sync_dist=True)

    def _write(self, values: dict[str, float]) -> None:
        """Lightning's own count of steps for loggers is one behind, and shifts on resuming."""
        for logger in self.loggers:
            logger.log_metrics(values, step=self.global_step)


def _no_episodes() -> Iterable[Episode]:
    raise InputError(
        "The model normalises its state or actions, and this data does not say how. Use one of "
        "craftzoo's datamodules, or call `model.fit_statistics` first."
    )


def stored_split(checkpoint: Mapping[str, Any]) -> Any:
    """A checkpoint's `fit_split`. If it has none, what its settings say about its split."""
    if SPLIT_KEY in checkpoint:
        return checkpoint[SPLIT_KEY]
    fit = found if isinstance(found := checkpoint.get(SETTINGS_KEY), dict) else {}
    fractions = {name: fit.get(f"data.{name}") for name in ("val_fraction", "test_fraction")}
    return fractions | {"manifest": fit.get(URL_MANIFEST) or fit.get("data.root")}


def _plain(settings: Mapping[str, Any]) -> dict[str, Any]:
    """`settings` as JSON values, so that a checkpoint of them opens with `weights_only`."""
    try:
        return dict(json.loads(json.dumps(dict(settings))))
    except TypeError as error:
        raise InputError(
            f"A model's settings must be numbers, text, lists and dicts ({error})."
        ) from error
