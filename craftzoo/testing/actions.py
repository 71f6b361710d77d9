"""The contract of an `ActionSpace`."""

import pickle

import numpy as np

from craftzoo.actions.space import Actions, ActionSpace

_SHAPE = (7, 50)


def check_action_space(space: ActionSpace) -> None:
    """Check that `space` keeps its contract, on random actions.

    Several indices may stand for one action of the world. So the round trips start from indices
    that `encode` itself gave.

    Raises:
        AssertionError: It does not. The message says how.
    """
    if not space.name or not space.names or min(space.heads.values(), default=2) < 2:
        raise AssertionError("An action space needs a name, and heads of two or more choices.")
    random = np.random.default_rng(0)
    drawn = {head: random.integers(choices, size=_SHAPE) for head, choices in space.heads.items()}
    numbers = {head: random.normal(size=_SHAPE).astype(np.float32) for head in space.numbers}
    actions = space.encode(space.decode(drawn | numbers))
    indices = {head: found for head, found in actions.items() if head not in numbers}
    _check_indices(indices, dict(space.heads), "encode")
    if not _same(space.encode(space.decode(actions)), actions):
        raise AssertionError("`encode(decode(actions))` must give the same actions again.")
    single = {head: found[0, 0] for head, found in actions.items()}
    if not _same(space.encode(space.decode(single)), single):
        raise AssertionError("`encode` and `decode` must treat one action as they treat a batch.")

    if set(space.factors) != set(space.heads):
        raise AssertionError("`factors` must have an entry for each head.")
    parts = {part: choices for names, choices in space.factors.values() for part in names}
    _check_indices(space.split(actions), parts, "split")
    if not _same(space.join(space.split(actions)), indices):
        raise AssertionError("`join(split(actions))` must give the same actions again.")

    idle = space.is_idle(actions)
    if idle is not None and (idle.dtype != np.bool_ or idle.shape != _SHAPE):
        raise AssertionError("`is_idle` must return None, or one bool for each action.")
    if pickle.loads(pickle.dumps(space)) != space:
        raise AssertionError("A pickled copy must equal the space, as worker processes get one.")


def _check_indices(found: Actions, choices: dict[str, int], method: str) -> None:
    if set(found) != set(choices):
        raise AssertionError(f"`{method}` must return {sorted(choices)}, not {sorted(found)}.")
    for name, indices in found.items():
        if indices.dtype != np.int64 or indices.shape != _SHAPE:
            raise AssertionError(f"`{method}` must give {name!r} as int64, in its input's shape.")
        if indices.min() < 0 or indices.max() >= choices[name]:
            raise AssertionError(f"`{method}` must give {name!r} from 0 to {choices[name] - 1}.")


def _same(one: Actions, other: Actions) -> bool:
    return all(np.array_equal(one[head], other[head]) for head in other)
