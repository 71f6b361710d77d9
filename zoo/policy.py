"""The base class of every policy, yours included."""

from collections.abc import Mapping, Sequence
from typing import ClassVar, NamedTuple, cast

import torch
from numpy.typing import ArrayLike
from torch import Tensor

from craftzoo.batches import Batch, GoalBatch
from craftzoo.errors import InputError
from craftzoo.recordings.observations import Observations, ObservationSpace, each
from craftzoo.zoo.cloning import BatchPrediction, Cloning
from craftzoo.zoo.layers.encoder import FrameEncoder
from craftzoo.zoo.layers.heads import head_losses
from craftzoo.zoo.layers.settings import check_at_least
from craftzoo.zoo.layers.transformer_xl import NO_MEMORY, Memory

__all__ = ["Memory", "Policy", "Prediction"]


class Prediction(NamedTuple):
    """A policy's output for T steps.

    Attributes:
        log_probs: For each discrete head, `(B, T, choices)`. If there are continuous heads, its
            attribute `numbers` is their `Mixture`.
        latent: The input of the action heads, `(B, T, D)`.
        memory: The recurrent state, to pass to the next call. Leave it out if there is none.
    """

    log_probs: dict[str, Tensor]
    latent: Tensor
    memory: Memory = NO_MEMORY


class Policy(Cloning):
    """Predicts actions from frames or state, and optionally from a goal.

    A subclass sets `encoder` and implements `predict`. It then works with `fit`, `segment` and
    `play`, and `craftzoo.testing.check_policy` tests it:

        class Reflex(Policy):
            def __init__(self, width: int = 64, **training):
                super().__init__(**training)
                self.encoder = build_encoder({"kind": "patch", "features": width})
                self.heads = self.build_heads(width)

            def predict(self, features, first=None, memory=None, goal=None):
                return Prediction(self.heads(features), features)

    It trains on windows of consecutive steps. To train on other data, set the class attributes
    `datamodule_class` and `batch_keys`, and override `predict_batch`.

    Attributes:
        encoder: Maps each frame to features. It has no memory, so its output can be cached.
        takes_goal: Whether `predict` uses a goal. `encode_goal` then makes one from a video.
        takes_text: Whether `encode_goal` also accepts text.
        guidance: The default scale of classifier-free guidance. None if it has no guidance.
        play_temperature: What an agent divides the discrete heads' scores by before it samples.
    """

    encoder: FrameEncoder
    takes_goal: ClassVar[bool] = False
    takes_text: ClassVar[bool] = False
    guidance: float | None = None
    play_temperature: float = 1.0

    @property
    def observations(self) -> ObservationSpace:
        """What `forward` takes. A policy that overrides it and has no encoder gets frames."""
        return self.encoder.observations if hasattr(self, "encoder") else ObservationSpace(None)

    @property
    def goal_observations(self) -> ObservationSpace:
        """What `encode_goal` takes from a recording."""
        return self.observations

    def encode_goal(
        self, *, video: Observations = None, text: Sequence[str] | None = None
    ) -> Tensor:
        """The goal of each clip of `video` `(B, T, H, W, 3)`, or of each `text`: `(B, G)`."""
        raise InputError(f"{type(self).__name__} takes no goal. Load a policy that takes one.")

    def knows(self, text: str) -> bool:
        """False if the policy is known never to have been trained on the instruction `text`."""
        return True

    def predict(
        self,
        features: Tensor,
        first: Tensor | None = None,
        memory: Memory | None = None,
        goal: Tensor | None = None,
    ) -> Prediction:
        """Predict from the encoder's `features` `(B, T, ...)`. See `forward` for the rest.

        The result must not depend on how the steps of an episode are split among calls.
        """
        raise NotImplementedError

    def forward(
        self,
        frames: Observations,
        first: Tensor | None = None,
        memory: Memory | None = None,
        goal: Tensor | None = None,
    ) -> Prediction:
        """Predict an action for each frame.

        Args:
            frames: `(B, T, H, W, 3)` uint8 RGB, of any size. A policy that takes state gets a dict
                in its place, with `state` `(B, T, N)` and any `frames`.
            first: `(B, T)` bool, true where an episode starts and the memory must be reset.
            memory: What the previous call returned. None starts with empty memory.
            goal: `(B, G)`, from `encode_goal`, if the policy `takes_goal`.
        """
        return self.predict(self.encoder(self.prepare(frames)), first, memory, goal)

    def guided(
        self,
        frames: Observations,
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
        frames: Observations,
        actions: Mapping[str, Tensor | ArrayLike],
        first: Tensor | ArrayLike | None = None,
        goal: Tensor | None = None,
    ) -> Tensor:
        """The negative log-likelihood of `actions` at each step, `(B, T)`, from empty memory.

        `actions` has `(B, T)` indices or numbers for each head, and the heads' losses are summed.
        """
        if missing := {*self.action_space.names} - actions.keys():
            raise InputError(
                f"The actions lack the head {min(missing)!r}. This policy acts in "
                f"{self.action_space.name}, with heads {', '.join(self.action_space.names)}."
            )
        if first is not None:
            first = torch.as_tensor(first, device=self.device)
        heads = self.action_space.names
        indices = {head: torch.as_tensor(actions[head], device=self.device) for head in heads}
        log_probs = self.replay(frames, indices, first, goal).log_probs
        return torch.stack(list(head_losses(log_probs, indices).values())).sum(dim=0)

    def replay(
        self,
        frames: Observations,
        actions: Mapping[str, Tensor],
        first: Tensor | None,
        goal: Tensor | None,
    ) -> Prediction:
        """Predict along a recording. A policy that takes its past actions as input overrides it."""
        prediction: Prediction = self(frames, first, goal=goal)
        return prediction

    def predict_batch(self, batch: Batch, memory: Memory | None) -> BatchPrediction:
        goal = cast(GoalBatch, batch).get("goal") if self.takes_goal else None
        if "features" in batch:  # They were cached by the callback `KeptFeatures`.
            prediction = self.predict(batch["features"], batch["first"], memory, goal)
        else:
            prediction = self.forward(self.observed(batch), batch["first"], memory, goal)
        return BatchPrediction(prediction.log_probs, prediction.memory)

    def prepare(self, frames: Observations) -> Observations:
        """Check what `forward` was given, and give it the encoder's size and device."""
        return each(lambda part: part.to(self.device), self.encoder.prepare(frames))


def check_guidance(scale: float) -> float:
    check_at_least(0, guidance=scale)
    return scale
