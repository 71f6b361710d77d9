"""The contrastive loss, over the pairs of all ranks."""

from typing import NamedTuple

import torch
from lightning import LightningModule
from torch import Tensor


class Pairs(NamedTuple):
    """Clips and their captions, a row each.

    Attributes:
        video: Unit vectors, `(B, G)`.
        text: Unit vectors, `(B, G)`.
        meaning: `(B,)`, equal for rows whose captions say the same, and -1 for padding.
        caption: `(B,)`, equal for rows whose captions are the same text.
    """

    video: Tensor
    text: Tensor
    meaning: Tensor
    caption: Tensor

    def gathered(self, module: LightningModule) -> "Pairs":
        """The rows of every rank. Gradients flow back to the rank that each came from."""
        if module.trainer.world_size == 1:
            return self
        gather = module.trainer.strategy.all_gather
        return Pairs(*(gather(x, sync_grads=x.requires_grad).flatten(0, 1) for x in self))


def contrast(ours: Pairs, everyone: Pairs, scale: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """Classify each of this rank's clips among all ranks' texts, and each text among the clips.

    Every row with the same meaning or the same caption is a right answer, with an equal share of
    the target. When no two rows are alike, this is CLIP's loss.

    Returns:
        Sums over this rank's rows: the loss, the clips whose best text is right, and the texts
        whose best clip is right.
    """
    rows, columns = ours.meaning >= 0, everyone.meaning >= 0
    alike = (ours.meaning[:, None] == everyone.meaning) | (
        ours.caption[:, None] == everyone.caption
    )
    right = (alike & columns)[rows]
    losses, hits = [], []
    for queries, keys in ((ours.video, everyone.text), (ours.text, everyone.video)):
        logits = (scale * queries[rows] @ keys.T).float().masked_fill(~columns, -torch.inf)
        chosen = logits.log_softmax(dim=1).where(right, 0.0)
        losses.append(-(chosen.sum(dim=1) / right.sum(dim=1)).sum())
        hits.append(right.gather(1, logits.argmax(dim=1, keepdim=True)).sum())
    return (losses[0] + losses[1]) / 2, hits[0], hits[1]
