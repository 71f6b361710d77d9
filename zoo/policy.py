"""The seam that every family of policies shares."""

from collections.abc import Mapping, Sequence
from typing import ClassVar, NamedTuple

import torch
from numpy.typing import ArrayLike
from torch import Tensor

from craftzoo.batches import Batch
from craftzoo.errors import InputError
from craftzoo.zoo.cloning import Attempt, Cloning
from craftzoo.zoo.layers.encoder import FrameEncoder
from craftzoo.zoo.layers.heads import head_losses
from craftzoo.zoo.layers.transformer_xl import Memory

__all__ = ["Policy", "Prediction"]


class Prediction(NamedTuple):
    """A policy's output for T steps.

    Attributes:
        log_probs: For each head, `(B, T, choices)`.
        latent: What the heads read, `(B, T, D)`.
        memory: To pass to the call for the steps that follow.
    """

    log_probs: dict[str, Tensor]
    latent: Tensor
    memory: Memory


class Policy(Cloning):
    """Predicts actions from frames, and from a goal if its family takes one.

    The `encoder` has no memory, so its features can be computed in any order and kept. Only
    `predict` depends on what came before.
    """

    encoder: FrameEncoder
    takes_goal: ClassVar[bool] = False
    takes_text: ClassVar[bool] = False
    guidance: float | None = None
    """For a family that acts both with a goal and with none: the scale to play with by default."""

    def encode_goal(
        self, *, video: Tensor | ArrayLike | None = None, text: Sequence[str] | None = None
    ) -> Tensor:
        """The goal of each clip of `video` `(B, T, H, W, 3)`, or of each `text`: `(B, G)`."""
        raise InputError(f"{type(self).__name__} takes no goal. Load a policy that takes one.")

    def predict(
        self,
        features: Tensor,
        first: Tensor | None = None,
        memory: Memory | None = None,
        goal: Tensor | None = None,
    ) -> Prediction:
        """Predict from the encoder's `features` `(B, T, ...)`. See `forward` for the rest."""
        raise NotImplementedError

    def forward(
        self,
        frames: Tensor | ArrayLike,
        first: Tensor | None = None,
        memory: Memory | None = None,
        goal: Tensor | None = None,
    ) -> Prediction:
        """Predict an action for each frame.

        Args:
            frames: `(B, T, H, W, 3)` uint8 RGB, of any size.
            first: `(B, T)` bool, true at any step that must see nothing before it.
            memory: From the call before. None is empty.
            goal: `(B, G)`, from `encode_goal`, for the families that have it.
        """
        return self.predict(self.encoder(self.prepare(frames)), first, memory, goal)

    def guided(
        self,
        frames: Tensor | ArrayLike,
        first: Tensor | None = None,
        memory: Memory | None = None,
        *,
        goal: Tensor,
        scale: float,
    ) -> Prediction:
        """As `forward`, with classifier-free guidance. Its memory has two rows for each of B."""
        raise InputError(f"{type(self).__name__} has no guidance. Use a policy such as STEVE-1.")

    def nll(
        self,
        frames: Tensor | ArrayLike,
        actions: Mapping[str, Tensor | ArrayLike],
        first: Tensor | ArrayLike | None = None,
        goal: Tensor | None = None,
    ) -> Tensor:
        """The negative log-likelihood of `actions` at each step, `(B, T)`, from empty memory.

        `actions` has `(B, T)` indices for each head, and the heads' losses are summed.
        """
        if missing := self.action_space.heads.keys() - actions.keys():
            raise InputError(
                f"The actions lack the head {min(missing)!r}. This policy acts in "
                f"{self.action_space.name}, with heads {', '.join(self.action_space.heads)}."
            )
        if first is not None:
            first = torch.as_tensor(first, device=self.device)
        heads = self.action_space.heads
        indices = {head: torch.as_tensor(actions[head], device=self.device) for head in heads}
        log_probs = self.replay(frames, indices, first, goal).log_probs
        return torch.stack(list(head_losses(log_probs, indices).values())).sum(dim=0)

    def replay(
        self,
        frames: Tensor | ArrayLike,
        actions: Mapping[str, Tensor],
        first: Tensor | None,
        goal: Tensor | None,
    ) -> Prediction:
        """Predict along recorded play. Only a family that reads its past actions uses them."""
        prediction: Prediction = self(frames, first, goal=goal)
        return prediction

    def attempt(self, batch: Batch, memory: Memory | None) -> Attempt:
        return self._attempt_with(batch, memory, None)

    def _attempt_with(self, batch: Batch, memory: Memory | None, goal: Tensor | None) -> Attempt:
        if "features" in batch:
            log_probs, _, memory = self.predict(batch["features"], batch["first"], memory, goal)
        else:
            log_probs, _, memory = self.forward(batch["frames"], batch["first"], memory, goal)
        return Attempt(log_probs, memory)

    def prepare(self, frames: Tensor | ArrayLike) -> Tensor:
        """Check `(B, T, H, W, 3)` frames, and give them the encoder's size and device."""
        return self.encoder.prepare(frames).to(self.device)


def check_guidance(scale: float) -> float:
    if not 0 <= scale < float("inf"):
        raise InputError(f"The guidance is {scale}. It must be 0 or more.")
    return scale
