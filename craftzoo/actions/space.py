"""The seam between a world's actions and the categorical heads that every model predicts."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

Actions = dict[str, NDArray[np.int64]]
"""An index for each head. All arrays have one shape."""


@dataclass(frozen=True)
class ActionSpace(ABC):
    """Named categorical heads, with a two-way codec to the world's own actions.

    Attributes:
        name: What configs, shards and checkpoints call this space.
        heads: The number of choices of each head.
    """

    name: str
    heads: Mapping[str, int]

    @abstractmethod
    def encode(self, action: Any) -> Actions:
        """Turn the world's actions, with any leading shape, into an index for each head."""

    @abstractmethod
    def decode(self, actions: Mapping[str, ArrayLike]) -> Any:
        """Turn an index for each head into the world's actions."""
