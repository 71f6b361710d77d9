"""The pointer's auxiliary losses, from annotations or derived targets. Only training uses them."""

from collections.abc import Mapping

import torch
from torch import Tensor

from craftzoo.batches import UNKNOWN
from craftzoo.zoo.crafting.perception import PointMixture
from craftzoo.zoo.crafting.pointing import DROP, FETCH, NOTHING, PUT_BACK, RESULT, Estimate

_TOLERANCE = (0.015, 0.025)  # about a quarter of the way from a slot's centre to its rim
_SLOTS_WEIGHT = 11.5  # of all labelled slots together, at most. The hand counts as 1.
_AIM_WEIGHT = 100.0


def label_losses(
    cursor: PointMixture, estimate: Estimate, labels: Mapping[str, Tensor]
) -> dict[str, Tensor]:
    """Each frame's loss, `(N,)`, for the cursor, the target, the progress and the items."""
    true_cursor, aim = (2 * labels[name].float() - 1 for name in ("cursor", "aim"))
    drag, held, slot = (labels[name].long() for name in ("drag", "held", "aim_slot"))
    frames, busy, spare = torch.arange(len(drag), device=drag.device), slot >= 0, drag < 0
    need = torch.where(held == NOTHING, FETCH, DROP)
    progress = estimate.steps[frames, drag.clamp(0, estimate.steps.shape[1] - 1), need]
    progress = progress.where(~spare, estimate.steps[..., PUT_BACK].logsumexp(dim=1))
    searching = spare | (need == FETCH)
    missed = (estimate.slots[slot] - aim).square().sum(dim=1)

    truth = torch.cat([labels["slots"].long(), held[:, None]], dim=1)
    truth = truth.where(truth < estimate.items.shape[-1], RESULT)  # stands for all unknown items
    known = truth != UNKNOWN
    errors = -estimate.items.gather(2, (truth * known)[..., None])[..., 0] * known
    slot_weight = (_SLOTS_WEIGHT / known[:, :-1].sum(dim=1)).clamp(max=1)
    return {
        "cursor": _point_nll(cursor, true_cursor) * known[:, -1],
        "target": (_AIM_WEIGHT * missed - estimate.sought[frames, slot] * searching) * busy,
        "progress": -progress * busy,
        "slots": slot_weight * errors[:, :-1].sum(dim=1),
        "hand": errors[:, -1],
    }


def _point_nll(mixture: PointMixture, point: Tensor) -> Tensor:
    """The negative log-density of `point` `(N, 2)` under a mixture of narrow Laplace kernels."""
    distance = (mixture.points - point[:, None]).abs() @ (1 / point.new_tensor(_TOLERANCE))
    return -(mixture.log_weights - distance).logsumexp(dim=1)
