"""The three curves, with Wilson's 95% intervals."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from benchmarks.crafting.experiments import TASKS, Scores
from craftzoo.reports.pictures import BLUE, GREEN, GREY, INK, ORANGE, new_chart
from craftzoo.worlds.crafting.splits import SHORT


def data(found: Mapping[str, Mapping[int, Scores]]) -> Figure:
    figure, axes = new_chart(6.4, 3)
    tasks = [(split, task) for split in found for task in TASKS[split]]
    for (split, task), colour in zip(tasks, (GREY, INK, BLUE, GREEN, ORANGE), strict=True):
        apart = 1.02 ** (int(task[-1]) - 3)  # so that the intervals do not hide each other
        rows = {count * apart: scores[task] for count, scores in found[split].items()}
        _line(axes, rows, color=colour, label=f"Task {task[-1]}")
    counts = sorted({count for by_count in found.values() for count in by_count})
    axes.set(xscale="log", xlabel="demonstrations in the training split")
    axes.set_xticks(counts, [f"{count:,}" for count in counts])
    axes.minorticks_off()
    return _finished(figure, axes)


def cells(found: Mapping[int, Scores]) -> Figure:
    figure, axes = new_chart(6.4, 3)
    _line(axes, {k: s["crafting/task2"] for k, s in found.items()}, color=BLUE, label="Task 2")
    axes.set(xlabel="k, the cells that each item is seen with in training")
    return _finished(figure, axes)


def length(found: Scores) -> Figure:
    figure, axes = new_chart(6.4, 3)
    rows = dict(enumerate(found.values(), start=1))
    axes.axvspan(0.5, SHORT + 0.5, color=GREY, alpha=0.15, linewidth=0, label="lengths in training")
    _line(axes, rows, color=BLUE, label="a whole list of n")
    done = [np.mean([r["by_position"][n - 1] for m, r in rows.items() if m >= n]) for n in rows]
    axes.plot(list(rows), 100 * np.array(done), "s--", color=ORANGE, label="the nth drag of a list")
    axes.set(xlabel="n", xticks=list(rows), xlim=(0.5, len(rows) + 0.5))
    return _finished(figure, axes)


def _line(axes: Axes, rows: Mapping[Any, Mapping[str, Any]], **style: Any) -> None:
    rates = 100 * np.array([row["success_rate"] for row in rows.values()])
    bounds = 100 * np.array([row["success_interval"] for row in rows.values()]).T
    axes.errorbar(list(rows), rates, np.abs(bounds - rates), marker="o", elinewidth=0.8, **style)


def _finished(figure: Figure, axes: Axes) -> Figure:
    axes.set(ylabel="success in %", ylim=(0, 103))
    figure.legend(loc="outside upper left", ncols=5, frameon=False)
    return figure
