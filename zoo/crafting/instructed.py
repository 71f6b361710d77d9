"""The base class of crafting policies, which get frames, an instruction and their past actions."""

from collections.abc import Mapping, Sequence
from typing import Any, cast

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor

from craftzoo.batches import Batch, InstructionBatch
from craftzoo.errors import InputError
from craftzoo.worlds.crafting.instructions import encode, parse
from craftzoo.worlds.crafting.items import vocabulary
from craftzoo.zoo.cloning import BatchPrediction
from craftzoo.zoo.crafting.history import History, earlier, summarise
from craftzoo.zoo.layers.heads import check_temperature
from craftzoo.zoo.layers.transformer_xl import Memory
from craftzoo.zoo.policy import Policy, Prediction


class InstructedPolicy(Policy):
    """A policy whose goal is a list of drags. A subclass implements `follow`.

    Args:
        action_space: `minecraft`, the only action space with a cursor.
        play_temperature: The temperature at which its agent samples actions.
        **training: The training settings. See `Cloning`.
    """

    takes_goal = True
    takes_text = True
    datamodule_class = "craftzoo.datamodules.InstructionDataModule"
    batch_keys = ("instruction", "previous", *Policy.batch_keys)
    known_items: int
    """How many of the vocabulary's items it reads, counted from the first."""

    def __init__(
        self, *, action_space: str = "minecraft", play_temperature: float = 1.0, **training: Any
    ) -> None:
        if action_space != "minecraft":
            raise InputError(f"A crafting policy acts in minecraft, not in {action_space}.")
        super().__init__(action_space, **training)
        self.play_temperature = check_temperature(play_temperature)

    def follow(
        self,
        frames: Tensor,
        instruction: Tensor,
        history: History,
        first: Tensor | None = None,
        memory: Memory | None = None,
    ) -> Prediction:
        """Predict for `frames` `(B, T, H, W, 3)` of the encoder's size, and ids `(B, 10, 2)`."""
        raise NotImplementedError

    def check_items(self, ids: Tensor) -> None:
        if (highest := int(ids.max())) >= self.known_items:
            raise InputError(
                f"This policy knows the first {self.known_items} items, and "
                f"{vocabulary()[highest]} is not among them. Train one with more `items`, on "
                "recordings that have it."
            )

    def encode_goal(
        self, *, video: Tensor | ArrayLike | None = None, text: Sequence[str] | None = None
    ) -> Tensor:
        """The item and slot ids of each instruction in `text`, flattened: `(B, 20)`."""
        if video is not None or not text or isinstance(text, str):
            raise InputError(f"{type(self).__name__} takes a list of instructions, as `text`.")
        ids = np.stack([encode(parse(line)) for line in text])
        return torch.as_tensor(ids, device=self.device).flatten(1)

    def forward(
        self,
        frames: Tensor | ArrayLike,
        first: Tensor | None = None,
        memory: Memory | None = None,
        goal: Tensor | None = None,
        previous: Mapping[str, Tensor] | None = None,
    ) -> Prediction:
        """As for any policy, given each head's `previous` actions `(B, T, K)`, the latest first."""
        if goal is None or previous is None:
            raise InputError(
                f"{type(self).__name__} needs an instruction and its own past actions. Play it "
                "with InstructedAgent, or give `goal` and `previous`."
            )
        instruction = goal.to(self.device).reshape(len(goal), -1, 2)
        history = summarise({head: past.to(self.device) for head, past in previous.items()})
        return self.follow(self.prepare(frames), instruction, history, first, memory)

    def replay(
        self,
        frames: Tensor | ArrayLike,
        actions: Mapping[str, Tensor],
        first: Tensor | None,
        goal: Tensor | None,
    ) -> Prediction:
        return self.forward(frames, first, None, goal, earlier(actions, first))

    def predict_batch(self, batch: Batch, memory: Memory | None) -> BatchPrediction:
        rows = cast(InstructionBatch, batch)
        seen = rows["frames"], rows["first"], None, rows["instruction"], rows["previous"]
        return BatchPrediction(self.forward(*seen).log_probs, None)


def labels_of(batch: InstructionBatch) -> dict[str, Tensor]:
    """The batch's derived targets or annotations, for a model whose `label_weight` is above 0."""
    if not batch["annotations"]:
        raise InputError(
            "The model's label_weight is above 0, and the batches have no annotations. Set the "
            "datamodule's `derived_targets` or `annotations` to true, or label_weight to 0."
        )
    return batch["annotations"]
