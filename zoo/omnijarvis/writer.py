"""The network of OmniJARVIS: a causal language model that also reads frames."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence

from craftzoo.errors import InputError
from craftzoo.zoo.mineclip.tokenizers import Tokenizer
from craftzoo.zoo.omnijarvis.layout import Layout, Turn
from craftzoo.zoo.omnijarvis.projectors import Observer


class Writer(nn.Module):
    """Scores turns for training, and generates them for play.

    Its methods take B sequences of ids from `layout`, and the feature grids `(N, C, rows, columns)`
    of all their observations, in order.
    """

    def __init__(
        self, language: Any, tokenizer: Tokenizer, observer: Observer, layout: Layout
    ) -> None:
        super().__init__()
        self.language, self.tokenizer, self.observer = language, tokenizer, observer
        self.layout = layout
        self.register_load_state_dict_post_hook(_tie_weights)  # type: ignore[no-untyped-call]

    def forward(
        self, sequences: Sequence[Sequence[int]], grids: Tensor
    ) -> tuple[Tensor, Tensor, Tensor]:
        """For each of the S tokens of thoughts and behaviours: logits `(S, V)`, its id and its row.

        The rest is context, for which no logits are computed.
        """
        ids, mask = self._padded(sequences, grids.device, "right")
        seen = ids == self.layout.observation
        scored = (mask & ~seen & (seen.cumsum(dim=1) > 0))[:, 1:]
        hidden = self._run(self._embed(ids, grids), use_cache=False).last_hidden_state
        logits = self.language.get_output_embeddings()(hidden[:, :-1][scored])
        return logits.float(), ids[:, 1:][scored], scored.nonzero()[:, 0]

    @torch.no_grad()
    def write(
        self, sequences: Sequence[Sequence[int]], grids: Tensor, draws: Tensor, temperature: float
    ) -> list[Turn]:
        """The turn after each sequence, which ends in an observation. All share a key-value cache.

        `draws` `(B, L)` has a uniform random number for each token. L is the longest allowed turn.
        """
        layout, device = self.layout, grids.device
        done, longest = len(layout.digits) + 1, draws.shape[1]
        # A row's stage is 0 in its thought, then the number of the digit that it is at.
        barred = torch.ones(done + 2, layout.size, dtype=torch.bool, device=device)
        barred[0, : layout.words] = barred[[0, done, -1], layout.behaviour] = False
        for stage, place in enumerate(layout.digits, start=1):
            barred[stage, place.start : place.stop] = False
        ids, mask = self._padded(sequences, device, "left", room=longest)
        inputs, positions = self._embed(ids, grids), (mask.cumsum(dim=1) - 1).clamp(min=0)
        stages, written = torch.zeros_like(ids[:, 0]), []
        cache = None
        for count, draw in enumerate(draws.to(device).T):
            output = self._run(
                inputs, attention_mask=mask, position_ids=positions, use_cache=True, cache=cache
            )
            logits = self.language.get_output_embeddings()(output.last_hidden_state[:, -1])
            rules = stages.where((stages > 0) | (count < longest - done), -1)  # ends a long thought
            tokens = _choose(
                logits.float().masked_fill(barred[rules], -torch.inf), draw, temperature
            )
            written.append(tokens)
            stages = (stages + (tokens >= layout.behaviour)).clamp(max=done)
            if bool((stages == done).all()):
                break
            inputs = self.language.get_input_embeddings()(tokens[:, None])
            cache = output.cache
            mask, positions = torch.cat([mask, mask[:, -1:]], dim=1), positions[:, -1:] + 1
        return [layout.turn(row) for row in torch.stack(written, dim=1).tolist()]

    def _run(self, inputs: Tensor, **options: Any) -> Any:
        return self.language.base_model(inputs_embeds=inputs, **options)

    def _embed(self, ids: Tensor, grids: Tensor) -> Tensor:
        words: Tensor = self.language.get_input_embeddings()(ids)
        views = self.observer(grids).flatten(0, 1).to(words.dtype)
        return words.index_put((ids == self.layout.observation,), views, accumulate=True)

    def _padded(
        self, sequences: Sequence[Sequence[int]], device: torch.device, side: str, room: int = 0
    ) -> tuple[Tensor, Tensor]:
        ids = pad_sequence([torch.tensor(row) for row in sequences], True, -1, side).to(device)
        if (length := ids.shape[1] + room) > (most := self.language.config.max_position_embeddings):
            raise InputError(
                f"A sequence has {length} tokens, and the language model takes {most}. Shorten the "
                "instruction, or train with fewer turns or observation tokens."
            )
        return ids.clamp(min=0), ids >= 0


def _choose(logits: Tensor, draws: Tensor, temperature: float) -> Tensor:
    """Sample each row's token by its uniform draw. At temperature 0, take the likeliest."""
    best = logits.max(dim=1, keepdim=True)
    if not best.values.isfinite().all():
        raise InputError("The language model's output is not a number. Use an earlier checkpoint.")
    if temperature == 0:
        return best.indices[:, 0]
    weights = ((logits - best.values) / temperature).exp()
    totals = weights.cumsum(dim=1)
    reached = (totals >= draws[:, None] * totals[:, -1:]) & (weights > 0)
    return torch.where(reached.any(dim=1), reached.byte().argmax(dim=1), best.indices[:, 0])


def _tie_weights(writer: Writer, _: object) -> None:
    """Loading by assignment leaves the input and output embeddings as two parameters."""
    writer.language.tie_weights()
