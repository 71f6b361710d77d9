"""The `metrics.json` of `validate` and `test`: the scores of one model on one corpus."""

from collections.abc import Mapping
from contextlib import suppress
from math import isfinite
from pathlib import Path

from craftzoo.io.files import content_key, owning, write_json, write_text
from craftzoo.io.metrics_file import FORMAT, METRICS_NAME, read_metrics

_RECEIPT = ".scored"
_WAIT = 10.0  # seconds; the other command may be writing


def write_scores(
    folder: Path, checkpoint: str | None, key: str, scores: Mapping[str, float]
) -> None:
    """The other split's scores stay if they have this `key` of the weights and the data."""
    path, metrics = folder / METRICS_NAME, {"format": FORMAT, "checkpoint": checkpoint}
    other = "val/" if any(name.startswith("test/") for name in scores) else "test/"
    with owning(folder, wait=_WAIT, job="scores"):
        with suppress(FileNotFoundError):
            if (folder / _RECEIPT).read_bytes() == (key + content_key(path)).encode():
                earlier = read_metrics(folder).items()
                metrics |= {n: x for n, x in earlier if n.startswith(other)}
        write_json(path, metrics | {n: x if isfinite(x) else None for n, x in scores.items()})
        write_text(folder / _RECEIPT, key + content_key(path))
