"""Writing a policy's predictions as a table with a row for each step."""

import csv
import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from lightning import Callback, LightningModule, Trainer
from torch import Tensor

from craftzoo.files import replacing


class PredictionTable(Callback):
    """Writes `recording`, `step`, and each head's recorded action, likeliest action and loss.

    Rows come in the order of the batches. Each rank writes a part, and the first joins them.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        self._header: list[str] = []

    def on_predict_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        self._part(trainer.global_rank).write_bytes(b"")

    def on_predict_batch_end(
        self,
        trainer: Trainer,
        pl_module: LightningModule,
        outputs: Mapping[str, Tensor],
        batch: Any,
        batch_idx: int,
        dataloader_idx: int = 0,
    ) -> None:
        actions = {f"action_{head}": indices for head, indices in batch["actions"].items()}
        columns = {"recording": batch["recording"], "step": batch["step"], **actions, **outputs}
        values = {name: column[batch["mask"]].cpu().numpy() for name, column in columns.items()}
        names = trainer.datamodule.shards.names  # type: ignore[attr-defined]
        recordings = [names[index] for index in values.pop("recording")]
        self._header = list(columns)
        with self._part(trainer.global_rank).open("a", encoding="utf-8", newline="") as file:
            csv.writer(file).writerows(zip(recordings, *values.values(), strict=True))

    def on_predict_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        trainer.strategy.barrier()
        if not trainer.is_global_zero:
            return
        with replacing(self.path) as temporary, temporary.open("wb") as whole:
            whole.write(f"{','.join(self._header)}\r\n".encode())
            for part in map(self._part, range(trainer.world_size)):
                with part.open("rb") as file:
                    shutil.copyfileobj(file, whole)
                part.unlink()

    def _part(self, rank: int) -> Path:
        return self.path.with_name(f".{self.path.name}.rank{rank}")
