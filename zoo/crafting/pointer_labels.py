"""The pointer's extra supervision: what the demonstrator knew at each step. Play has none."""

from collections.abc import Mapping

import torch
from torch import Tensor

from craftzoo.zoo.crafting.pointing import DROP, FETCH, NOTHING, PUT_BACK, RESULT, Reading
from craftzoo.zoo.crafting.screen import Spots

_TOLERANCE = (0.015, 0.025)  # about a quarter of the way from a slot's centre to its rim
_SLOT_WEIGHT = 0.25  # Most slots show the same as in the frame before. The hand counts as 1.
_AIM_WEIGHT = 100.0


def label_losses(
    cursor: Spots, reading: Reading, labels: Mapping[str, Tensor]
) -> dict[str, Tensor]:
    """Each frame's loss, `(N,)`, for the cursor, the target, the progress and the items."""
    true_cursor, aim = (2 * labels[name].float() - 1 for name in ("cursor", "aim"))
    drag, held, slot = (labels[name].long() for name in ("drag", "held", "aim_slot"))
    frames, busy, spare = torch.arange(len(drag), device=drag.device), slot >= 0, drag < 0
    need = torch.where(held == NOTHING, FETCH, DROP)
    progress = reading.steps[frames, drag.clamp(0, reading.steps.shape[1] - 1), need]
    progress = progress.where(~spare, reading.steps[..., PUT_BACK].logsumexp(dim=1))
    searching = spare | (need == FETCH)
    missed = (reading.slots[slot] - aim).square().sum(dim=1)

    truth = torch.cat([labels["slots"].long(), held[:, None]], dim=1)
    truth = truth.where(truth < reading.items.shape[-1], RESULT)  # stands for all unknown items
    errors = -reading.items.gather(2, truth[..., None])[..., 0]
    return {
        "cursor": _surprise(cursor, true_cursor),
        "target": (_AIM_WEIGHT * missed - reading.sought[frames, slot] * searching) * busy,
        "progress": -progress * busy,
        "slots": _SLOT_WEIGHT * errors[:, :-1].sum(dim=1),
        "hand": errors[:, -1],
    }


def _surprise(spots: Spots, point: Tensor) -> Tensor:
    """The negative log-density of `point` `(N, 2)`, each spot being a small Laplace bump."""
    distance = (spots.points - point[:, None]).abs() @ (1 / point.new_tensor(_TOLERANCE))
    return -(spots.log_weights - distance).logsumexp(dim=1)
