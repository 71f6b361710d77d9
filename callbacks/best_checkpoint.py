"""Keeping the checkpoint with the lowest validation loss."""

import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from lightning import Callback, LightningModule, Trainer
from lightning.pytorch.utilities import rank_zero_warn

from craftzoo.checkpoints.native import SUFFIX, read_native
from craftzoo.io.ownership import is_ours, put_in_place
from craftzoo.zoo.model import SETTINGS_KEY

BEST_NAME = f"best{SUFFIX}"
LOSS_KEY = "craftzoo_val_loss"


class BestCheckpoint(Callback):
    """Replaces `path` after each validation whose loss is the lowest so far.

    Lightning's ModelCheckpoint forgets its best loss when the folder is renamed, and ignores the
    validation of the final weights. Here the file itself holds its loss.

    Args:
        path: The file.
        settings: The plain values that the fit's checkpoints keep. Losses are compared only if
            the settings of the data are the same.
        resuming: Whether the fit continues one in this folder.
    """

    def __init__(self, path: Path, settings: Mapping[str, Any], *, resuming: bool) -> None:
        self.path, self._lowest, self._saving = path, math.inf, False
        if resuming and is_ours(path):
            saved = read_native(path)
            if _of_data(saved.get(SETTINGS_KEY, {})) == _of_data(settings):
                self._lowest = saved.get(LOSS_KEY, math.inf)

    def on_train_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        if self._lowest == math.inf and trainer.is_global_zero and is_ours(self.path):
            put_in_place(self.path, kept := self.path.with_stem(f"{self.path.stem}-replaced"))
            rank_zero_warn(f"{self.path} is of another fit or other data, and is now {kept}.")

    def on_validation_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        loss = float(trainer.callback_metrics.get("val/loss", math.inf))
        if trainer.strategy.broadcast(loss < self._lowest and not trainer.sanity_checking):
            self._lowest, self._saving = loss, True
            trainer.save_checkpoint(self.path, weights_only=False)

    def on_save_checkpoint(
        self, trainer: Trainer, pl_module: LightningModule, checkpoint: dict[str, Any]
    ) -> None:
        if self._saving:
            checkpoint[LOSS_KEY], self._saving = self._lowest, False


def _of_data(settings: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in settings.items() if name.startswith("data")}
