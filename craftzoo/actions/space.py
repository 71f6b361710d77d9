"""The seam between a world's actions and the heads that every model predicts."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

Actions = dict[str, NDArray[Any]]
"""An int64 index for each discrete head, and a float32 for each number head, all of one shape."""

Definition = str | dict[str, Any]
"""A space as plain data: the name of a built-in one, or the name and heads of a user's game."""

AUTO = "auto"
"""What a model's config says to get the action space of its shards."""


@dataclass(frozen=True)
class ActionSpace(ABC):
    """Named heads, with a two-way codec to the world's own actions.

    Attributes:
        name: What configs, shards and checkpoints call this space.
        heads: The number of choices of each discrete head.
    """

    name: str
    heads: Mapping[str, int]

    def __hash__(self) -> int:
        return hash(self.name)

    @property
    def numbers(self) -> tuple[str, ...]:
        """The continuous heads. Each holds one number, such as a joint's target."""
        return ()

    @property
    def names(self) -> tuple[str, ...]:
        """All heads, discrete and continuous."""
        return (*self.heads, *self.numbers)

    @property
    def definition(self) -> Definition:
        """What files keep of it, and what a model takes as its `action_space`."""
        return self.name

    def dtype(self, head: str) -> type[np.int64] | type[np.float32]:
        """The type in which a head's actions are stored."""
        return np.int64 if head in self.heads else np.float32

    @abstractmethod
    def encode(self, action: Any) -> Actions:
        """Turn the world's actions, with any leading shape, into an index for each head."""

    @abstractmethod
    def decode(self, actions: Mapping[str, ArrayLike]) -> Any:
        """Turn an index for each head into the world's actions."""

    @property
    def factors(self) -> Mapping[str, tuple[tuple[str, ...], int]]:
        """Each discrete head's independent parts, and the choices of each. By default, itself."""
        return {head: ((head,), choices) for head, choices in self.heads.items()}

    def split(self, actions: Mapping[str, ArrayLike]) -> Actions:
        """From an index for each head to one for each part in `factors`."""
        return {head: np.asarray(actions[head], np.int64) for head in self.heads}

    def join(self, parts: Mapping[str, ArrayLike]) -> Actions:
        """From an index for each part in `factors` to one for each head."""
        return {head: np.asarray(parts[head], np.int64) for head in self.heads}

    def is_idle(self, actions: Actions) -> NDArray[np.bool_] | None:
        """Where `actions` are those of a player who touches nothing. None if that is unknown."""
        return None
