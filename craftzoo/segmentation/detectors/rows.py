"""A recording's signals as one vector a step, for the baselines that compare vectors."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from craftzoo.errors import InputError
from craftzoo.segmentation.detector import Signals

Rows = tuple[NDArray[np.floating[Any]], NDArray[np.int64]]
"""`(S, D)` vectors, and the frame of each."""

ANY_SIGNAL = ("state", "features", "actions")
"""What `best_rows` reads, in the order of its preference."""


def standardised(columns: NDArray[Any]) -> NDArray[np.float64]:
    """Each column with mean 0 and variance 1, so that units do not matter. A constant one is 0."""
    values = columns.astype(np.float64)
    if not len(values):
        return values
    deviations = np.where(np.ptp(values, axis=0) > 0, values.std(axis=0), np.inf)
    scaled: NDArray[np.float64] = (values - values.mean(axis=0)) / deviations
    return scaled


def continuous_actions(signals: Signals) -> NDArray[np.float64]:
    """`(length, N)`: a column for each continuous head."""
    heads = signals.action_space.numbers if signals.action_space else ()
    columns = [signals.actions[head] for head in heads]
    return np.column_stack([np.empty((signals.length, 0)), *columns])


def state_rows(signals: Signals) -> Rows:
    """The standardised state."""
    if signals.state is None:
        raise InputError("it has no state to cut by. Choose another `method`.")
    return standardised(signals.state), np.arange(signals.length)


def feature_rows(signals: Signals) -> Rows:
    """The visual features."""
    if signals.features is None:
        raise InputError("it has no frames to cut by. Choose another `method`.")
    return signals.features, signals.steps


def action_rows(signals: Signals) -> Rows:
    """Discrete actions one-hot, and continuous ones standardised."""
    space = signals.action_space
    parts = space.split(signals.actions) if space else signals.actions  # such as single keys
    columns = [part[:, None] == np.unique(part) for part in parts.values()]
    numbers = standardised(continuous_actions(signals))
    return np.hstack([*columns, numbers], dtype=np.float64), np.arange(signals.length)


def best_rows(signals: Signals) -> Rows:
    """The state if the recording has any, or else its features, or else its actions."""
    if signals.state is not None:
        return state_rows(signals)
    return action_rows(signals) if signals.features is None else feature_rows(signals)
