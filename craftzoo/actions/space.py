"""The seam between a world's actions and the categorical heads that every model predicts."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

Actions = dict[str, NDArray[np.int64]]
"""An index for each head. All arrays have one shape."""

Definition = str | dict[str, Any]
"""A space as plain data: the name of a built-in one, or the name and heads of a user's game."""

AUTO = "auto"
"""What a model's config says to get the action space of its shards."""


@dataclass(frozen=True)
class ActionSpace(ABC):
    """Named categorical heads, with a two-way codec to the world's own actions.

    Attributes:
        name: What configs, shards and checkpoints call this space.
        heads: The number of choices of each head.
    """

    name: str
    heads: Mapping[str, int]

    def __hash__(self) -> int:
        return hash(self.name)

    @property
    def definition(self) -> Definition:
        """What files keep of it, and what a model takes as its `action_space`."""
        return self.name

    @abstractmethod
    def encode(self, action: Any) -> Actions:
        """Turn the world's actions, with any leading shape, into an index for each head."""

    @abstractmethod
    def decode(self, actions: Mapping[str, ArrayLike]) -> Any:
        """Turn an index for each head into the world's actions."""

    @property
    def factors(self) -> Mapping[str, tuple[tuple[str, ...], int]]:
        """For each head, its independent parts and the choices of each. By default, itself."""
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
