"""One checkpoint that a killed fit can always resume from."""

import time
from collections.abc import Mapping
from contextlib import nullcontext
from pathlib import Path
from typing import Any

from lightning import LightningModule, Trainer
from lightning.pytorch.callbacks import Checkpoint
from lightning.pytorch.utilities.exceptions import SIGTERMException

from craftzoo.errors import InputError
from craftzoo.files import replacing

SETTINGS_KEY = "craftzoo_fit"
_MOST_TIME_SAVING = 0.05


class LastCheckpoint(Checkpoint):
    """Replaces `path` now and then, when the process is told to end, and when training does.

    Lightning's own saving goes through the system's temporary folder, and the move from another
    file system can be cut short.

    Args:
        path: The file.
        seconds: The time between saves. A model that is slow to save is saved less often.
        settings: Plain values to keep in the file.
    """

    def __init__(self, path: Path, seconds: float, settings: Mapping[str, Any]) -> None:
        self.path, self.seconds, self.settings = path, seconds, dict(settings)
        self._due, self._step, self._unsaved = 0.0, 0, False

    def on_train_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        self._due, self._step = time.monotonic() + self.seconds, trainer.global_step

    def on_train_batch_end(self, trainer: Trainer, *_: Any, **__: Any) -> None:
        # Gradients that are still accumulating would be lost. After an epoch's last batch, resuming
        # would skip its validation and the hooks at its end. After the fit's, those of its end too.
        stepped, self._step = trainer.global_step > self._step, trainer.global_step
        self._unsaved = stepped and not trainer.is_last_batch and not _is_ending(trainer)
        if self._unsaved:
            self._save_if_due(trainer)

    def on_exception(self, trainer: Trainer, _: LightningModule, exception: BaseException) -> None:
        # The signal came between the hook above and Lightning's check. Ranks may disagree on that.
        if isinstance(exception, SIGTERMException) and self._unsaved and trainer.world_size == 1:
            self._save(trainer)

    def on_train_epoch_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        if not _is_ending(trainer) and trainer.current_epoch + 1 != trainer.max_epochs:
            self._save_if_due(trainer)

    def on_train_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        self._save(trainer)

    def on_save_checkpoint(
        self, trainer: Trainer, pl_module: LightningModule, checkpoint: dict[str, Any]
    ) -> None:
        checkpoint[SETTINGS_KEY] = self.settings

    def _save_if_due(self, trainer: Trainer) -> None:
        due = time.monotonic() >= self._due or trainer.received_sigterm
        if trainer.strategy.reduce_boolean_decision(due, all=False):
            self._save(trainer)

    def _save(self, trainer: Trainer) -> None:
        began, self._unsaved = time.monotonic(), False
        if not all(weight.isfinite().all() for weight in trainer.lightning_module.parameters()):
            raise InputError(
                f"Training diverged: by step {trainer.global_step} the weights are not finite, so "
                f"{self.path} is left as it was. Lower the learning rate, or clip gradients."
            )
        with replacing(self.path) if trainer.is_global_zero else nullcontext(self.path) as target:
            trainer.save_checkpoint(target, weights_only=False)  # here: with the optimiser
        pause = (time.monotonic() - began) / _MOST_TIME_SAVING if self.seconds else 0.0
        self._due = time.monotonic() + max(self.seconds, pause)


def _is_ending(trainer: Trainer) -> bool:
    return trainer.should_stop or trainer.global_step == trainer.max_steps
