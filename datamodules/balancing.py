"""Drawing training examples so that rare skills come up more often."""

import numpy as np

from craftzoo.datamodules.base import Indices
from craftzoo.errors import InputError


def check_balance(balance: float | None) -> None:
    if balance is not None and not 0 <= balance <= 1:
        raise InputError(f"balance is {balance}. Make it from 0 to 1.")


def balanced_draw(
    skills: Indices, balance: float, count: int, random: np.random.Generator
) -> Indices:
    """Draw places in `skills`, with replacement. A skill of -1 is never drawn.

    A skill that has n places gets a share proportional to `n ** (1 - balance)`. So 0 keeps the
    data's own shares, and 1 makes them equal.
    """
    places = np.flatnonzero(skills >= 0)
    weights = np.bincount(skills[places])[skills[places]] ** -float(balance)
    return random.choice(places, count, p=weights / weights.sum())
