"""The part of a page that shows how a fit went."""

from collections.abc import Mapping, Sequence
from typing import Any

from craftzoo.reports.pictures import BLUE, ORANGE, chart_uri, new_chart

_PHASES = {"train": ("training", BLUE, ""), "val": ("held out", ORANGE, "o")}


def section(name: str, rows: Sequence[Mapping[str, float]]) -> dict[str, Any]:
    """What `curves_section.html.jinja` needs, from the rows of a fit's `curves.jsonl`."""
    logged = dict.fromkeys(key.partition("/")[2] for row in rows for key in row)
    shown = [key for key in logged if key in ("loss", "kl") or key.startswith("accuracy")]
    titles = {key: key.replace("_", " of ", 1).replace("_", " ") for key in shown}
    charts = [(titles[key], _chart(rows, key)) for key in sorted(shown, reverse=True)]
    return {"kind": "curves", "name": name, "charts": charts}


def _chart(rows: Sequence[Mapping[str, float]], metric: str) -> str:
    figure, axes = new_chart(4.2, 2.5)
    for phase, (label, colour, marker) in _PHASES.items():
        key = f"{phase}/{metric}"
        if points := [(row["step"], row[key]) for row in rows if row.get(key) is not None]:
            marker = marker or "." * (len(points) == 1)
            axes.plot(
                *zip(*points, strict=True), label=label, color=colour, marker=marker, ms=3, lw=1
            )
    axes.set_xlabel("step")
    axes.legend(frameon=False, fontsize=9)
    return chart_uri(figure)
