"""The results as tables and as a picture."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from benchmarks.boundaries.cells import cell, interval, markdown
from benchmarks.boundaries.people.runs import (
    BASELINES,
    EQUAL,
    EXAMPLES,
    LENGTH,
    METHODS,
    NOTHING,
    OURS,
    Result,
)
from benchmarks.boundaries.people.sets import Row
from craftzoo.reports.pictures import BLUE, GREEN, GREY, ORANGE

TITLES = {NOTHING: "nothing", LENGTH: "the true mean length", EXAMPLES: "marked recordings"}
_STYLES = {NOTHING: (BLUE, "o"), LENGTH: (ORANGE, "s"), EXAMPLES: (GREEN, "D")}
_LENGTH_MISSED = 0.1

Results = Mapping[str, Mapping[str, Result | None]]
"""Under one condition: by method, and then by row. None is a run that failed."""


def table(condition: str, results: Results, rows: Sequence[Row]) -> str:
    """A line for each row, and their mean. `lead` is ours less the row's best baseline."""
    columns = {method: _column(results[method], rows, condition) for method in results}
    leads = [_lead(results, row.name) for row in rows]
    if any(leads):
        columns["lead"] = [cell(*lead, "+") if lead else "" for lead in leads]
        columns["lead"].append(_mean([lead for lead in leads if lead], len(rows), "+"))
    names = [*(f"{row.name}, within {row.tolerance}" for row in rows), "mean"]
    header = [f"F1, given {TITLES[condition]}", *columns]
    return markdown(header, zip(names, *columns.values(), strict=True))


def draw(path: Path, by_condition: Mapping[str, Results], rows: Sequence[Row]) -> None:
    """A panel for each row, with each method's F1 and its interval under each condition."""
    methods = [one for one in METHODS if any(one in found for found in by_condition.values())]
    figure = Figure((1.8 + 2.2 * len(rows), 1.5 + 0.36 * len(methods)), layout="constrained")
    panels = figure.subplots(1, len(rows), sharey=True, squeeze=False)[0]
    marks = {}
    for axes, row in zip(panels, rows, strict=True):
        for place, (condition, results) in enumerate(by_condition.items()):
            colour, marker = _STYLES[condition]
            for method, by_row in results.items():
                if result := by_row.get(row.name):
                    height = methods.index(method) + 0.24 * (place - (len(by_condition) - 1) / 2)
                    axes.hlines(height, *interval(result.draws), color=colour, lw=1.2)
                    (mark,) = axes.plot(result.f1, height, marker, color=colour, ms=4)
                    marks[f"given {TITLES[condition]}"] = mark
                    if method == EQUAL:
                        axes.axvline(result.f1, color=GREY, ls=":", lw=1)
        axes.set(title=row.name, xlim=(-0.03, 1.03), xlabel=f"F1, tolerance {row.tolerance}")
        axes.set_xticks([0, 0.5, 1], ["0", "0.5", "1"])
        axes.set_yticks(range(len(methods)), methods)
        axes.set_ylim(len(methods) - 0.4, -0.6)
        axes.grid(axis="y", color=GREY, alpha=0.2)
        axes.spines[["top", "right"]].set_visible(False)
    figure.legend(marks.values(), marks, loc="outside lower center", ncols=3, frameon=False)
    figure.savefig(path, dpi=150)


def _column(by_row: Mapping[str, Result | None], rows: Sequence[Row], condition: str) -> list[str]:
    cells = []
    for row in rows:
        if result := by_row.get(row.name):
            missed = condition == LENGTH and abs(result.length_ratio - 1) > _LENGTH_MISSED
            cells.append(cell(result.f1, result.draws) + f" at {result.length_ratio:.2f}x" * missed)
        else:
            cells.append("failed" if row.name in by_row else "")
    return [*cells, _mean([(one.f1, one.draws) for one in by_row.values() if one], len(rows))]


def _lead(results: Results, row: str) -> tuple[float, np.ndarray] | None:
    ours = results.get(OURS, {}).get(row)
    others = [one for method in BASELINES if (one := results.get(method, {}).get(row))]
    if not (ours and others):
        return None
    best = max(others, key=lambda one: one.f1)
    return ours.f1 - best.f1, ours.draws - best.draws


def _mean(scores: Sequence[tuple[float, np.ndarray]], rows: int, sign: str = "") -> str:
    if not scores:
        return ""
    values, draws = zip(*scores, strict=True)
    partial = f", {len(scores)} of {rows} rows" * (len(scores) < rows)
    return cell(float(np.mean(values)), np.mean(draws, axis=0), sign) + partial
