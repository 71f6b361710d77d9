"""Writing a policy's predictions as a table with a row for each step."""

import csv
import shutil
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from lightning import Callback, LightningModule, Trainer
from torch import Tensor

from craftzoo.io.files import as_text_cell, replacing


class PredictionTable(Callback):
    """Writes `recording`, `step`, and each head's recorded action, likeliest action and loss.

    The last columns are the `split` that the model's fit gave the recording, and the `checkpoint`.
    Rows come in the order of the batches. Each rank writes a part, and the first joins them.
    """

    def __init__(self, path: Path, checkpoint: str = "") -> None:
        self.path, self.checkpoint = path, checkpoint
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
        data = trainer.datamodule  # type: ignore[attr-defined]
        names = [data.shards.names[index] for index in values.pop("recording")]
        splits = [data.fit_splits.get(name, "") for name in names]
        checkpoints = [as_text_cell(self.checkpoint)] * len(names)
        self._header = [*columns, "split", "checkpoint"]
        rows = zip(map(as_text_cell, names), *values.values(), splits, checkpoints, strict=True)
        _append(self._part(trainer.global_rank), rows)

    def on_predict_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        trainer.strategy.barrier()
        if not trainer.is_global_zero:
            return
        with replacing(self.path) as temporary:
            _append(temporary, [self._header])
            for part in map(self._part, range(trainer.world_size)):
                with part.open("rb") as file, temporary.open("ab") as whole:
                    shutil.copyfileobj(file, whole)
                part.unlink()

    def _part(self, rank: int) -> Path:
        return self.path.with_name(f".{self.path.name}.rank{rank}")


def _append(path: Path, rows: Iterable[Iterable[object]]) -> None:
    with path.open("a", encoding="utf-8", errors="backslashreplace", newline="") as file:
        csv.writer(file).writerows(rows)
