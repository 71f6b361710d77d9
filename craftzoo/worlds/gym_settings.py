"""The `gymnasium` section of a task: which environment it is, and where to find things in it."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np

from craftzoo.errors import InputError
from craftzoo.suggestions import check_keys, suggestion
from craftzoo.worlds.task_keys import LIST, TEXT, Kinds, check_kinds

RENDER, NO_PICTURE = "render", "none"
_MAPPING = (dict, "a mapping")
_KINDS: Kinds = {
    "id": TEXT,
    "arguments": _MAPPING,
    "picture": TEXT,
    "state": _MAPPING,
    "angles": LIST,
    "actions": LIST,
}
_SUCCESS = "Give `info.KEY`, `terminated`, `truncated`, `{reward: X}` or `{return: X}`."


@dataclass(frozen=True)
class GymSettings:
    """A place is `observation` or `info`, followed by keys, as in `observation.pixels`.

    Attributes:
        id: What `gymnasium.make` takes. `module:Name-v0` first imports the module.
        success: A place that is true on success, or `terminated` or `truncated`. Or a mapping from
            `reward` (of one step) or `return` (of the episode so far) to the least that counts.
        arguments: More arguments of `gymnasium.make`.
        picture: The place of the frames, or `render`, or `none`. By default, the observation's
            first picture.
        state: The names of the numbers in each place. By default, all numbers of the observation.
        angles: Those of the names whose values are brought into the range from 0 to 2 pi.
        actions: The name of each number of the action. By default, a policy's heads are in order.
    """

    id: str
    success: str | Mapping[str, float]
    arguments: Mapping[str, Any] = field(default_factory=dict)
    picture: str | None = None
    state: Mapping[str, list[str]] | None = None
    angles: list[str] = field(default_factory=list)
    actions: list[str] | None = None

    @classmethod
    def parse(cls, given: Mapping[str, Any]) -> Self:
        check_keys(given, [*_KINDS, "success"], "In `gymnasium`")
        check_kinds({key: value for key, value in given.items() if key != "success"}, _KINDS)
        if "id" not in given:
            raise InputError("`gymnasium` needs an `id`, such as CartPole-v1.")
        if isinstance(success := given.get("success"), Mapping):
            known = success.keys() <= {"reward", "return"} and len(success) == 1
            success = success if known and {*map(type, success.values())} <= {int, float} else None
        elif not re.fullmatch(r"terminated|truncated|(info|observation)\..+", str(success)):
            success = None
        if success is None:
            raise InputError(f"`gymnasium` must say what counts as `success`. {_SUCCESS}")
        for names in (*given.get("state", {}).values(), given.get("actions", [])):
            if not isinstance(names, list) or not all(isinstance(name, str) for name in names):
                raise InputError(f"{names!r:.60} must be a list of names, such as [x, y].")
        return cls(**given)


def leaves(value: Any, place: str = "") -> Iterator[tuple[str, Any]]:
    """Everything inside nested dicts and tuples, with its place."""
    if not isinstance(value, Mapping | tuple):
        yield place, value
        return
    for key, inner in value.items() if isinstance(value, Mapping) else enumerate(value):
        yield from leaves(inner, f"{place}.{key}" if place else str(key))


def value_at(place: str, values: Mapping[str, Any]) -> Any:
    if place not in values:
        raise InputError(f"The environment gives no `{place}`. {suggestion(place, values)}")
    return values[place]


def is_picture(value: Any) -> bool:
    return isinstance(value, np.ndarray) and value.dtype == np.uint8 and value.shape[2:] == (3,)
