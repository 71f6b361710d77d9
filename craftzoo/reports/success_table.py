"""The part of a page that shows CraftFactory's Table 2, with a video of each cell."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from craftzoo.reports.pictures import data_uri


def film_paths(folder: Path, number: int) -> tuple[Path, Path]:
    """Where a film and its last frame are saved."""
    return folder / f"films/{number:02}.mp4", folder / f"films/{number:02}.png"


def cell_text(scores: Mapping[str, Any] | None) -> str:
    """A success rate in per cent, with its deviation over the groups."""
    if scores is None:
        return ""
    spread = "" if scores["deviation"] is None else f" ± {100 * scores['deviation']:.1f}"
    return f"{100 * scores['success_rate']:.1f}{spread}"


def section(metrics: Mapping[str, Any], folder: Path) -> dict[str, Any]:
    """What `success_table_section.html.jinja` needs, from the results of `craftzoo table`."""
    films, filmed, controlled = {}, {}, []
    for name, cells in metrics["models"].items():
        for task, cell in cells.items():
            video, still = (path.read_bytes() for path in film_paths(folder, cell["film"]))
            films[cell["film"]] = data_uri("video/mp4", video), data_uri("image/png", still)
            filmed[task] = cell["filmed"]
            controlled += [(name, task)] if cell["controls"] else []
    found = {"films": films, "filmed": filmed, "controlled": controlled}
    return {"kind": "success_table", "metrics": metrics, "cell_text": cell_text, **found}
