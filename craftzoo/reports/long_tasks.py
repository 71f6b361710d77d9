"""The part of a run's page that compares agents on long tasks."""

from collections.abc import Mapping
from statistics import median
from typing import Any


def is_long(metrics: Mapping[str, Any]) -> bool:
    """Whether these results of `craftzoo play` are those of a task that takes many skills."""
    task = metrics.get("settings", {}).get("task", {})
    return bool(task.get("ends_on_success")) or "crafter_score" in metrics


def section(played: Mapping[str, Mapping[str, Any]]) -> dict[str, Any]:
    """What `long_tasks_section.html.jinja` needs, from the results of each stage of `play`.

    Stages whose names differ only in a last `-TASK` make one row.
    """
    rows: dict[str, dict[str, Any]] = {}
    for stage, metrics in played.items():
        task = metrics["settings"]["task"]["name"]
        steps = [one["success_step"] for one in metrics["outcomes"] if one["success_step"]]
        row = rows.setdefault(stage.removesuffix(f"-{task.rpartition('/')[2]}"), {})
        row[task] = {**metrics, "median_steps": median(steps) if steps else None}
    tasks = list(dict.fromkeys(task for row in rows.values() for task in row))
    return {"kind": "long_tasks", "rows": rows, "tasks": tasks}
