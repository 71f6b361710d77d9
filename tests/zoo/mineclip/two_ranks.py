"""Saves one step's gradients and the scores, on two ranks and on one with twice the batch."""

import sys
from pathlib import Path

import torch
from lightning import Callback

from craftzoo.datamodules import CaptionDataModule, EmbeddingDataModule
from craftzoo.pipelines.embed import embed
from craftzoo.zoo.groot.latents import Gaussian
from tests.training.tiny import trainer
from tests.zoo.mineclip import tiny


class Witness(Callback):
    def __init__(self, shards, checkpoint, out):
        self.shards, self.checkpoint, self.out = shards, checkpoint, Path(out)

    def on_before_optimizer_step(self, trainer, pl_module, optimizer):
        self.gradients = [weight.grad.clone() for weight in pl_module.parameters()]

    def on_train_end(self, trainer, pl_module):
        scores = {k: v for k, v in trainer.callback_metrics.items() if k.startswith("val/")}
        assert "val/loss" in scores
        if trainer.is_global_zero:
            path = self.out / f"{pl_module.family}-{trainer.world_size}.pt"
            torch.save({"gradients": self.gradients, "scores": scores}, path)
        if trainer.world_size > 1 and pl_module.family == "mineclip":
            out = self.out / "shared"
            embed(self.shards, checkpoint=self.checkpoint, out=out, device="cpu", distributed=True)


def main(shards, checkpoint, kept, out):
    Gaussian.sample = lambda self: self.mean  # Each rank would draw its own noise.
    torch.set_num_threads(1)
    for ranks in (2, 1):
        # One batch holds the whole split, so the ranks have padding, and not equally much.
        pairs = {"batch_size": 64 // ranks, "val_fraction": 0.4}
        for model, data in (
            (tiny.mineclip(learning_rate=0), CaptionDataModule(shards, **pairs)),
            (tiny.prior(learning_rate=0), EmbeddingDataModule(shards, kept, **pairs)),
        ):
            trainer(
                max_epochs=1,
                devices=ranks,
                strategy="ddp_fork" if ranks > 1 else "auto",
                num_sanity_val_steps=0,
                callbacks=[Witness(shards, checkpoint, out)],
            ).fit(model, data)


if __name__ == "__main__":
    main(*sys.argv[1:])
