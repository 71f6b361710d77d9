"""Several results of `craftzoo matrix` in one table, with training seeds pooled."""

import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from craftzoo.errors import InputError
from craftzoo.evaluation.following import Counts, share_over_seeds
from craftzoo.io.documents import expecting
from craftzoo.io.files import owning, write_json
from craftzoo.io.metrics_file import FORMAT, METRICS_NAME, read_metrics
from craftzoo.reports import comparison
from craftzoo.reports.page import write_report

_PLAYERS = ("right_prompt", "wrong_prompts", "demonstrator")


class _Played(NamedTuple):
    """A matrix's results. The counts are `(tasks, episodes)`."""

    events: list[str]
    seed: int
    right: Counts
    wrong: Counts
    reference: Counts


def compare(folders: Sequence[Path], out: Path) -> dict[str, Any]:
    """Write `metrics.json` and a page. Folders that differ only in a last `-N` make one row."""
    results = {folder: _read(folder) for folder in (f.expanduser().resolve() for f in folders)}
    if (out := out.expanduser()).resolve() in results:
        raise InputError(f"{out}: its results would be replaced. Choose another `out`.")
    first_folder, first = next(iter(results.items()))
    for folder, played in results.items():
        if played[:2] != first[:2] or not np.array_equal(played.reference, first.reference):
            raise InputError(
                f"{folder} was played on other tasks or worlds than {first_folder}. Give "
                "`craftzoo matrix` the same tasks, seed and number of episodes."
            )
    groups = _groups(list(results))
    right = {name: np.stack([results[f].right for f in group]) for name, group in groups.items()}
    rows = [
        {
            "name": name,
            "folders": [folder.name for folder in group],
            "counts": right[name].mean(axis=(0, 2)).tolist(),
            "success_rate": float((right[name] > 0).mean()),
            "right_prompt": share_over_seeds(right[name], first.reference),
            "wrong_prompts": share_over_seeds(
                np.stack([results[folder].wrong for folder in group]), first.reference
            ),
            "lead": {other: _lead(right[name], right[other], first) for other in groups},
        }
        for name, group in groups.items()
    ]
    metrics = {
        "format": FORMAT,
        "kind": "comparison",
        "events": first.events,
        "demonstrator": {
            "counts": first.reference.mean(axis=1).tolist(),
            "success_rate": float((first.reference > 0).mean()),
        },
        "rows": rows,
        "settings": {"episodes": first.reference.shape[1], "seed": first.seed},
    }
    with owning(out):
        write_json(out / METRICS_NAME, metrics)
        write_report(out, "Comparison", [comparison.section("", metrics)])
    return metrics


def _lead(one: Counts, other: Counts, played: _Played) -> dict[str, Any] | None:
    if one is other:
        return None
    lead = share_over_seeds(one, played.reference, less=other)
    return {"mean": lead["mean"], "interval": lead["interval"]}


def _groups(folders: Sequence[Path]) -> dict[str, list[Path]]:
    """The folders of each row, by its name, which leaves out the start that all of them share."""
    groups: dict[str, list[Path]] = {}
    for folder in folders:
        groups.setdefault(re.sub(r"-\d+$", "", folder.as_posix()), []).append(folder)
    shared = os.path.commonprefix(list(groups))  # noqa: RUF071
    shared = shared[: min(map(len, groups)) - 1]
    start = max(shared.rfind("/"), shared.rfind("-")) + 1
    return {name[start:]: group for name, group in groups.items()}


def _read(folder: Path) -> _Played:
    path = folder / METRICS_NAME
    with expecting(path, "the result of a matrix", "Give folders from `craftzoo matrix`."):
        saved = read_metrics(folder)
        tasks = saved["tasks"]
        if any("by_world" not in task for task in tasks):
            raise ValueError("it is another command's result")
        counts = np.array([[t["by_world"][who] for t in tasks] for who in _PLAYERS], np.float64)
        if counts.ndim != 3 or not counts.size or not np.isfinite(counts).all():
            raise ValueError("its counts are damaged")
        return _Played([str(t["event"]) for t in tasks], saved["settings"]["seed"], *counts)
