"""An instruction encoder that satisfies CraftFactory's equation 8, which the authors' does not."""

from math import sqrt

import torch
from torch import Tensor, nn
from torch.nn import functional

from craftzoo.worlds.crafting.instructions import LENGTH

_CHANNELS = 16


class EquivariantEncoder(nn.Module):
    """A permutation-equivariant map of a list of ids, and a linear layer on its output.

    The map has no weight that belongs to an id. The linear layer has, because some part of a policy
    must know what each item looks like and where each slot is.
    """

    def __init__(self, ids: int, padding: int, width: int) -> None:
        super().__init__()
        self.ids, self.padding = ids, padding
        self.places = nn.Parameter(torch.randn(LENGTH, _CHANNELS))
        self.own = nn.Linear(_CHANNELS, 2 * _CHANNELS)
        self.others = nn.Linear(_CHANNELS, 2 * _CHANNELS, bias=False)
        self.refine = nn.Linear(2 * _CHANNELS, _CHANNELS)
        self.table = nn.Parameter(torch.randn(ids, _CHANNELS, width))

    def equivariant_map(self, ids: Tensor) -> Tensor:
        """`(B, ids, C)`: a row for each id. Permuting the ids permutes the rows in the same way.

        A row sums the embeddings of the places where its id stands. One DeepSets layer (Zaheer et
        al. 2017) then refines it, given the mean of all the rows. An absent id has a row of zeros.
        """
        listed = functional.one_hot(ids, self.ids) * (ids != self.padding)[..., None]
        rows, present = listed.mT.to(self.places.dtype) @ self.places, listed.any(dim=1)[..., None]
        mean = rows.sum(dim=1, keepdim=True) / present.sum(dim=1, keepdim=True).clamp(min=1)
        refined: Tensor = rows + self.refine(functional.relu(self.own(rows) + self.others(mean)))
        return refined * present

    def forward(self, ids: Tensor) -> Tensor:
        mixed = self.equivariant_map(ids).flatten(1) @ self.table.flatten(0, 1)
        return mixed / sqrt(_CHANNELS)
