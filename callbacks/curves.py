"""A fit's metrics as lines of JSON, for tools that cannot read TensorBoard's files."""

import json
import math
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from lightning.pytorch.loggers import Logger
from lightning.pytorch.utilities import rank_zero_only

from craftzoo.io.documents import MALFORMED, parse_json
from craftzoo.io.files import write_json_lines
from craftzoo.io.ownership import is_ours, record_written

CURVES_NAME = "curves.jsonl"


class CurvesLogger(Logger):
    """Appends a line with a `step` and its metrics to `curves.jsonl` in `folder`.

    Lines after step `resumed_at` are those of work that was lost, and are dropped first.
    """

    def __init__(self, folder: Path, resumed_at: int) -> None:
        super().__init__()
        self._path, self._resumed_at = folder / CURVES_NAME, resumed_at
        self._trimmed = False

    @property
    def name(self) -> str:
        return ""

    @property
    def version(self) -> str:
        return ""

    @property
    def save_dir(self) -> str:
        return str(self._path.parent)

    def log_hyperparams(self, params: Any, *args: Any, **kwargs: Any) -> None:
        """`config.yaml` has them."""

    @rank_zero_only
    def log_metrics(self, metrics: Mapping[str, float], step: int | None = None) -> None:
        if not (self._trimmed and is_ours(self._path)):
            write_json_lines(self._path, list(self._kept_rows()))
            self._trimmed = True
        with self._path.open("a", encoding="utf-8") as file:
            file.write(json.dumps(_row(metrics, step or 0)) + "\n")
        record_written(self._path)

    @rank_zero_only
    def log_final_validation(self, metrics: Mapping[str, float], step: int) -> None:
        """Its line goes before the last step's own, so that the file ends with training metrics."""
        rows = list(self._kept_rows())
        places = (place for place, row in enumerate(rows) if row["step"] == step)
        rows.insert(next(places, len(rows)), _row(metrics, step))
        write_json_lines(self._path, rows)

    def logged(self, name: str, step: int) -> float | None:
        """The value of a metric at `step` of this fit, if the file has it."""
        values = (row.get(name) for row in self._kept_rows() if row["step"] == step)
        return next((value for value in values if isinstance(value, float)), None)

    def _kept_rows(self) -> Iterator[dict[str, Any]]:
        last = math.inf if self._trimmed else self._resumed_at
        if not (last and self._path.exists()):
            return
        for line in self._path.read_bytes().splitlines():
            try:
                row = parse_json(line)
                # What callbacks log after step n, Lightning files under n - 1, with the epoch.
                if row["step"] + ("epoch" in row) <= last:
                    yield row
            except MALFORMED:
                continue  # cut short by a kill or a full disk


def _row(metrics: Mapping[str, float], step: int) -> dict[str, Any]:
    values = {name: float(value) for name, value in metrics.items()}
    return {name: x if math.isfinite(x) else None for name, x in values.items()} | {"step": step}
