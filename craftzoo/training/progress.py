"""Progress for a log file, where a bar would show nothing until the end."""

import math
import sys
import time
from collections.abc import Mapping
from typing import Any

from lightning import Trainer
from lightning.pytorch.callbacks import ProgressBar

_EVERY = 30.0  # seconds
_SHOWN = ("train/loss", "val/loss", "train/frames_per_second")


class ProgressLines(ProgressBar):
    def __init__(self) -> None:
        super().__init__()
        self._enabled, self._shown = True, time.monotonic()
        self._steps: float = 0

    def disable(self) -> None:
        self._enabled = False

    def enable(self) -> None:
        self._enabled = True

    def on_train_batch_end(self, trainer: Trainer, *_: Any, **__: Any) -> None:
        if self._is_due():
            self._steps = trainer.estimated_stepping_batches
            self.show(trainer, trainer.callback_metrics)

    def on_train_end(self, trainer: Trainer, *_: Any) -> None:
        self._steps = trainer.estimated_stepping_batches  # Later, this would build a loader.

    def on_validation_batch_end(self, trainer: Trainer, *_: Any, **__: Any) -> None:
        if trainer.state.fn != "fit" and self._is_due():
            print("Still evaluating.", file=sys.stderr, flush=True)

    on_test_batch_end = on_predict_batch_end = on_validation_batch_end

    def _is_due(self) -> bool:
        if due := self._enabled and time.monotonic() - self._shown >= _EVERY:
            self._shown = time.monotonic()
        return due

    def show(self, trainer: Trainer, metrics: Mapping[str, Any]) -> None:
        steps = self._steps
        parts = [f"Step {trainer.global_step}" + (f" of {steps}" if 0 < steps < math.inf else "")]
        parts += [f"{name} {float(metrics[name]):.5g}" for name in _SHOWN if name in metrics]
        print(", ".join(parts), file=sys.stderr, flush=True)
