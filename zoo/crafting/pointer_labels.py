"""The pointer's extra supervision: what the demonstrator knew at each step. Play has none."""

from collections.abc import Mapping
from functools import cache

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

from craftzoo.worlds.crafting.slots import HEIGHT, SLOTS, WIDTH, centre, to_screen
from craftzoo.zoo.crafting.pointing import (
    DROP,
    FETCH,
    NOTHING,
    PUT_BACK,
    RESULT,
    Pointing,
    Reading,
    Spots,
)
from craftzoo.zoo.crafting.screen import read

_TOLERANCE = (
    0.015,
    0.025,
)  # of a point: about a quarter of the way from a slot's centre to its rim


def label_losses(
    pointing: Pointing,
    features: Tensor,
    reading: Reading,
    labels: Mapping[str, Tensor],
) -> dict[str, Tensor]:
    """Each frame's loss, `(N,)`, for the cursor, the target, the progress and the items."""
    cursor, aim = (2 * labels[name].float() - 1 for name in ("cursor", "aim"))
    drag, held = labels["drag"].long(), labels["held"].long()
    busy = labels["aim_slot"] >= 0
    frames, spare = torch.arange(len(drag), device=drag.device), drag < 0
    drag = drag.clamp(0, reading.steps.shape[1] - 1)
    need = torch.where(held == NOTHING, FETCH, DROP)
    progress = reading.steps[frames, drag, need].where(
        ~spare, reading.steps[..., PUT_BACK].logsumexp(dim=1)
    )
    dropping = (need == DROP) & ~spare
    missed = functional.smooth_l1_loss(
        reading.slots[frames, drag], aim, reduction="none", beta=0.05
    )
    target = missed.sum(dim=1).where(dropping, _surprise(reading.sought, aim))

    slots = labels["slots"].long()
    shown = read(
        features,
        features.new_tensor(_slot_points(), dtype=torch.float32)[labels["scale"].long() - 1],
    )
    seen, truth = torch.cat([shown, reading.hand[:, None]], 1), torch.cat([slots, held[:, None]], 1)
    items = torch.cat([truth.flatten(), truth.new_tensor([NOTHING])]).unique()
    items = items[items != RESULT]
    errors = functional.binary_cross_entropy_with_logits(
        pointing.match(seen, items).float(), (truth[..., None] == items).float(), reduction="none"
    ).sum(dim=-1)
    return {
        "cursor": _surprise(reading.cursor, cursor),
        "target": target * busy,
        "progress": -progress * busy,
        "items": errors[:, :-1].sum(dim=1) / 8 + errors[:, -1],
    }


def _surprise(spots: Spots, point: Tensor) -> Tensor:
    """The negative log-density of `point` `(N, 2)`, each spot being a small Laplace bump."""
    distance = (spots.points - point[:, None]).abs() @ (1 / point.new_tensor(_TOLERANCE))
    return -(spots.log_weights - distance).logsumexp(dim=1)


@cache
def _slot_points() -> NDArray[np.float64]:
    """The slots' true centres at GUI scales 1 and 2, `(2, 46, 2)`."""
    pixels = [[to_screen(*centre(slot), scale) for slot in range(SLOTS)] for scale in (1, 2)]
    return 2 * np.array(pixels, np.float64) / (WIDTH, HEIGHT) - 1
