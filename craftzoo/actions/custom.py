"""The action space of a user's own game, made of plain data."""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, Self
from unicodedata import normalize

import numpy as np
from numpy.typing import ArrayLike, NDArray

from craftzoo.actions.cells import is_blank
from craftzoo.actions.heads import Head, Number, parse_head
from craftzoo.actions.space import AUTO, Actions, ActionSpace
from craftzoo.errors import InputError
from craftzoo.limits import HEADS, check_limit
from craftzoo.suggestions import check_keys

KEYS = ("name", "heads", "idle")
_TAKEN = ("minecraft", "crafter", AUTO)


@dataclass(frozen=True)
class CustomSpace(ActionSpace):
    """The game's own action maps each head to a choice, to 0 or 1, or to a number.

    Two are equal if their names and heads are. `idle` changes no index's meaning.

    Attributes:
        kinds: What each head's indices stand for.
        idle: The index, or the number, of each head that has one for a player who touches nothing.
    """

    kinds: Mapping[str, Head]
    idle: Mapping[str, Any] = field(compare=False)

    __hash__ = ActionSpace.__hash__

    @classmethod
    def parse(cls, definition: Mapping[str, Any]) -> Self:
        """From the `name`, `heads` and `idle` of a `game.yaml`."""
        check_keys(definition, KEYS)
        name = _name(definition.get("name"))
        kinds = {}
        for head, kind in _by_head(definition, "heads", "move: [stay, left, right]").items():
            with _about(f"head {head!r}"):
                kinds[head] = parse_head(kind)
        if not kinds:
            raise InputError(
                "The game has no `heads`. Give one for each column of actions, or list its `state`."
            )
        rests = {head: kind.rest for head, kind in kinds.items() if kind.rest is not None}
        rests |= _by_head(definition, "idle", "move: stay")
        check_keys(rests, kinds, "In `idle`", noun="head")
        idle = {}
        for head, value in rests.items():
            with _about(f"`idle` of {head!r}"):
                idle[head] = kinds[head].index(value)
        counts = {h: len(kind.values) for h, kind in kinds.items() if not isinstance(kind, Number)}
        return cls(name, counts, kinds, idle)

    @property
    def numbers(self) -> tuple[str, ...]:
        return tuple(head for head, kind in self.kinds.items() if isinstance(kind, Number))

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(self.kinds)

    @property
    def definition(self) -> dict[str, Any]:
        return {
            "name": self.name,
            "heads": {head: kind.definition for head, kind in self.kinds.items()},
            "idle": {
                head: self.idle[head] if isinstance(kind, Number) else kind.values[self.idle[head]]
                for head, kind in self.kinds.items()
                if head in self.idle
            },
        }

    def index(self, head: str, value: object) -> Any:
        """The index of one value. A blank stands for the idle one, unless it is a choice."""
        try:
            return self.kinds[head].index(value)
        except ValueError:
            if not is_blank(value):
                raise
        if head not in self.idle:
            raise ValueError(f"it is empty. Fill it in, or give {head!r} a choice under `idle`.")
        return self.idle[head]

    def encode(self, action: Mapping[str, ArrayLike]) -> Actions:
        """Heads that `action` lacks are idle."""
        check_keys(action, self.kinds, noun="head")
        given = (np.asarray(action.get(head), object) for head in self.kinds)
        encoded = {}
        for head, values in zip(self.kinds, np.broadcast_arrays(*given), strict=True):
            with _about(f"head {head!r}"):
                indices = [self.index(head, value) for value in values.flat]
            encoded[head] = np.array(indices, self.dtype(head)).reshape(values.shape)
        return encoded

    def decode(self, actions: Mapping[str, ArrayLike]) -> dict[str, NDArray[Any]]:
        """A bin gives the number in its middle."""
        decoded = {}
        for head, kind in self.kinds.items():
            if isinstance(kind, Number):
                decoded[head] = np.asarray(actions[head], np.float32)
                continue
            mixed = len(set(map(type, kind.values))) > 1  # NumPy would make them all alike.
            values = np.array(kind.values, object if mixed else None)
            decoded[head] = values[np.asarray(actions[head])]
        return decoded

    def is_idle(self, actions: Actions) -> NDArray[np.bool_] | None:
        if len(self.idle) < len(self.kinds):
            return None
        return np.asarray(np.all([actions[h] == index for h, index in self.idle.items()], axis=0))


def space_of(name: str, heads: Mapping[str, int | None]) -> CustomSpace:
    """The space whose `heads` each have this many choices, or hold a number where that is None."""
    kinds = {head: Number.definition if n is None else max(int(n), 2) for head, n in heads.items()}
    return CustomSpace.parse({"name": name, "heads": kinds})


def column_names(prefix: str, count: int) -> tuple[str, ...]:
    """Names for the columns of an array that has none, such as `action.0` and `action.1`."""
    return tuple(f"{prefix}.{place}" for place in range(count))


def _name(value: object) -> str:
    name = normalize("NFC", str(value)) if type(value) in (str, int) else ""
    if not re.fullmatch(r"\w[\w .-]{0,59}", name):
        raise InputError("The game needs a short `name` of letters and digits, such as `pong`.")
    if name in _TAKEN:
        raise InputError(f"The name {name!r} is taken. Choose another, such as my_{name}.")
    return name


def _by_head(definition: Mapping[str, Any], key: str, example: str) -> dict[str, Any]:
    given = definition.get(key) or {}
    if not isinstance(given, Mapping):
        raise InputError(f"`{key}` must have a line for each head, such as `{example}`.")
    check_limit("the number of heads", len(given), HEADS)
    for head in given:
        # In a config, a mapping with a `class_path` would name a class to import.
        if type(head) not in (str, int) or not str(head).strip() or head == "class_path":
            raise InputError(f"{head!r:.60} cannot name a head. Put it in quotes, or rename it.")
    return {str(head): value for head, value in given.items()}


@contextmanager
def _about(what: str) -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise InputError(f"In {what}: {error}") from error
