"""One checkpoint that a killed fit can always resume from."""

import signal
import threading
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import torch
from lightning import LightningModule, Trainer
from lightning.pytorch.callbacks import Checkpoint
from lightning.pytorch.plugins.io import TorchCheckpointIO
from lightning.pytorch.utilities.exceptions import SIGTERMException

from craftzoo.callbacks.resume_state import gather_carried, restore_carried
from craftzoo.datamodules.store import is_url
from craftzoo.errors import InputError
from craftzoo.io.files import replacing
from craftzoo.zoo.model import SETTINGS_KEY

CARRIED_KEY = "craftzoo_carried"
_MOST_TIME_SAVING = 0.05


class WholeFiles(TorchCheckpointIO):
    """Writes every checkpoint of a fit beside its place, and renames it.

    Lightning's own saving goes through the system's temporary folder. That may be the smaller disk,
    a kill leaves the copy there, and the move from another file system can be cut short.
    """

    def save_checkpoint(
        self, checkpoint: dict[str, Any], path: str | Path, storage_options: Any = None
    ) -> None:
        if is_url(path):
            super().save_checkpoint(checkpoint, path, storage_options)
            return
        with replacing(Path(path)) as temporary, temporary.open("wb") as file:
            torch.save(checkpoint, file)


class LastCheckpoint(Checkpoint):
    """Replaces `path` now and then, when the process is told to end, and when training does.

    It handles SIGTERM in place of Lightning, whose ranks can stop at different steps. Here all
    ranks continue to the next step that can be resumed from, save it, and then stop.

    Args:
        path: The file.
        seconds: The time between saves. A model that is slow to save is saved less often.
        settings: Plain values to keep in the file.

    Attributes:
        terminated: Whether this process has been told to end.
    """

    def __init__(self, path: Path, seconds: float, settings: Mapping[str, Any]) -> None:
        self.path, self.seconds, self.settings = path, seconds, dict(settings)
        self.terminated = False
        self._due, self._step = 0.0, 0
        self._carried: list[dict[str, Any]] = []  # on its way to or from the file

    def setup(self, trainer: Trainer, pl_module: LightningModule, stage: str) -> None:
        if type(trainer.strategy.checkpoint_io) is TorchCheckpointIO:  # A user's plugin stays.
            trainer.strategy.checkpoint_io = WholeFiles()

    def on_train_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        self._due, self._step = time.monotonic() + self.seconds, trainer.global_step
        restore_carried(trainer, self._carried)
        self._carried = []
        if threading.current_thread() is threading.main_thread():
            signal.signal(signal.SIGTERM, self._note_signal)  # until Lightning's teardown

    def on_train_batch_end(self, trainer: Trainer, *_: Any, **__: Any) -> None:
        # Do not save while gradients are accumulating, because they would be lost. Do not save
        # after the last batch of an epoch or of the fit, or resuming would skip its validation.
        stepped, self._step = trainer.global_step > self._step, trainer.global_step
        if stepped and not trainer.is_last_batch and not _is_ending(trainer):
            self._save_if_due(trainer)

    def on_train_epoch_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        if not _is_ending(trainer) and trainer.current_epoch + 1 != trainer.max_epochs:
            self._save_if_due(trainer)

    def on_train_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        self._save(trainer)

    def on_save_checkpoint(
        self, trainer: Trainer, pl_module: LightningModule, checkpoint: dict[str, Any]
    ) -> None:
        checkpoint[SETTINGS_KEY] = self.settings
        if self._carried:
            checkpoint[CARRIED_KEY], self._carried = self._carried, []

    def on_load_checkpoint(
        self, trainer: Trainer, pl_module: LightningModule, checkpoint: dict[str, Any]
    ) -> None:
        self._carried = checkpoint.get(CARRIED_KEY, [])

    def _note_signal(self, *_: object) -> None:
        self.terminated = True

    def _save_if_due(self, trainer: Trainer) -> None:
        if _on_any_rank(trainer, time.monotonic() >= self._due or self.terminated):
            self._carried = gather_carried(trainer)
            self._save(trainer)

    def _save(self, trainer: Trainer) -> None:
        began = time.monotonic()
        if not all(weight.isfinite().all() for weight in trainer.lightning_module.parameters()):
            raise InputError(
                f"Training diverged: by step {trainer.global_step} the weights are not finite, so "
                f"{self.path} is left as it was. Lower the learning rate, or clip gradients."
            )
        trainer.save_checkpoint(self.path, weights_only=False)  # here: with the optimiser
        pause = (time.monotonic() - began) / _MOST_TIME_SAVING if self.seconds else 0.0
        self._due = time.monotonic() + max(self.seconds, pause)
        if _on_any_rank(trainer, self.terminated):
            raise SIGTERMException


def _on_any_rank(trainer: Trainer, decision: bool) -> bool:
    return trainer.strategy.reduce_boolean_decision(decision, all=False)


def _is_ending(trainer: Trainer) -> bool:
    return trainer.should_stop or trainer.global_step == trainer.max_steps
