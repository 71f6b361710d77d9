"""Extremely randomised trees (Geurts et al. 2006) as plain arrays, which are safe to save."""

from dataclasses import dataclass
from typing import Any, Self

import numba
import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]
Indices = NDArray[np.int32]

_TREES = 64
_LEAF = -1


@dataclass(frozen=True, eq=False)
class Forest:
    """The nodes of all trees. A node's children come after it.

    Attributes:
        roots: The first node of each tree.
        children: Each node's left and right child, or -1 for a leaf.
        columns: The column that it tests. A row goes left if that is at most the threshold.
        votes: `(nodes, classes)`: the share of its training rows in each class.
    """

    roots: Indices
    children: Indices
    columns: Indices
    thresholds: Floats
    votes: Floats

    def __post_init__(self) -> None:
        """The compiled loop checks no index, and a saved forest may be damaged."""
        count = len(self.columns)
        inner = self.children[:, 0] != _LEAF
        if not (
            self.children.shape == (count, 2)
            and len(self.thresholds) == len(self.votes) == count
            and np.all(self.children[inner] > np.flatnonzero(inner)[:, None])
            and min(self.roots.min(), self.columns.min()) >= 0
            and max(self.roots.max(), self.children.max()) < count
        ):
            raise ValueError("its trees are damaged")

    @classmethod
    def fit(cls, rows: Floats, classes: NDArray[np.integer], count: int, leaf: int) -> Self:
        """`classes` are below `count`. A leaf holds at least `leaf` rows."""
        from sklearn.ensemble import ExtraTreesClassifier

        model = ExtraTreesClassifier(
            _TREES, min_samples_leaf=leaf, max_features=0.2, random_state=0
        )
        trees: list[Any] = [one.tree_ for one in model.fit(rows, classes).estimators_]
        roots = np.cumsum([0, *(tree.node_count for tree in trees[:-1])])
        pairs = [np.column_stack([tree.children_left, tree.children_right]) for tree in trees]
        children = [np.where(p == _LEAF, p, p + root) for p, root in zip(pairs, roots, strict=True)]
        votes = np.zeros((sum(map(len, pairs)), count), np.float32)
        votes[:, model.classes_] = np.concatenate([tree.value[:, 0] for tree in trees])
        return cls(
            roots.astype(np.int32),
            np.concatenate(children, dtype=np.int32),
            np.concatenate([tree.feature.clip(min=0) for tree in trees], dtype=np.int32),
            np.concatenate([tree.threshold for tree in trees], dtype=np.float32),
            votes,
        )

    def probabilities(self, rows: Floats) -> Floats:
        """`(N, classes)`."""
        if self.columns.max() >= rows.shape[1]:
            raise ValueError("the trees were made for other features")
        found = np.zeros((len(rows), self.votes.shape[1]), np.float32)
        leaves = np.empty(len(rows), np.int32)
        for root in self.roots:
            _descend(rows, root, self.children, self.columns, self.thresholds, leaves)
            found += self.votes[leaves]
        return found / np.float32(len(self.roots))


@numba.njit(cache=True)
def _descend(
    rows: Floats,
    root: int,
    children: Indices,
    columns: Indices,
    thresholds: Floats,
    leaves: Indices,
) -> None:
    for row in range(len(rows)):
        node = root
        while children[node, 0] != _LEAF:
            node = children[node, 1 if rows[row, columns[node]] > thresholds[node] else 0]
        leaves[row] = node
