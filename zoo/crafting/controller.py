"""The pointer's mouse controller: from a target's offset to motion and clicks."""

import torch
from torch import Tensor, nn

from craftzoo.actions.minecraft import BINS
from craftzoo.zoo.crafting.heads import GUI_BUTTONS
from craftzoo.zoo.crafting.history import CLICK_FEATURES
from craftzoo.zoo.crafting.perception import mlp

_SCALES = (3.0, 10.0, 30.0)
OFFSET_FEATURES = 2 * len(_SCALES)
_SMALLEST = 1e-9  # probability


def squashed(offsets: Tensor) -> Tensor:
    """Offsets `(..., 2)`, squashed at several scales: `(..., OFFSET_FEATURES)`."""
    return (offsets[..., None] * offsets.new_tensor(_SCALES)).tanh().flatten(-2)


class Hand(nn.Module):
    """The mouse controller. One MLP serves all targets, and sees only offsets, never items."""

    def __init__(self, purposes: int, width: int, targets: int) -> None:
        super().__init__()
        self.targets = targets
        inputs = 2 * OFFSET_FEATURES + purposes + CLICK_FEATURES
        self.network = mlp(inputs, width, len(GUI_BUTTONS) + 2 * BINS)
        # A bias towards the target, so that the cursor moves the right way before any training.
        self.pull = nn.Parameter(torch.linspace(-3, 3, BINS))

    def forward(self, offsets: Tensor, purposes: Tensor, clicks: Tensor) -> tuple[Tensor, Tensor]:
        """Act for each of the likeliest of K targets, and mix the results.

        Args:
            offsets: `(N, K, 2)`, each target minus the cursor.
            purposes: `(N, K, purposes)`, the probability of going there for each reason.
            clicks: `(N, CLICK_FEATURES)`.

        Returns:
            Log-probabilities of `GUI_BUTTONS`, `(N, 6)`, and of the camera if it moves, `(N, 121)`.
        """
        weights, kept = purposes.sum(dim=-1).topk(self.targets, dim=1)
        frames, weights = torch.arange(len(kept), device=kept.device)[:, None], weights[..., None]
        near = squashed(offsets[frames, kept])
        shares = (purposes[frames, kept] / (weights + _SMALLEST)).detach()
        weights = weights / weights.sum(dim=1, keepdim=True)
        recent = clicks[:, None].expand(-1, self.targets, -1)
        outputs = self.network(torch.cat([near, near.square(), shares, recent], dim=-1)).float()
        buttons = outputs[..., : len(GUI_BUTTONS)].softmax(dim=-1) * weights
        bins = outputs[..., len(GUI_BUTTONS) :].unflatten(-1, (2, BINS))
        x, y = (bins + near[..., :: len(_SCALES), None] * self.pull).softmax(dim=-1).unbind(-2)
        moving = buttons[..., 1::2].sum(dim=-1, keepdim=True) + _SMALLEST
        camera = (y * moving / moving.sum(dim=1, keepdim=True)).transpose(1, 2) @ x
        return (buttons.sum(dim=1) + _SMALLEST).log(), (camera.flatten(1) + _SMALLEST).log()
