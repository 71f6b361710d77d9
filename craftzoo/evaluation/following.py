"""How well a policy follows its prompts, as a share of what the demonstrator achieves."""

from typing import Any

import numpy as np
import scipy  # Its `stats` takes most of a second, and loads at first use.
from numpy.typing import NDArray

_RESAMPLES = 2_000
_FEWEST_WORLDS = 10  # Resampling fewer gives an interval that is far too narrow.

Counts = NDArray[np.float64]


def share_of_reference(counts: Counts, reference: Counts) -> dict[str, Any]:
    """The mean over tasks of an agent's count of the task's event over the demonstrator's.

    Both arguments are `(tasks, episodes)`, and an episode's number is its world. The 95% interval
    comes from resampling worlds, so it does not cover variation between training runs. Tasks in
    which the demonstrator achieves nothing are left out. If no task is left, the mean is None.
    """
    usable = reference.any(axis=1)
    if not usable.any():
        return {"mean": None, "interval": None}
    counts, reference = counts[usable], reference[usable]
    mean, worlds = float((counts.sum(axis=1) / reference.sum(axis=1)).mean()), counts.shape[1]
    if worlds < _FEWEST_WORLDS:
        return {"mean": mean, "interval": None}
    resampled = _resampled(counts, reference)
    return {"mean": mean, "interval": np.quantile(resampled, [0.025, 0.975]).tolist()}


def right_and_wrong(counts: Counts) -> tuple[Counts, Counts]:
    """The counts under the right prompt and their mean under wrong ones, each `(tasks, episodes)`.

    `counts` is `(tasks, prompts, episodes)`, of each task's own event. Prompt i is task i's, and a
    wrong prompt has NaN in a world where it was not played.
    """
    own = np.eye(len(counts), dtype=np.bool_)
    return counts[own], np.nanmean(np.where(own[..., None], np.nan, counts), axis=1)


def following_scores(counts: Counts, reference: Counts) -> dict[str, Any]:
    """Scores under the right and the wrong prompts, from the counts of `right_and_wrong`."""
    right, wrong = right_and_wrong(counts)
    return {
        "right_prompt": share_of_reference(right, reference),
        "wrong_prompts": share_of_reference(wrong, reference),
    }


def share_over_seeds(
    counts: Counts, reference: Counts, less: Counts | None = None
) -> dict[str, Any]:
    """The mean score of several trainings, `(seeds, tasks, episodes)`, minus that of `less`.

    The 95% interval adds the variance from resampling worlds, which both sides share, to that
    among each side's seeds, with Welch's degrees of freedom. A side with one seed adds no variance.
    """
    usable = reference.any(axis=1)
    if not usable.any():
        return {"mean": None, "interval": None, "seeds": []}
    reference = reference[usable]
    sides = [counts[:, usable]] if less is None else [counts[:, usable], -less[:, usable]]
    scores = [(side.sum(axis=2) / reference.sum(axis=1)).mean(axis=1) for side in sides]
    mean, worlds = float(sum(seeds.mean() for seeds in scores)), reference.shape[1]
    result = {"mean": mean, "interval": None, "seeds": scores[0].tolist()}
    if worlds < _FEWEST_WORLDS:
        return result
    together = np.sum([side.mean(axis=0) for side in sides], axis=0)
    parts = [(_resampled(together, reference).var(), worlds - 1)]
    parts += [
        (seeds.var(ddof=1) / len(seeds), len(seeds) - 1) for seeds in scores if seeds[1:].size
    ]
    margin = 0.0
    if variance := sum(part for part, _ in parts):
        freedom = variance**2 / sum(part**2 / degrees for part, degrees in parts)
        margin = float(scipy.stats.t.ppf(0.975, freedom) * variance**0.5)
    return result | {"interval": [mean - margin, mean + margin]}


def _resampled(counts: Counts, reference: Counts) -> Counts:
    worlds = counts.shape[1]
    weights = np.random.default_rng(0).multinomial(worlds, [1 / worlds] * worlds, _RESAMPLES).T
    return np.asarray(((counts @ weights) / np.maximum(reference @ weights, 1)).mean(axis=0))
