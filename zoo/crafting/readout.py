"""The baselines' auxiliary losses: the pointer's targets, predicted from the latent state."""

from collections.abc import Mapping

import torch
from torch import Tensor, nn
from torch.nn import functional

from craftzoo.batches import UNKNOWN
from craftzoo.worlds.crafting.instructions import LENGTH
from craftzoo.worlds.crafting.items import NONE, RESULT, item_id
from craftzoo.worlds.crafting.slots import SLOTS
from craftzoo.zoo.crafting.controller import OFFSET_FEATURES, squashed
from craftzoo.zoo.layers.keypoints import Attended
from craftzoo.zoo.layers.linear import scaled_linear

_POINT_WEIGHT = 20.0  # An error of about one slot's width costs 1.
_WAY_WEIGHT = _SEARCH_WEIGHT = 2.0
_NEAR = 0.07  # about half a patch, in a frame that spans 2


class Readout(nn.Module):
    """A linear layer that predicts the cursor, the way to the next click, the drag and the hand.

    Only training uses it. The policy's actions never depend on its output.
    """

    def __init__(self, width: int, items: int) -> None:
        super().__init__()
        self.sizes = [2, OFFSET_FEATURES, SLOTS + 1, LENGTH + 2, items]
        self.linear = scaled_linear(width, sum(self.sizes), 0.1)

    def forward(self, latent: Tensor, labels: Mapping[str, Tensor]) -> dict[str, Tensor]:
        """Each step's losses, `(B, T)`, from the `latent` `(B, T, D)`."""
        cursor, way, slot, drag, held = self.linear(latent).float().split(self.sizes, dim=-1)
        in_hand = labels["held"].long()
        in_hand = in_hand.where(in_hand < held.shape[-1], item_id(RESULT))
        offset = squashed(2 * (labels["aim"] - labels["cursor"]))  # as the pointer's controller has
        losses = {
            "cursor": _POINT_WEIGHT * (cursor + 0.5 - labels["cursor"]).abs().sum(dim=-1),
            "way": _WAY_WEIGHT * (way - offset).abs().sum(dim=-1),
            "target": _cross_entropy(slot, labels["aim_slot"] + 1),
            "progress": _cross_entropy(drag, labels["drag"] + 1),
            "hand": _cross_entropy(held, in_hand.clamp(min=0)),
        }
        return {name: loss * (in_hand != UNKNOWN) for name, loss in losses.items()}


def search_loss(attended: Attended, labels: Mapping[str, Tensor]) -> Tensor:
    """`(B, T)`: while the item of drag n is being fetched, steered keypoint n must be on it."""
    drag, aim = labels["drag"].flatten().long(), 2 * labels["aim"].flatten(0, 1).flip(-1) - 1
    frames = torch.arange(len(drag), device=drag.device)
    looks = attended.scores[frames, drag % attended.scores.shape[1]].float().log_softmax(dim=-1)
    near = (-(attended.places - aim[:, None]).square().sum(dim=-1) / _NEAR**2).softmax(dim=-1)
    fetching = (labels["held"] == item_id(NONE)) & (labels["aim_slot"] >= 0)
    return -(near * looks).sum(dim=-1).view_as(fetching) * fetching * _SEARCH_WEIGHT


def _cross_entropy(logits: Tensor, targets: Tensor) -> Tensor:
    return functional.cross_entropy(logits.mT, targets.long(), reduction="none")
