"""Rates and means over episodes, with 95% intervals."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import scipy  # Its `stats` takes most of a second, and loads at first use.

from craftzoo.agents.rollout import Outcome
from craftzoo.worlds.tasks import Task

_MOST_EVENTS = 64


def success_interval(successes: int, episodes: int) -> list[float]:
    """Wilson's interval, which is valid even at rates of 0 and 1."""
    return [
        float(end)
        for end in scipy.stats.binomtest(successes, episodes).proportion_ci(0.95, "wilson")
    ]


def mean_count(counts: Sequence[float], least: float = 0.0) -> dict[str, Any]:
    """The `mean` and Student's `interval`, cut off at `least`. One episode gives no interval."""
    mean = float(np.mean(counts))
    if len(counts) < 2:
        return {"mean": mean, "interval": None}
    error = np.std(counts, ddof=1) / np.sqrt(len(counts))
    margin = float(scipy.stats.t.ppf(0.975, len(counts) - 1) * error)
    return {"mean": mean, "interval": [max(mean - margin, least), mean + margin]}


def _rewards(outcomes: Sequence[Outcome]) -> dict[str, Any]:
    figures: dict[str, Any] = {}
    for name, attribute in (("best_reward", "best_reward"), ("return", "total_reward")):
        found = mean_count([getattr(outcome, attribute) for outcome in outcomes], -np.inf)
        figures |= {name: found["mean"], f"{name}_interval": found["interval"]}
    return figures


def summarise(task: Task, outcomes: Sequence[Outcome]) -> dict[str, Any]:
    """The success rate, the mean count of each event, and any rewards or world's own score.

    If the world has very many events, only the task's and those that happened are listed.
    """
    world = task.world_class
    always = next((few for few in (world.events, world.verdicts) if len(few) <= _MOST_EVENTS), ())
    happened = sorted({event for outcome in outcomes for event in +outcome.events})
    successes = sum(outcome.events[task.event] > 0 for outcome in outcomes)
    return {
        "success_rate": successes / len(outcomes),
        "success_interval": success_interval(successes, len(outcomes)),
        **world.score(task.event, [+outcome.events for outcome in outcomes]),
        **(_rewards(outcomes) if task.gymnasium else {}),
        "events": {
            event: mean_count([outcome.events[event] for outcome in outcomes])
            for event in dict.fromkeys([*always, task.event, *happened])
        },
    }
