"""Minecraft's `buttons` head in a menu, where only the mouse has any effect."""

import torch
from torch import Tensor

from craftzoo.actions import MINECRAFT

GUI_BUTTONS = tuple(
    int(MINECRAFT.encode({**click, "camera": (0.0, turn)})["buttons"])
    for click in ({}, {"attack": 1}, {"use": 1})
    for turn in (0.0, 5.0)
)
"""The indices of no click, a left and a right one, each with the cursor still and then moving."""

_NEVER = -30.0  # Finite, so that a stray key in a recording costs a loss and not a NaN.


def gui_buttons(log_probs: Tensor) -> Tensor:
    """Widen log-probabilities of `GUI_BUTTONS`, `(..., 6)`, to the whole head, `(..., 8641)`."""
    whole = log_probs.new_full((*log_probs.shape[:-1], MINECRAFT.heads["buttons"]), _NEVER)
    return whole.index_copy_(-1, torch.tensor(GUI_BUTTONS, device=whole.device), log_probs)
