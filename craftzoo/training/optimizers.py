"""`--optimizer` and `--lr_scheduler`, and a new learning rate for a resumed fit."""

from collections.abc import Mapping
from functools import partial
from typing import Any

from lightning import Callback, LightningModule, Trainer
from lightning.pytorch.cli import LightningCLI, instantiate_class
from lightning.pytorch.utilities import rank_zero_warn

from craftzoo.training.config_errors import refusing
from craftzoo.zoo.model import Model


def use_configured_optimizer(model: Model, config: Any) -> None:
    """Let the config's `optimizer` and `lr_scheduler`, if it has any, replace the model's own.

    LightningCLI would build them at once, but some models get their weights only in `setup`. It
    would also ignore a scheduler that comes without an optimiser.
    """
    optimizer, scheduler = config.get("optimizer"), config.get("lr_scheduler")
    if optimizer or scheduler:
        given = "`optimizer`" if optimizer else "`lr_scheduler`"
        unused = "learning_rate, weight_decay, warmup_steps" if optimizer else "warmup_steps"
        rank_zero_warn(f"{given} is given, so the model's {unused} and decay_to are not used.")
        model.configure_optimizers = partial(_configure, model, optimizer, scheduler)  # type: ignore[method-assign]


def _configure(model: Model, optimizer: Any, scheduler: Any) -> Any:
    with refusing("The optimiser or its scheduler"):
        if optimizer:
            built = instantiate_class(model.parameters(), optimizer)
        else:
            built = model.recipe.optimizer(model)
        schedule = instantiate_class(built, scheduler) if scheduler else None
    return LightningCLI.configure_optimizers(model, built, schedule)


def learning_rate(model: Model, settings: Mapping[str, Any]) -> float:
    """The rate that a fit with these `settings` gives its optimiser, before any schedule."""
    optimizer = (settings.get("optimizer") or {}).get("init_args", {})
    return float(optimizer.get("lr") or 0.0) if optimizer else model.recipe.learning_rate


class NewLearningRate(Callback):
    """Rescales the rates that Lightning restores from a checkpoint. The schedule keeps its step."""

    def __init__(self, old: float, new: float) -> None:
        self.old, self.new = old, new

    def on_train_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        for optimizer in trainer.optimizers:
            for group in optimizer.param_groups:
                group |= {key: self._scaled(group[key]) for key in {"lr", "initial_lr"} & {*group}}
        for schedule in (config.scheduler for config in trainer.lr_scheduler_configs):
            if hasattr(schedule, "base_lrs"):
                schedule.base_lrs = [self._scaled(rate) for rate in schedule.base_lrs]

    def _scaled(self, rate: Any) -> Any:
        return rate / self.old * self.new if self.old else self.new
