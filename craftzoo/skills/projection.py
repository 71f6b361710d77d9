"""Reducing a model's features to short unit vectors, for cosine similarity."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]

_WIDTH = 64


class Projection(NamedTuple):
    """Centres and normalises each of P feature vectors, then keeps W principal components.

    Attributes:
        mean: The mean of the features, `(P, D)`.
        axes: The principal axes, `(W, P * D)`.
    """

    mean: Floats
    axes: Floats

    @classmethod
    def fit(cls, described: Floats) -> "Projection":
        from sklearn.utils.extmath import randomized_svd  # Opening a library need not wait for it.

        mean = described.mean(axis=0)
        rows = _unit(described - mean).reshape(len(described), -1)
        return cls(mean, randomized_svd(rows, min(_WIDTH, *rows.shape), random_state=0)[2])

    def __call__(self, described: Floats) -> Floats:
        """Map `(N, P, D)` to `(N, W)`."""
        return _unit(_unit(described - self.mean).reshape(len(described), -1) @ self.axes.T)


def _unit(vectors: Floats) -> Floats:
    lengths = np.linalg.norm(vectors, axis=-1, keepdims=True)
    return np.asarray(vectors / np.maximum(lengths, 1e-12), np.float32)
