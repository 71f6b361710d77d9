"""Crafter's standard score (Hafner 2021)."""

from collections.abc import Collection, Sequence
from typing import Any

import numpy as np
from crafter import constants
from numpy.typing import ArrayLike, NDArray

ACHIEVEMENTS = "achievements"
"""The `event` of a task whose aim is to unlock as many achievements as possible."""

_RESAMPLES = 2000


def crafter_score(rates: ArrayLike) -> NDArray[np.float64]:
    """The geometric mean of `1 + rate` less 1, over the last axis. Both are in percent."""
    return np.asarray(np.expm1(np.log1p(rates).mean(axis=-1)))


def score_episodes(unlocked: Sequence[Collection[str]]) -> dict[str, Any]:
    """Each achievement's success rate and the score, in percent. The interval is a bootstrap's."""
    table = 100.0 * np.array([[name in one for name in constants.achievements] for one in unlocked])
    draws = np.random.default_rng(0).multinomial(
        len(table), np.full(len(table), 1 / len(table)), _RESAMPLES
    )
    resampled = crafter_score(draws @ table / len(table))
    return {
        "crafter_score": float(crafter_score(table.mean(axis=0))),
        "crafter_score_interval": np.percentile(resampled, [2.5, 97.5]).tolist(),
        "achievements": dict(zip(constants.achievements, table.mean(axis=0).tolist(), strict=True)),
    }
