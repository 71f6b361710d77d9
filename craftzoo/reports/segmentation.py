"""The part of a page that shows a segmented corpus."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from craftzoo.errors import folded
from craftzoo.recordings.episode import Events
from craftzoo.reports.evidence import evidence_in_words
from craftzoo.reports.pictures import (
    BLUE,
    GREEN,
    GREY,
    INK,
    ORANGE,
    chart_uri,
    curve_colours,
    new_chart,
)
from craftzoo.segmentation.table import Segment, Table

_CUT_COLOURS = {
    "surprise": ORANGE,
    "event": GREEN,
    "reward": GREEN,
    "change": "#cc79a7",
    "state": "#cc79a7",
    "actions": BLUE,
    "motion": "#8c564b",
    "picture": "#7f3c8d",
    "action": "#11a579",
    "examples": INK,
    "scene": "#7f3c8d",
    "pause": "#e69f00",
    "menu": "#56b4e9",
    "label": INK,
    "length": GREY,
}


@dataclass(frozen=True, eq=False)
class Preview:
    """One recording as a report shows it.

    Attributes:
        trace: `(frames, 2)` losses and thresholds, or no rows for a method without them.
        strips: Some or all of the segments, each with a picture of its frames.
        problem: Why there are no pictures.
        curves: For a recording without frames, the signals that are drawn in their place.
        playing: A few of the segments, each with a picture that plays it.
    """

    file: str
    segments: Sequence[Segment]
    events: Events = field(default_factory=dict)
    trace: NDArray[np.float32] = field(default_factory=lambda: np.empty((0, 2), np.float32))
    strips: Sequence[tuple[Segment, str]] = ()
    problem: str | None = None
    curves: Mapping[str, NDArray[np.float64]] = field(default_factory=dict)
    playing: Sequence[tuple[Segment, str]] = ()


def section(
    summary: Mapping[str, Any],
    lengths: Sequence[int],
    previews: Sequence[Preview],
    *,
    errors: Sequence[str] = (),
    truth: Table | None = None,
    link: str | None = None,
) -> dict[str, Any]:
    """What `segmentation_section.html.jinja` needs. `link` leads to a fuller report."""
    by_loss, gap = "predictor" in summary["method"].get("needs", ()), summary["method"]["gap"]
    return {
        "kind": "segmentation",
        "summary": summary,
        "histogram": histogram(lengths) if lengths else None,
        "previews": [(p, timeline(p, (truth or {}).get(p.file, ()), by_loss)) for p in previews],
        "signals": {
            p.file: (signals_chart(p), curve_colours(p.curves)) for p in previews if p.curves
        },
        "evidence": evidence_in_words(summary),
        "sweep": sweep_chart(summary["sweep"], gap) if "sweep" in summary else None,
        "errors": errors,
        "warnings": folded(summary["warnings"]),
        "link": link,
    }


def histogram(lengths: Sequence[int]) -> str:
    """Segment lengths on a logarithmic axis, since they span orders of magnitude."""
    from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullFormatter

    figure, axes = new_chart(6.4, 2.6)
    low, high = max(1, min(lengths) // 2), 2 * max(lengths)
    edges = np.unique(np.geomspace(low, high, 32).round()) - 0.5
    axes.hist(lengths, bins=edges.tolist(), color=BLUE, edgecolor="white", linewidth=0.5)
    axes.set(xscale="log", xlabel="length (frames)", ylabel="segments")
    axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    axes.xaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
    axes.xaxis.set_minor_formatter(NullFormatter())
    axes.yaxis.set_major_locator(MaxNLocator(5, integer=True))
    return chart_uri(figure)


def sweep_chart(rows: Sequence[Mapping[str, float]], used: float) -> str:
    """Lengths against the gap, with the one in use marked."""
    from matplotlib.ticker import FixedLocator, FuncFormatter, LogLocator, NullLocator

    figure, axes = new_chart(6.4, 2.6)
    gaps, low, high = ([row[name] for row in rows] for name in ("gap", "p10", "p90"))
    axes.fill_between(gaps, low, high, color=BLUE, alpha=0.15, linewidth=0, label="p10 to p90")
    for name, colour in (("mean", BLUE), ("median", INK)):
        axes.plot(gaps, [row[name] for row in rows], ".-", color=colour, linewidth=1, label=name)
    axes.axvline(used, color=ORANGE, linewidth=1, label="used")
    axes.set(xscale="log" if gaps[0] else "linear", yscale="log")
    axes.set(xlabel="gap", ylabel="length (frames)")
    axes.xaxis.set_major_locator(FixedLocator(gaps))
    axes.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
        axis.set_minor_locator(NullLocator())
    figure.legend(loc="outside upper left", ncols=4, frameon=False, fontsize=9)
    return chart_uri(figure)


def signals_chart(preview: Preview) -> str:
    """Each of a recording's `curves` in a band of its own, with the cuts."""
    count = len(preview.curves)
    figure, axes = new_chart(11, 0.8 + 0.35 * count)
    for place, (name, colour) in enumerate(curve_colours(preview.curves).items()):
        axes.plot(0.9 * preview.curves[name] - place, color=colour, linewidth=0.8)
    axes.vlines([s.first for s in preview.segments[1:]], 1 - count, 1, GREY, linewidth=0.7)
    axes.set(xlim=(0, preview.segments[-1].last + 1), xlabel="frame", yticks=[])
    return chart_uri(figure)


def timeline(preview: Preview, truth: Sequence[Segment], by_loss: bool = True) -> str:
    """Loss, threshold, events and cuts against frame number, with the true boundaries if given.

    Unless the method cuts `by_loss`, the trace holds each cut's strength in place of the loss.
    """
    loss, threshold = preview.trace.T
    scored = np.flatnonzero(np.isfinite(loss))
    figure, axes = new_chart(11, 2.7 if len(scored) else 1.5)
    height = axes.get_xaxis_transform()  # x in frames, y as a share of the chart
    if len(scored):
        axes.plot(loss, color=BLUE, linewidth=0.8, label="loss" if by_loss else "strength")
        # Just after a cut the threshold is up to twice as far above the mean, off the chart.
        usual = np.nanmedian(threshold) if np.isfinite(threshold).any() else 0
        peak = max(loss[scored].max(), 1e-3)
        top = max(peak, min(usual, 5 * peak))
        bottom = min(loss[scored].min(), top / 2)
        axes.plot(threshold, color=INK, linewidth=0.6, label="threshold")
        axes.set(
            ylabel="nats" if by_loss else "",
            ylim=(bottom - 0.1 * (top - bottom), top + 0.2 * (top - bottom)),
        )
    else:
        axes.set_yticks([])
    for reason in sorted({s.reason for s in preview.segments if s.reason} - {"end"}):
        cuts = [s.last + 1 for s in preview.segments if s.reason == reason]
        colour, label = _CUT_COLOURS.get(reason, BLUE), f"cut: {reason}"
        axes.vlines(cuts, 0, 1, colour, transform=height, linewidth=0.9, label=label, zorder=1)
    marks = {
        "event": (list(preview.events), 0.97, "v", GREEN),
        "true boundary": ([segment.first for segment in truth[1:]], 0.03, "^", INK),
    }
    for label, (frames, y, marker, colour) in marks.items():
        if frames:
            axes.scatter(
                frames, [y] * len(frames), 22, colour, marker=marker, transform=height, label=label
            )
    axes.set(xlim=(0, preview.segments[-1].last + 1), xlabel="frame")
    if axes.get_legend_handles_labels()[0]:
        figure.legend(loc="outside upper left", ncols=9, frameon=False, fontsize=9)
    return chart_uri(figure)
