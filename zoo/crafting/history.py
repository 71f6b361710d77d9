"""The features of its own past actions that a crafting policy gets.

A click acts on the button's release when a stack is held, so the screen alone does not say whether
one is under way.
"""

from collections.abc import Mapping
from functools import cache
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from craftzoo.actions import MINECRAFT
from craftzoo.actions.minecraft import IDLE, STILL
from craftzoo.batches import PREVIOUS_STEPS

_COUNTED = 8  # A click longer ago than this counts as this many steps ago.
CLICK_FEATURES = _COUNTED + 3
_LARGEST_TURN = 10.0  # degrees


class History(NamedTuple):
    """A summary of the actions before each step. Motion is (x, y), in units of the largest move.

    Attributes:
        clicks: `(B, T, CLICK_FEATURES)`: the steps since the last click, one-hot, and its button.
        motion: `(B, T, 2)`, the last step's.
        travelled: `(B, T, 2)`, since that click, or over all that is remembered if there was none.
    """

    clicks: Tensor
    motion: Tensor
    travelled: Tensor


def summarise(previous: Mapping[str, Tensor]) -> History:
    """Summarise each head's earlier actions, `(B, T, K)` with the latest first."""
    keys, turns = (torch.from_numpy(table).to(previous["buttons"].device) for table in _tables())
    pressed, moves = keys[previous["buttons"]], turns[previous["camera"]]
    after = pressed.sum(dim=-1).cumsum(dim=-1) == 0  # true for the steps since the last click
    since = after.sum(dim=-1)
    last = since.clamp(max=after.shape[-1] - 1)[..., None, None].expand(-1, -1, 1, 2)
    counted = functional.one_hot(since.clamp(max=_COUNTED), _COUNTED + 1)
    clicks = torch.cat([counted, pressed.gather(2, last).squeeze(2)], dim=-1)
    return History(clicks, moves[:, :, 0], (moves * after[..., None]).sum(dim=2))


def earlier(actions: Mapping[str, Tensor], first: Tensor | None = None) -> dict[str, Tensor]:
    """For actions `(B, T)`, those before each step: `(B, T, K)`, idle before an episode's start."""
    rows, length = actions["buttons"].shape
    steps = torch.arange(length, device=actions["buttons"].device)
    wanted = steps[:, None] - 1 - torch.arange(PREVIOUS_STEPS, device=steps.device)
    starts = steps.new_zeros(rows, length) if first is None else (steps * first).cummax(1).values
    known = wanted >= starts[..., None]
    return {head: actions[head][:, wanted.clamp(min=0)].where(known, IDLE[head]) for head in IDLE}


@cache
def _tables() -> tuple[np.ndarray, np.ndarray]:
    """(left, right) for each index of `buttons`, and (x, y) for each of `camera`."""
    buttons, camera = (np.arange(MINECRAFT.heads[head]) for head in ("buttons", "camera"))
    keys = MINECRAFT.decode({"buttons": buttons, "camera": np.full_like(buttons, STILL)})
    turns = MINECRAFT.decode({"buttons": np.ones_like(camera), "camera": camera})["camera"]
    pressed = np.stack([keys["attack"], keys["use"]], axis=-1)
    return pressed.astype(np.float32), (turns[:, ::-1] / _LARGEST_TURN).astype(np.float32)
