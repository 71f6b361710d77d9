"""Ways to turn a list of ids into a vector: CraftFactory's four (Hou et al. 2025, Figure 4).

Each maps `(B, L)` ids to `(B, D)`. The paper's linear layers on one-hot vectors are look-ups here,
which is the same function without the multiplications by zero.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional

from craftzoo.worlds.crafting.instructions import LENGTH


class FlatLinear(nn.Module):
    """A linear layer on the flattened list: a table for each place, and the sum of their rows.

    Padding is left out. It adds no information, and would dominate the sum early in training.
    """

    def __init__(self, ids: int, padding: int, width: int) -> None:
        super().__init__()
        self.ids, self.padding = ids, padding
        self.table = nn.Embedding(LENGTH * ids, width)

    def forward(self, ids: Tensor) -> Tensor:
        rows: Tensor = self.table(ids + self.ids * torch.arange(LENGTH, device=ids.device))
        return (rows * (ids != self.padding)[..., None]).sum(dim=1)


class MeanLinear(nn.Linear):
    """A linear layer that averages over its inputs, so that Adam moves it no faster than a table.

    Without the averaging, a policy learns to ignore the items before it learns to use them.
    """

    def forward(self, x: Tensor) -> Tensor:
        return super().forward(x / self.in_features)


class ObjectHeadsEncoder(FlatLinear):
    """The paper's own (equation 10): a head for each place, summed, then a ReLU.

    A head is an MLP on one one-hot vector, and so can compute no more than a table holds.
    """

    def forward(self, ids: Tensor) -> Tensor:
        return functional.relu(super().forward(ids))


class ResConnect(nn.Module):
    """`(1 + feat) * x`: x is a linear layer on the flattened list, and a subclass computes feat.

    As in the paper, and unlike upstream, feat passes through no ReLU.
    """

    def __init__(self, ids: int, padding: int, width: int) -> None:
        super().__init__()
        self.flat = FlatLinear(ids, padding, width)
        self.embed = nn.Embedding(ids, width)

    def core(self, tokens: Tensor) -> Tensor:
        """Map `(B, L, D)` to feat, `(B, D)`."""
        raise NotImplementedError

    def forward(self, ids: Tensor) -> Tensor:
        flat: Tensor = self.flat(ids)
        return (1 + self.core(self.embed(ids))) * flat


class RecurrentEncoder(ResConnect):
    """The paper's meta-learning: a two-layer RNN along the list, from a learnt state.

    Upstream runs it along the batch, so that one sample's instruction changes the next one's code.
    """

    def __init__(self, ids: int, padding: int, width: int) -> None:
        super().__init__(ids, padding, width)
        self.rnn = nn.RNN(width, width, num_layers=2, batch_first=True)
        self.start = nn.Parameter(torch.zeros(2, 1, width))
        self.out = MeanLinear(LENGTH * width, width)

    def core(self, tokens: Tensor) -> Tensor:
        states, _ = self.rnn(tokens, self.start.expand(-1, len(tokens), -1).contiguous())
        feat: Tensor = self.out(states.flatten(1))
        return feat


class AttentionEncoder(ResConnect):
    """The paper's self-attention: one transformer layer with no positions, read at the first."""

    def __init__(self, ids: int, padding: int, width: int) -> None:
        super().__init__(ids, padding, width)
        self.layer = nn.TransformerEncoderLayer(width, 1, width, dropout=0.0, batch_first=True)
        self.out = MeanLinear(width, width)

    def core(self, tokens: Tensor) -> Tensor:
        feat: Tensor = self.out(self.layer(tokens)[:, 0])
        return feat


class PositionEncoder(ResConnect):
    """The paper's equivariant map: a position added to each token, then a linear layer on all.

    Upstream adds the frame's place in the training window too, which play never has.
    """

    def __init__(self, ids: int, padding: int, width: int) -> None:
        super().__init__(ids, padding, width)
        self.position = nn.Linear(2, width)
        self.out = MeanLinear(LENGTH * width, width)

    def core(self, tokens: Tensor) -> Tensor:
        along = torch.linspace(0, 1, LENGTH, device=tokens.device, dtype=tokens.dtype)
        placed = tokens + self.position(torch.stack([along, 1 - along], dim=1))
        feat: Tensor = self.out(placed.flatten(1))
        return feat
