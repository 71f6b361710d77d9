"""The part of a page that shows how found segments agree with true ones."""

from collections.abc import Mapping, Sequence
from typing import Any

from craftzoo.errors import folded
from craftzoo.reports.pictures import BLUE, INK, chart_uri, new_chart
from craftzoo.segmentation.table import Segment, Table

_MOST_SEGMENTS = 60  # in a picture


def section(
    name: str, metrics: Mapping[str, Any], examples: Sequence[tuple[str, str, float, str]] = ()
) -> dict[str, Any]:
    """What `agreement_section.html.jinja` needs, from the results of `craftzoo score`."""
    shown = {"name": name, "metrics": metrics, "examples": examples}
    return {"kind": "agreement", "warnings": folded(metrics["warnings"]), **shown}


def examples(
    found: Table, truth: Table, f1: Mapping[str, float]
) -> list[tuple[str, str, float, str]]:
    """The rank, name, F1 and picture of the worst, the median and the best recording."""
    names = sorted(f1, key=f1.__getitem__)
    ranks = {names[-1]: "best", names[len(names) // 2]: "median", names[0]: "worst"}
    return [
        (rank, name, f1[name], _bands(found[name], truth[name])) for name, rank in ranks.items()
    ]


def _bands(found: Sequence[Segment], truth: Sequence[Segment]) -> str:
    figure, axes = new_chart(11, 1.3)
    truth = sorted(truth, key=lambda segment: segment.first)[:_MOST_SEGMENTS]
    for row, (segments, colour) in enumerate(((found, BLUE), (truth, INK))):
        spans = [(s.first, len(s)) for s in segments if s.first <= truth[-1].last]
        axes.broken_barh(spans, (row - 0.4, 0.8), facecolor=colour, edgecolor="white", lw=1.5)
    axes.set_yticks([0, 1], ["found", "true"])
    axes.set(xlim=(truth[0].first, truth[-1].last + 1), xlabel="frame")
    return chart_uri(figure)
