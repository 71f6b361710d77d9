"""The inner loops: sums over all the ways to cut a recording, in time linear in its length.

Play is a sequence of skills of K kinds. A skill counts down through up to R stages, and after each
step either stays in its stage or leaves it. When it leaves stage 0, the next skill begins.
"""

from typing import NamedTuple

import numba
import numpy as np
from numpy.typing import NDArray

from craftzoo.segmentation.detectors.ranking import Floats


class Posteriors(NamedTuple):
    """Posterior probabilities. Stages that behave alike share one of C columns.

    Attributes:
        inside: `(T, C)`: that a step is in this column, and is not its skill's first.
        first: `(T, K)`: that it is the first of a skill of this kind.
        leaving: `(T, C)`: that it is in this column, and is the last of its stage.
        entries: `(K, R)`: the number of skills that began in each stage.
        repeats: The number that followed one of their own kind.
    """

    inside: Floats
    first: Floats
    leaving: Floats
    entries: Floats
    repeats: float


@numba.njit(cache=True)
def forward_backward(
    inside: Floats,
    first: Floats,
    hazard: Floats,
    columns: NDArray[np.int64],
    entry: Floats,
    repeat: float,
    starts: NDArray[np.bool_],
) -> tuple[Floats, Floats, Floats, Floats, float]:
    """The fields of `Posteriors`.

    Args:
        inside: `(T, C)`: the likelihood of each step within a skill.
        first: `(T, K)`: its likelihood as a skill's first, times any preference for a cut there.
        hazard: `(T, C)`: the chance of leaving the stage after it.
        columns: `(K, R)`: the column of each stage.
        entry: `(K, R)`: the chance that a skill is of this kind and begins in this stage.
        repeat: What that is multiplied by after a skill of the same kind.
        starts: `(T,)`: where a recording begins, and with it a skill.
    """
    steps, (kinds, stages) = len(starts), columns.shape
    spread = 1 / (1 + (repeat - 1) * entry.sum(axis=1))
    alpha, fresh, scale = np.zeros((steps, kinds, stages)), first.copy(), np.empty(steps)
    ended = np.zeros((steps, kinds))  # before each step
    for t in range(steps):
        if not starts[t]:
            for k in range(kinds):
                arriving = 0.0
                for r in range(stages - 1, -1, -1):
                    held, c = alpha[t - 1, k, r], columns[k, r]
                    alpha[t, k, r] = (held * (1 - hazard[t - 1, c]) + arriving) * inside[t, c]
                    arriving = held * hazard[t - 1, c]
                ended[t, k] = arriving * spread[k]
            any_ended = ended[t].sum()
            for k in range(kinds):
                fresh[t, k] *= any_ended + (repeat - 1) * ended[t, k]
        total = 0.0
        for k in range(kinds):
            for r in range(stages):
                alpha[t, k, r] += fresh[t, k] * entry[k, r]
                total += alpha[t, k, r]
        scale[t] = 1 / total
        for k in range(kinds):
            for r in range(stages):
                alpha[t, k, r] *= scale[t]

    within, leaving, begun = np.zeros_like(inside), np.zeros_like(inside), np.zeros_like(first)
    entries, repeats = np.zeros_like(entry), 0.0
    beta, onward = np.ones((kinds, stages)), np.empty(kinds)
    for t in range(steps - 1, -1, -1):
        last = t == steps - 1 or starts[t + 1]
        for k in range(kinds):
            onward[k] = 0.0
            for r in range(stages):
                c, future = columns[k, r], entry[k, r] * beta[k, r] * scale[t]
                onward[k] += first[t, k] * future
                begun[t, k] += fresh[t, k] * future
                entries[k, r] += fresh[t, k] * future
                within[t, c] += max(alpha[t, k, r] * beta[k, r] - fresh[t, k] * future, 0.0)
                if last:
                    leaving[t, c] += alpha[t, k, r] * hazard[t, c]
        if starts[t]:
            beta[:] = 1
            continue
        any_onward = onward.sum()
        for k in range(kinds):
            repeats += ended[t, k] * repeat * onward[k]
            after = spread[k] * (any_onward + (repeat - 1) * onward[k])
            for r in range(stages):
                c = columns[k, r]
                here, chance = beta[k, r] * inside[t, c] * scale[t], hazard[t - 1, c]
                leaving[t - 1, c] += alpha[t - 1, k, r] * chance * after
                beta[k, r] = chance * after + (1 - chance) * here
                after = here
    return within, begun, leaving, entries, repeats


@numba.njit(cache=True)
def tally(rows: NDArray[np.int64], weights: Floats, count: int) -> Floats:
    """Add each of the `(T, C)` weights to its row of a `(count, C)` table."""
    table = np.zeros((count, weights.shape[1]))
    for t in range(len(rows)):
        for c in range(weights.shape[1]):
            table[rows[t], c] += weights[t, c]
    return table


@numba.njit(cache=True)
def gather(chances: Floats, width: int) -> Floats:
    """Move the chance of each boundary, which may be spread over `width` frames, to its median.

    The frames are split into the groups that come nearest to holding one boundary or none.
    """
    steps = len(chances)
    best, size = np.full(steps + 1, -1.0), np.ones(steps + 1, np.int64)
    best[0] = 0.0
    for stop in range(1, steps + 1):
        mass = 0.0
        for span in range(1, min(width, stop) + 1):
            mass += chances[stop - span]
            value = best[stop - span] + min(mass, 1.0) ** 2 * (1 - 0.05 * span / width)
            if value > best[stop]:
                best[stop], size[stop] = value, span
    gathered, stop = np.zeros(steps), steps
    while stop:
        start = stop - size[stop]
        sums = np.cumsum(chances[start:stop])
        gathered[start + np.searchsorted(sums, sums[-1] / 2)] = min(sums[-1], 1.0)
        stop = start
    return gathered
