"""The kinds of head that a user's game can have: choices, a key, a number, or its bins."""

from bisect import bisect_right
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any

from craftzoo.actions.cells import BLANKS, FLAGS, Token, as_flag, as_measurement, as_number, token
from craftzoo.limits import CHOICES, check_limit
from craftzoo.suggestions import check_keys, suggestion

_KINDS = "Give a list of choices, how many there are, `key`, `number`, or `{edges: [...]}`."


@dataclass(frozen=True)
class Choices:
    """One of a list of words or numbers. None is at rest, unless the game says which."""

    values: tuple[Any, ...]
    rest = None

    @property
    def definition(self) -> Any:
        return list(self.values)

    def index(self, value: object) -> int:
        exact, loose = self._places
        if (place := exact.get(str(value).strip(), loose.get(token(value)))) is None:
            raise ValueError(f"{value!r:.60} is not a choice. {suggestion(value, exact)}")
        return place

    @cached_property
    def _places(self) -> tuple[dict[str, int], dict[Token, int]]:
        """By their own spelling, and by any. YAML has kept none for `no`, `off` or `null`."""
        places = list(enumerate(self.values))
        loose = {word: place for place, v in places for word in FLAGS if FLAGS[word] is v}
        loose |= {word: place for place, v in places if v is None for word in BLANKS}
        return {str(v): place for place, v in places}, loose | {token(v): p for p, v in places}


@dataclass(frozen=True)
class Key:
    """Up or down."""

    values = (0, 1)
    rest = 0
    definition = "key"

    def index(self, value: object) -> int:
        return int(as_flag(value))


@dataclass(frozen=True)
class Bins:
    """A number, known by the bin that it falls in. An edge belongs to the bin above it."""

    edges: tuple[float, ...]
    rest = 0

    @property
    def definition(self) -> Any:
        return {"edges": list(self.edges)}

    @property
    def values(self) -> tuple[float, ...]:
        """The middle of each bin. The two open ones count as being as wide as their neighbours."""
        widths = [high - low for low, high in pairwise(self.edges)] or [1.0]
        closed = (self.edges[0] - widths[0], *self.edges, self.edges[-1] + widths[-1])
        return tuple((low + high) / 2 for low, high in pairwise(closed))

    def index(self, value: object) -> int:
        return bisect_right(self.edges, as_number(value))


@dataclass(frozen=True)
class Number:
    """A continuous number. It is stored as it is, in place of an index."""

    rest = None
    definition = "number"

    def index(self, value: object) -> float:
        return as_measurement(value)


Head = Choices | Key | Bins | Number


def parse_head(definition: object) -> Head:
    """Raises `ValueError` with the cause and the way out."""
    if isinstance(definition, str) and token(definition) == Key.definition:
        return Key()
    if isinstance(definition, str) and token(definition) == Number.definition:
        return Number()
    if type(definition) is int:
        check_limit("the number of choices", definition, CHOICES)
        return _choices(list(range(definition)))
    if isinstance(definition, list):
        return _choices(definition)
    if isinstance(definition, Mapping) and definition:
        check_keys(definition, ["edges"])
        return _bins(definition["edges"])
    raise ValueError(f"{definition!r:.60} is no kind of head. {_KINDS}")


def _choices(values: list[object]) -> Choices:
    check_limit("the number of choices", len(values), CHOICES)
    if not all(isinstance(value, str | int | float | None) and value == value for value in values):
        raise ValueError("a choice must be a word or a number. Put quotes around it.")
    if len(values) < 2 or len(set(map(str, values))) < len(values):
        raise ValueError("it needs two or more choices. List each of them once.")
    return Choices(tuple(values))


def _bins(edges: object) -> Bins:
    numbers = tuple(map(as_number, edges)) if isinstance(edges, list) else ()
    check_limit("the number of bins", len(numbers) + 1, CHOICES)
    if not numbers or any(low >= high for low, high in pairwise(numbers)):
        raise ValueError("its edges must be a list of numbers that increase, such as [-0.5, 0.5].")
    return Bins(numbers)
