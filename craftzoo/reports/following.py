"""The part of a page that shows how a policy follows its prompts."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from craftzoo.reports.pictures import data_uri


def film_paths(folder: Path, row: int) -> tuple[Path, Path]:
    """Where a task's prompt and rollout are saved."""
    return folder / f"films/{row:02}-prompt.webp", folder / f"films/{row:02}-rollout.webp"


def score_text(score: Mapping[str, Any]) -> str:
    """A score relative to the demonstrator's, with its interval, as text for the terminal."""
    text = f"{score['mean']:4.0%} of the demonstrator's count"
    if not score["interval"]:
        return text
    low, high = score["interval"]
    return f"{text} (95% interval {low:.0%} to {high:.0%})"


def section(metrics: Mapping[str, Any], folder: Path) -> dict[str, Any]:
    """What `following_section.html.jinja` needs, from the results of `craftzoo matrix`."""
    films = [
        [data_uri("image/webp", path.read_bytes()) for path in paths]
        for row, task in enumerate(metrics["tasks"])
        for paths in [film_paths(folder, row)[1 if task.get("text") else 0 :]]
    ]
    return {"kind": "following", "metrics": metrics, "films": films}
