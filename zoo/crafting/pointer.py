"""Our crafting policy, which is built to generalise to new combinations of items and slots."""

from collections.abc import Sequence
from typing import Any, NamedTuple, cast

from torch import Tensor

from craftzoo.batches import Batch, InstructionBatch
from craftzoo.errors import InputError
from craftzoo.worlds.crafting.items import BENCHMARK_IDS
from craftzoo.worlds.crafting.slots import PADDING, SLOTS
from craftzoo.zoo.cloning import BatchPrediction, Penalty
from craftzoo.zoo.crafting.controller import Hand
from craftzoo.zoo.crafting.heads import gui_buttons
from craftzoo.zoo.crafting.history import History, summarise
from craftzoo.zoo.crafting.instructed import InstructedPolicy, labels_of
from craftzoo.zoo.crafting.perception import PointMixture, Screen
from craftzoo.zoo.crafting.pointer_labels import label_losses
from craftzoo.zoo.crafting.pointing import PURPOSES, Estimate, Pointing
from craftzoo.zoo.groot.padding import unpack
from craftzoo.zoo.layers.transformer_xl import Memory
from craftzoo.zoo.policy import Prediction


class _Output(NamedTuple):
    buttons: Tensor
    camera: Tensor
    cursor: PointMixture
    estimate: Estimate


class Pointer(InstructedPolicy):
    """Finds the first unfinished drag on the screen, points at what it needs, and moves there.

    It has no memory but its own last actions, and one set of weights serves every drag.

    Args:
        size: The frames' height and width.
        channels: The widths of the two convolutions that find the cursor.
        glimpse: The height and width of the crop around a slot, in pixels.
        items: How many of the vocabulary's items it tells apart. By default, the benchmark's.
        width: The hidden width of its MLPs.
        targets: How many of the likeliest slots contribute to the action, from 1 to 46.
        label_weight: The weight of auxiliary losses on the datamodule's `derived_targets` or
            `annotations`. At 0 the model only clones the actions, and learns very little.
        **training: The settings for training and play. See `InstructedPolicy`.
    """

    family = "pointer"

    def __init__(
        self,
        *,
        size: Sequence[int] = (128, 128),
        channels: Sequence[int] = (16, 16),
        glimpse: Sequence[int] = (12, 8),
        items: int = BENCHMARK_IDS,
        width: int = 64,
        targets: int = 8,
        label_weight: float = 1.0,
        **training: Any,
    ) -> None:
        super().__init__(**training)
        if not 1 <= targets <= SLOTS:
            raise InputError(f"The pointer's targets is {targets}. Make it from 1 to {SLOTS}.")
        self.label_weight, self.known_items = label_weight, items
        self.encoder: Screen = Screen(size, channels)
        self.pointing = Pointing(items, glimpse, width)
        self.hand = Hand(PURPOSES, 3 * width // 2, targets)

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
        output = self._run(frames.flatten(0, 1), drags, past)
        parts = output.buttons, output.camera, output.estimate.purposes.flatten(1)
        buttons, camera, latent = (part.view(rows, steps, -1) for part in parts)
        nothing = Memory((), instruction.new_zeros(rows))
        return Prediction({"buttons": gui_buttons(buttons), "camera": camera}, latent, nothing)

    def predict_batch(self, batch: Batch, memory: Memory | None) -> BatchPrediction:
        rows = cast(InstructionBatch, batch)
        kept = rows["mask"] | rows["first"]  # Padding is not worth convolving.
        drags = _trimmed(rows["instruction"])[kept.nonzero()[:, 0]]
        past = History(*(part[kept] for part in summarise(rows["previous"])))
        output = self._run(self.prepare(rows["frames"])[kept], drags, past)
        buttons, camera = unpack(output.buttons, kept), unpack(output.camera, kept)
        penalties = {}
        if self.label_weight:
            labels = {name: label[kept] for name, label in labels_of(rows).items()}
            losses = label_losses(output.cursor, output.estimate, labels)
            penalties = {
                f"label_{name}": Penalty(self.label_weight, unpack(loss, kept).sum(dim=1))
                for name, loss in losses.items()
            }
        return BatchPrediction({"buttons": gui_buttons(buttons), "camera": camera}, None, penalties)

    def _run(self, frames: Tensor, drags: Tensor, history: History) -> _Output:
        """For `frames` `(N, H, W, 3)`, each with its ids `(N, D, 2)`."""
        self.check_items(drags[..., 0])
        images = self.encoder(frames)
        cursor = self.encoder.cursor(images)
        at = cursor.mean()
        estimate = self.pointing(images, at, drags, history)
        buttons, camera = self.hand(estimate.slots - at[:, None], estimate.purposes, history.clicks)
        return _Output(buttons, camera, cursor, estimate)


def _trimmed(instruction: Tensor) -> Tensor:
    """Ids `(B, 10, 2)` without the padding that all rows have."""
    return instruction[:, : max(1, int((instruction[..., 1] != PADDING).sum(dim=1).max()))]
