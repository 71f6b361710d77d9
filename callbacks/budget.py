"""A fit that ends after so much processor time, which other load on the machine does not change."""

import math
import time
from typing import Any

import torch
from lightning import Callback, LightningModule, Trainer

from craftzoo.errors import InputError
from craftzoo.zoo.model import Model

__all__ = ["CoreMinutes"]


class CoreMinutes(Callback):
    """Ends a fit when its training steps have used `minutes` of processor time, over all ranks.

    The model's `decay_to` follows this clock, and a resumed fit goes on from the time that its
    checkpoint had used. Loading counts unless workers do it. Start-up and validation do not count.

    Args:
        minutes: The budget, in minutes of processor time.
        threads: The number of PyTorch threads during training. Waiting threads use processor time,
            so only 1 makes the budget independent of the number of cores. Null changes nothing.
    """

    def __init__(self, minutes: float, *, threads: int | None = 1) -> None:
        if not 0 < minutes < math.inf:
            raise InputError(f"The budget is {minutes} core-minutes. It must be above 0.")
        if threads is not None and threads < 1:
            raise InputError(f"`threads` is {threads}. Make it 1 or more, or null.")
        self.minutes, self.threads = minutes, threads
        self.seconds = 0.0
        self._clock, self._threads_before = 0.0, torch.get_num_threads()

    def setup(self, trainer: Trainer, pl_module: LightningModule, stage: str) -> None:
        if stage == "fit" and isinstance(pl_module, Model):
            pl_module.budget_used = lambda: self.seconds / (60 * self.minutes)

    def on_fit_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        self._stop_if_spent(trainer)

    def on_train_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        self._threads_before = torch.get_num_threads()
        torch.set_num_threads(self.threads or self._threads_before)
        self._clock = time.process_time()  # A resumed epoch has no start of its own.

    def on_train_epoch_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        self._clock = time.process_time()

    on_validation_end = on_train_epoch_start

    def on_train_batch_end(self, trainer: Trainer, *_: Any, **__: Any) -> None:
        before, self._clock = self._clock, time.process_time()
        used = self._clock - before
        if trainer.world_size > 1:  # All ranks get one sum, so they stop at the same step.
            own = torch.tensor(used, device=trainer.strategy.root_device)
            used = float(trainer.strategy.reduce(own, reduce_op="sum"))
        self.seconds += used
        self._stop_if_spent(trainer)

    def on_train_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        torch.set_num_threads(self._threads_before)
        for logger in trainer.loggers:
            logger.log_metrics({"train/core_seconds": self.seconds}, step=trainer.global_step)

    def on_exception(self, *_: Any) -> None:
        torch.set_num_threads(self._threads_before)

    def teardown(self, trainer: Trainer, pl_module: LightningModule, stage: str) -> None:
        if isinstance(pl_module, Model):
            pl_module.budget_used = None

    def state_dict(self) -> dict[str, Any]:
        return {"seconds": self.seconds}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        self.seconds = float(state_dict["seconds"])

    def _stop_if_spent(self, trainer: Trainer) -> None:
        trainer.should_stop = trainer.should_stop or self.seconds >= 60 * self.minutes
