"""Continuous actions: a mixture of Laplace distributions over all number heads together.

One component covers every head and every step of a chunk. So a sample takes one way round an
obstacle, and never the average of two.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from craftzoo.errors import InputError
from craftzoo.recordings.episode import Episode
from craftzoo.recordings.observations import action_chunks
from craftzoo.zoo.layers.settings import check_at_least
from craftzoo.zoo.layers.state import StateEncoder
from craftzoo.zoo.layers.statistics import Floats, Statistics

_NARROWEST = 0.02  # Without a floor, a gripper that is always -1 or 1 would give a loss of -inf.


@dataclass(frozen=True)
class Mixture:
    """K components over the next C actions of A heads.

    Attributes:
        heads: The names of the heads.
        log_weights: `(..., K)`.
        centres: `(..., K, C, A)`, in the actions' own units.
        scales: `(..., K, C, A)`, in the same units.
        units: `(A,)`, each head's standard deviation. Densities are measured in these.
    """

    heads: tuple[str, ...]
    log_weights: Tensor
    centres: Tensor
    scales: Tensor
    units: Tensor

    def __getitem__(self, index: object) -> Self:
        """Some of the leading rows or steps."""
        parts = ("log_weights", "centres", "scales")
        return replace(self, **{name: getattr(self, name)[index] for name in parts})

    def nll(self, actions: Tensor) -> Tensor:
        """The loss of each of `actions` `(..., c, A)` given those before it, for any c up to C.

        By the chain rule, their sum is the negative log-likelihood of all of them together.
        """
        centres, scales = (x[..., : actions.shape[-2], :] for x in (self.centres, self.scales))
        each = (actions[..., None, :, :] - centres).abs() / scales + (2 * scales / self.units).log()
        so_far = -(self.log_weights[..., None] - each.flatten(-2).cumsum(-1)).logsumexp(dim=-2)
        return so_far.diff(prepend=0 * so_far[..., :1]).reshape(each.shape[:-3] + each.shape[-2:])

    def losses(self, actions: Mapping[str, Tensor]) -> dict[str, Tensor]:
        """Each head's loss for the present step."""
        taken = torch.stack([actions[head] for head in self.heads], dim=-1)[..., None, :]
        return self.by_head(self.nll(taken)[..., 0, :])

    def centre(self, component: Tensor) -> Tensor:
        """The chunk of actions `(..., C, A)` at the centre of each chosen `component` `(...)`."""
        return self.centres.take_along_dim(component[..., None, None, None], dim=-3).squeeze(-3)

    def likeliest(self) -> dict[str, Tensor]:
        """Each head's present action, at the centre of the heaviest component."""
        return self.by_head(self.centre(self.log_weights.argmax(dim=-1))[..., 0, :])

    def by_head(self, values: Tensor) -> dict[str, Tensor]:
        return dict(zip(self.heads, values.unbind(dim=-1), strict=True))

    def guided(self, without: "Mixture", scale: float) -> Self:
        """Classifier-free guidance: favour the components that the goal makes more likely."""
        gains = [
            (without.nll(centre) - self.nll(centre)).mean(dim=-2).sum(dim=-1)
            for centre in self.centres.unbind(dim=-3)
        ]
        weights = self.log_weights + scale * torch.stack(gains, dim=-1)
        return replace(self, log_weights=weights.log_softmax(dim=-1))


class MixtureHead(nn.Linear):
    """Predicts a `Mixture`. It starts from the best linear guess, and learns what that misses.

    Teleoperation often records targets that lie close to the present position. The linear guess
    from the state finds that by itself, and leaves the network only the small difference.

    Args:
        width: The length of the input.
        heads: The names of the number heads.
        inputs: How many columns of standardised state the linear guess gets.
        components: The number of components.
        chunk: How many consecutive actions it predicts at each step.
        replan: How many of those are played before it predicts again. By default, half.
    """

    def __init__(
        self,
        width: int,
        heads: Sequence[str],
        inputs: int,
        *,
        components: int = 5,
        chunk: int = 1,
        replan: int | None = None,
    ) -> None:
        check_at_least(1, components=components, chunk=chunk)
        super().__init__(width, components * (1 + 2 * chunk * len(heads)))
        self.heads, self.components, self.chunk = tuple(heads), components, chunk
        self.replan = max(chunk // 2, 1) if replan is None else replan
        if not 1 <= self.replan <= chunk:
            raise InputError(f"`replan` is {replan}. It must be from 1 to `chunk`, {chunk}.")
        self.statistics = Statistics(chunk * len(heads), inputs)

    def fit_statistics(self, episodes: Iterable[Episode], encoder: nn.Module | None) -> None:
        """If the linear guess has inputs, `encoder` must already have its own statistics."""

        def pair(episode: Episode) -> tuple[Floats, Floats]:
            chunks = action_chunks(episode, self.heads, np.arange(len(episode)), self.chunk)
            state = np.empty((len(episode), 0))
            if isinstance(encoder, StateEncoder) and len(self.statistics.slope):
                given = torch.from_numpy(encoder.observations.state(episode))
                state = encoder.standardised(given).double().cpu().numpy()
            return state, chunks.reshape(len(episode), -1)

        self.statistics.fit(map(pair, episodes))

    def predict(self, x: Tensor, features: Tensor | None, temperature: float) -> Mixture:
        """`x` is `(B, T, D)`. The encoder's `features` start with the standardised state."""
        known, shape = self.statistics, (self.chunk, len(self.heads))
        output = self(x).float().unflatten(-1, (self.components, -1))
        offsets, widths = output[..., 1:].chunk(2, dim=-1)
        guess = known.mean
        if inputs := len(known.slope):
            assert features is not None
            state = features.reshape(*features.shape[:3], -1)[:, :, :inputs, 0]
            with torch.autocast(x.device.type, enabled=False):
                guess = (guess + state.float() @ known.slope.float())[..., None, :]
        return Mixture(
            self.heads,
            (output[..., 0] / temperature).log_softmax(dim=-1),
            torch.unflatten(guess + offsets * known.scale, -1, shape),
            torch.unflatten((functional.softplus(widths) + _NARROWEST) * known.scale, -1, shape),
            known.deviation[: len(self.heads)],
        )
