"""Meta-training for the recurrent instruction encoder, as in meta seq2seq (Lake 2019)."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from craftzoo.zoo.crafting.encoders import RecurrentEncoder


class EpisodicEncoder(RecurrentEncoder):
    """The recurrent encoder, trained in episodes that each give the ids other meanings.

    An episode has a support set, which pairs every word with the item or slot that it means there,
    and a query, which is the instruction in those words. The encoder attends from the query to the
    support's words and reads their meanings. Each row of a training batch is a new episode, so no
    word keeps a meaning. In play the support pairs each id with itself.
    """

    def __init__(self, ids: int, padding: int, width: int) -> None:
        super().__init__(ids, padding, width)
        self.words = nn.Embedding(ids, width)

    def forward(self, ids: Tensor) -> Tensor:
        support = torch.arange(self.flat.ids, device=ids.device).expand(len(ids), -1)
        if self.training:
            support = torch.rand(support.shape, device=ids.device).argsort(dim=1)
        return self.answer(support.gather(1, ids), support)

    def answer(self, query: Tensor, support: Tensor) -> Tensor:
        """Encode the words `query` `(B, L)`, where `support[b, n]` is the word that means id n."""
        scores = self.words(query) @ self.words(support).mT / self.words.embedding_dim**0.5
        meanings = scores.softmax(dim=-1)  # (B, L, ids), in place of the one-hot vectors
        padding = functional.one_hot(query.new_tensor(self.flat.padding), self.flat.ids)
        flat: Tensor = (meanings * (1 - padding)).flatten(1) @ self.flat.table.weight
        return (1 + self.core(meanings @ self.embed.weight)) * flat
