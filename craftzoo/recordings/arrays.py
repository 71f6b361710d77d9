"""From the NumPy arrays that a user or a reader gives to the fields of an `Episode`."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from craftzoo.actions.custom import column_names, space_of
from craftzoo.actions.space import Actions, ActionSpace
from craftzoo.errors import InputError, blamed_on
from craftzoo.recordings.frames import ArrayFrames, Frames, NoFrames

INFERRED_SPACE = "arrays"
"""The name of an action space that was inferred from the types of its arrays."""

_LARGE = 1e4  # Below this, what float32 loses is finer than sensors measure.


def from_arrays(given: Mapping[str, Any]) -> dict[str, Any]:
    """New values for those of an episode's fields that are not yet in their proper form."""
    name, frames, actions = given["name"] or "The episode", given["frames"], given["actions"]
    fields: dict[str, Any] = {}
    with blamed_on(name):
        if given["state"] is not None:
            exact = _as_table("state", given["state"])
            fields["state"] = state = _as_float32(exact)
            names = () if given["state_names"] is None else tuple(map(str, given["state_names"]))
            fields["state_names"] = names or column_names("state", state.shape[1])
            _check_precision(exact, state, fields["state_names"])
        if given["rewards"] is not None:
            fields["rewards"] = _as_float32(_as_numbers("rewards", given["rewards"])).ravel()
        actions = _by_head(actions, given["action_space"])
        space = given["action_space"] or (_infer_space(actions) if actions else None)
        numbers = space.numbers if space else ()
        fields["action_space"] = space
        fields["actions"] = {h: _as_float32(a) if h in numbers else a for h, a in actions.items()}
        if frames is None:
            parts = [part for part in (fields.get("state"), *actions.values()) if part is not None]
            if not parts:
                raise InputError("it is empty. Give it `frames`, `state` or `actions`.")
            fields["frames"] = NoFrames(len(parts[0]), name)
        elif not isinstance(frames, Frames):
            fields["frames"] = _as_frames(frames)
    return fields


def _by_head(actions: Any, space: ActionSpace | None) -> Actions:
    """One array has a column for each of the space's heads. Without a space, they are numbered."""
    if actions is None:
        return {}
    if not isinstance(actions, Mapping):
        table = _as_table("actions", actions)
        if space and len(space.names) == table.shape[1]:
            return _by_head(dict(zip(space.names, table.T, strict=True)), space)
        actions = {"action": actions}
    heads: Actions = {}
    for head, values in actions.items():
        array = _as_numbers(f"actions of {head}", values)
        array = array if array.dtype.kind == "f" else array.astype(np.int64, copy=False)
        if array.ndim == 1:
            heads[head] = array
        else:
            table = _as_table(head, array)
            heads |= zip(column_names(head, table.shape[1]), table.T, strict=True)
    return heads


def _infer_space(actions: Actions) -> ActionSpace:
    """Negative integers cannot be choices, so they are taken as numbers."""
    counts = {
        head: None if a.dtype.kind == "f" or a.min(initial=0) < 0 else a.max(initial=0) + 1
        for head, a in actions.items()
    }
    return space_of(INFERRED_SPACE, counts)


def _as_numbers(what: str, values: Any) -> NDArray[Any]:
    try:
        array = np.asarray(values)
    except ValueError:
        raise InputError(f"the rows of its {what} differ in length. Make them equal.") from None
    if array.dtype.kind not in "biuf" or array.ndim == 0:
        raise InputError(f"its {what} must be an array of numbers, with a row for each step.")
    return array


def _as_table(what: str, values: Any) -> NDArray[Any]:
    array = _as_numbers(what, values)
    return array.reshape(len(array), int(np.prod(array.shape[1:])))


def _as_float32(array: NDArray[Any]) -> NDArray[np.float32]:
    with np.errstate(over="ignore"):  # `check_episode` reports what became infinite.
        return np.ascontiguousarray(array, np.float32)


def _check_precision(exact: NDArray[Any], rounded: NDArray[np.float32], names: Any) -> None:
    """Far from 0, as a timestamp or a map coordinate is, float32 would erase a column's changes."""
    if exact.dtype.itemsize <= rounded.dtype.itemsize or len(exact) < 2:
        return
    with np.errstate(invalid="ignore", over="ignore"):
        changes = np.abs(np.diff(exact, axis=0)).mean(axis=0)
        is_large = np.abs(exact[0]) > _LARGE
        is_lost = is_large & (changes > 0) & (np.abs(exact - rounded).mean(axis=0) > changes / 10)
    for name in (name for name, lost in zip(names, is_lost, strict=False) if lost):
        raise InputError(
            f"the state {name} changes too little for its size to be kept as float32. Subtract an "
            "offset from it, or leave it out."
        )


def _as_frames(frames: Any) -> Frames:
    array = _as_numbers("frames", frames)
    if array.dtype != np.uint8 or array.ndim != 4 or array.shape[3] != 3:
        raise InputError(
            f"its frames must be uint8 with shape (T, H, W, 3), not {array.dtype} with shape "
            f"{array.shape}."
        )
    return ArrayFrames(array)
