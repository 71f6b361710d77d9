"""CraftFactory's measure of compositional generalisation (its equations 1 to 4).

It scores a split, not a model. The paper does not specify the logarithm, the smoothing or what a
state is. We use base 2, add 0.5 to each count, and take a state to be an item in a slot.
"""

from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from random import Random

import numpy as np
from numpy.typing import NDArray

from craftzoo.errors import InputError
from craftzoo.suggestions import check_keys
from craftzoo.worlds.crafting.splits import TRAINING_SPLITS
from craftzoo.worlds.crafting.starts import Scene, Start

__all__ = ["CG", "measure_split"]

_SMOOTHING = 0.5  # added to each compound's count, without which the divergence is infinite


@dataclass(frozen=True)
class CG:
    """High for new compounds of familiar parts in familiar states. Identical sets score 2.

    Attributes:
        instructions: D_instr, the KL divergence in bits over drags and adjacent pairs of drags.
        components: F_comp, 1 less the Jensen-Shannon divergence over items and slots.
        states: F_state, the same over which item starts in which slot.
        total: `instructions + alpha * components + beta * states`.
    """

    instructions: float
    components: float
    states: float
    total: float


def measure_split(
    task: str, *, episodes: int = 5000, seed: int = 0, alpha: float = 1.0, beta: float = 1.0
) -> CG:
    """Compare the starts of `episodes` tests of a task, such as `task2`, with its training's."""
    name = task.removeprefix("crafting/")
    check_keys([name], TRAINING_SPLITS, noun="task")
    if episodes < 1:
        raise InputError(f"`episodes` must be 1 or more, not {episodes}.")
    random = Random(seed)
    train, test = (
        [start.draw(random) for _ in range(episodes)]
        for start in (Start(split=TRAINING_SPLITS[name]), Start(split=name))
    )
    return measure(train, test, alpha=alpha, beta=beta)


def measure(
    train: Sequence[Scene], test: Sequence[Scene], *, alpha: float = 1.0, beta: float = 1.0
) -> CG:
    from scipy.spatial.distance import jensenshannon
    from scipy.stats import entropy

    ours, theirs = _counts(_compounds(train), _compounds(test)) + _SMOOTHING
    instructions = float(entropy(ours, theirs, base=2))
    components, states = (
        1 - float(jensenshannon(*_counts(tokens(train), tokens(test)), base=2)) ** 2
        for tokens in (_components, _states)
    )
    return CG(instructions, components, states, instructions + alpha * components + beta * states)


def _compounds(scenes: Sequence[Scene]) -> Iterable[Hashable]:
    return (part for s in scenes for part in (*s.instruction, *pairwise(s.instruction)))


def _components(scenes: Sequence[Scene]) -> Iterable[Hashable]:
    return (token for scene in scenes for drag in scene.instruction for token in drag)


def _states(scenes: Sequence[Scene]) -> Iterable[Hashable]:
    return ((slot, stack.item) for scene in scenes for slot, stack in scene.contents.items())


def _counts(train: Iterable[Hashable], test: Iterable[Hashable]) -> NDArray[np.float64]:
    """`(2, K)`, over all that either side has."""
    sides = Counter(train), Counter(test)
    keys = sides[0] | sides[1]
    return np.array([[side[key] for key in keys] for side in sides], np.float64)
