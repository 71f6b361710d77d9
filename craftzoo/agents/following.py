"""How well a policy follows its prompts, as a share of what the demonstrator achieves."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

_RESAMPLES = 2_000
_FEWEST_WORLDS = 10  # Resampling fewer gives an interval that is far too narrow.

Counts = NDArray[np.float64]


def share_of_reference(counts: Counts, reference: Counts) -> dict[str, Any]:
    """The mean over tasks of an agent's count of the task's event over the demonstrator's.

    Both arguments are `(tasks, episodes)`, and an episode's number is its world. The 95% interval
    comes from resampling worlds, so it does not cover the luck of training. Tasks in which the
    demonstrator achieves nothing are left out, and if that is all of them the mean is None.
    """
    usable = reference.any(axis=1)
    if not usable.any():
        return {"mean": None, "interval": None}
    counts, reference = counts[usable], reference[usable]
    mean, worlds = float((counts.sum(axis=1) / reference.sum(axis=1)).mean()), counts.shape[1]
    if worlds < _FEWEST_WORLDS:
        return {"mean": mean, "interval": None}
    weights = np.random.default_rng(0).multinomial(worlds, [1 / worlds] * worlds, _RESAMPLES).T
    resampled = ((counts @ weights) / np.maximum(reference @ weights, 1)).mean(axis=0)
    return {"mean": mean, "interval": np.quantile(resampled, [0.025, 0.975]).tolist()}


def following_scores(counts: Counts, reference: Counts) -> dict[str, Any]:
    """Scores under the right and the wrong prompts, from `(tasks, prompts, episodes)` counts.

    Prompt i is task i's. Each count is of the task's own event.
    """
    tasks = np.arange(len(counts))
    right = counts[tasks, tasks]
    wrong = (counts.sum(axis=1) - right) / (len(tasks) - 1)
    return {
        "right_prompt": share_of_reference(right, reference),
        "wrong_prompts": share_of_reference(wrong, reference),
    }
