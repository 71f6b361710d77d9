"""Our crafting policy, built to compose (docs/craftfactory.md)."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from craftzoo.batches import Batch
from craftzoo.errors import InputError
from craftzoo.worlds.crafting.slots import PADDING
from craftzoo.zoo.cloning import Attempt, Penalty
from craftzoo.zoo.crafting.hand import Hand
from craftzoo.zoo.crafting.heads import gui_buttons
from craftzoo.zoo.crafting.history import History, summarise
from craftzoo.zoo.crafting.instructed import InstructedPolicy, instructed
from craftzoo.zoo.crafting.pointer_labels import label_losses
from craftzoo.zoo.crafting.pointing import DROP, RESULT, Pointing, Reading
from craftzoo.zoo.crafting.screen import ScreenEncoder
from craftzoo.zoo.layers.transformer_xl import Memory
from craftzoo.zoo.policy import Prediction

_PEAKS = 6  # The likeliest places are targets of their own. All others are one, at their mean.
_PURPOSES = 6  # three errands, a drop in the grid, a drop in the inventory, and being vague


class Pointer(InstructedPolicy):
    """Finds the first unfinished drag on the screen, points at what it needs, and moves there.

    It has no memory but its own last actions, and one set of weights serves every drag.

    Args:
        size: The frames' height and width.
        channels: The widths of its three convolutions.
        width: That of its small dense networks.
        label_weight: The weight of what the demonstrator knew, in the loss. At 0 it learns from the
            actions alone. Above 0 the datamodule needs `annotations: true`.
        **recipe: How it is trained and sampled. See `InstructedPolicy`.
    """

    family = "pointer"

    def __init__(
        self,
        *,
        size: Sequence[int] = (128, 128),
        channels: Sequence[int] = (16, 32, 48),
        width: int = 64,
        label_weight: float = 1.0,
        **recipe: Any,
    ) -> None:
        super().__init__(**recipe)
        self.label_weight = label_weight
        self.encoder = ScreenEncoder(size=size, channels=channels)
        self.pointing = Pointing(self.encoder.shape, width)
        self.hand = Hand(_PURPOSES, width)

    def follow(
        self,
        frames: Tensor,
        instruction: Tensor,
        history: History,
        first: Tensor | None = None,
        memory: Memory | None = None,
    ) -> Prediction:
        rows, steps = frames.shape[:2]
        drags = _trimmed(instruction).repeat_interleave(steps, dim=0)
        past = History(*(part.flatten(0, 1) for part in history))
        reading = self.pointing(self.encoder(frames.flatten(0, 1)), drags, past)
        buttons, camera, latent = (
            part.unflatten(0, (rows, steps))
            for part in (*self._act(reading, drags, past), reading.hand)
        )
        nothing = Memory((), instruction.new_zeros(rows))
        return Prediction({"buttons": gui_buttons(buttons), "camera": camera}, latent, nothing)

    def attempt(self, batch: Batch, memory: Memory | None) -> Attempt:
        rows = instructed(batch)
        kept = rows["mask"] | rows["first"]  # Padding is not worth convolving.
        drags = _trimmed(rows["instruction"])[kept.nonzero()[:, 0]]
        past = History(*(part[kept] for part in summarise(rows["previous"])))
        features = self.encoder(self.prepare(rows["frames"])[kept])
        reading = self.pointing(features, drags, past)

        def spread(values: Tensor) -> Tensor:
            return values.new_zeros(*kept.shape, *values.shape[1:]).index_put((kept,), values)

        buttons, camera = map(spread, self._act(reading, drags, past))
        penalties = {}
        if self.label_weight:
            if not rows["annotations"]:
                raise InputError(
                    "The pointer's label_weight is above 0, and the batches have no annotations. "
                    "Set the datamodule's `annotations` to true, or label_weight to 0."
                )
            labels = {name: label[kept] for name, label in rows["annotations"].items()}
            losses = label_losses(self.pointing, features, reading, labels)
            penalties = {
                f"label_{name}": Penalty(self.label_weight, spread(loss).sum(dim=1))
                for name, loss in losses.items()
            }
        return Attempt({"buttons": gui_buttons(buttons), "camera": camera}, None, penalties)

    def _act(self, reading: Reading, drags: Tensor, history: History) -> tuple[Tensor, Tensor]:
        """Hand over every target that is worth a thought: the peaks, the rest, and each slot."""
        sought, drops = reading.sought, reading.steps[..., DROP].exp()
        shares = sought.log_weights.exp()
        peaks, places = shares.topk(_PEAKS, dim=1)
        others = shares.scatter(1, places, 0.0)
        rest = others.sum(dim=1, keepdim=True)
        vague = (others / (rest + 1e-6))[:, None] @ sought.points
        points = [
            sought.points.gather(1, places[..., None].expand(-1, -1, 2)),
            vague,
            reading.slots,
        ]
        seeking = (1 - drops.sum(dim=1, keepdim=True)).clamp(min=0)
        weights = torch.cat([seeking * peaks, seeking * rest, drops], dim=1)

        purposes = weights.new_zeros(*weights.shape, _PURPOSES)
        purposes[:, : _PEAKS + 1, :3] = reading.errand[:, None]
        purposes[:, _PEAKS + 1 :, 3:5] = functional.one_hot((drags[..., 0] == RESULT).long(), 2)
        purposes[:, _PEAKS, 5] = 1
        offsets = torch.cat(points, dim=1) - reading.cursor.mean()[:, None]
        acted: tuple[Tensor, Tensor] = self.hand(offsets, purposes, weights, history.clicks)
        return acted


def _trimmed(instruction: Tensor) -> Tensor:
    """Ids `(B, 10, 2)` without the padding that all rows have."""
    return instruction[:, : max(1, int((instruction[..., 1] != PADDING).sum(dim=1).max()))]
