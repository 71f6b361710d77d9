"""Scores with intervals, as the cells of a Markdown table."""

from collections.abc import Iterable, Sequence

import numpy as np


def interval(draws: np.ndarray) -> tuple[float, float]:
    """The middle 95% of bootstrap `draws`."""
    low, high = np.quantile(draws, [0.025, 0.975]).tolist()
    return low, high


def cell(value: float, draws: np.ndarray, sign: str = "") -> str:
    low, high = interval(draws)
    return f"{value:{sign}.2f} ({low:{sign}.2f} to {high:{sign}.2f})"


def markdown(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    first, *rest = (f"| {' | '.join(cells)} |" for cells in (header, *rows))
    return "\n".join([first, "|---" * len(header) + "|", *rest])
