"""Training on mirror images, in a game that has no preferred direction."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from lightning import Callback, LightningModule, Trainer

from craftzoo.errors import InputError

__all__ = ["Mirror"]


class Mirror(Callback):
    """Flips each row of a training batch at random, and swaps the actions that the flip exchanges.

    Rows must be unrelated to those of the last batch, as with `data.balance`.

    Args:
        head: The action head that has the moves.
        left_right: Its two choices that a horizontal flip exchanges. Without them, there is none.
        up_down: The same for a vertical flip.
        view: The height and width of the part to flip, from the top left. The rest, such as a
            status bar, stays as it is. By default, the whole frame.
    """

    def __init__(
        self,
        head: str = "action",
        left_right: tuple[int, int] | None = None,
        up_down: tuple[int, int] | None = None,
        view: tuple[int, int] | None = None,
    ) -> None:
        self.head, self.view = head, view or (None, None)
        self._flips = {axis: pair for axis, pair in ((3, left_right), (2, up_down)) if pair}

    def on_train_batch_start(
        self, trainer: Trainer, pl_module: LightningModule, batch: Any, batch_idx: int
    ) -> None:
        self._check(batch)
        random = np.random.default_rng([trainer.global_step, batch_idx, trainer.global_rank])
        view, actions = batch["frames"][:, :, : self.view[0], : self.view[1]], batch["actions"]
        for axis, pair in self._flips.items():
            rows = torch.as_tensor(random.random(len(view)) < 0.5, device=view.device)
            view[rows] = view[rows].flip(axis)
            actions[self.head][rows] = _swapped(actions[self.head][rows], pair)

    def _check(self, batch: Any) -> None:
        if not {"frames", "first"} <= batch.keys() or batch.keys() & {"state", "clip", "features"}:
            raise InputError("Mirror is for a policy that sees only frames. Leave it out.")
        if self.head not in batch["actions"]:
            raise InputError(
                f"Mirror's head is {self.head!r}. Choose one of: {', '.join(batch['actions'])}."
            )
        if not batch["first"][:, 0].all():
            raise InputError("Mirror needs windows that start afresh. Set `data.balance`.")


def _swapped(actions: torch.Tensor, pair: Sequence[int]) -> torch.Tensor:
    one, other = pair
    return torch.where(actions == one, other, torch.where(actions == other, one, actions))
