"""`metrics.json`, which every command that plays or scores leaves in its folder."""

from pathlib import Path
from typing import Any

from craftzoo.io.documents import check_format, read_json

FORMAT = 1
METRICS_NAME = "metrics.json"


def read_metrics(folder: Path, *, kind: str | None = None) -> dict[str, Any]:
    """Call it inside `documents.expecting`, which words what it raises."""
    metrics: dict[str, Any] = read_json(folder / METRICS_NAME)
    check_format(metrics, FORMAT, folder / METRICS_NAME, kind=kind)
    return metrics
