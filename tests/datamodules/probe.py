"""A tiny recurrent model that notes what it is given. Run as a script, it is one of two ranks."""

import json
import sys
from pathlib import Path

import torch
from lightning import LightningModule, Trainer
from lightning.pytorch.callbacks import ModelCheckpoint

from craftzoo.actions import find_space
from craftzoo.datamodules import SegmentDataModule, WindowDataModule
from tests.datamodules.corpus import steps_in


class Probe(LightningModule):
    """A step's loss depends on every step since `first`, as it would with a real memory."""

    def __init__(self, action_space="crafter", size=(6, 8)):
        super().__init__()
        self.action_space = find_space(action_space)
        self.encoder = torch.nn.Linear(1, 1)
        self.encoder.size = size
        self.trained, self.firsts, self.scored, self.memory = [], [], [], {}

    def past(self, batch, phase):
        """The sum of the remembered steps' blue pixels, `(B, T)`."""
        memory, sums = self.memory.get(phase), []
        if memory is None or batch["first"][:, 0].all():
            assert batch["first"][:, 0].all(), "a pass must begin with empty memory"
            memory = 0
        for step, values in enumerate(batch["frames"][:, :, 0, 0, 2].long().unbind(1)):
            memory = memory * ~batch["first"][:, step] + values
            sums.append(memory)
        self.memory[phase] = memory
        return torch.stack(sums, dim=1)

    def training_step(self, batch, index):
        self.trained.append(steps_in(batch))
        self.firsts.append(bool(batch["first"][:, 0].all()))
        losses = self.encoder(self.past(batch, "train")[..., None] / 1e4)[..., 0] ** 2
        return (losses * batch["mask"]).sum() / batch["mask"].sum().clamp(min=1)

    def validation_step(self, batch, index):
        sums = self.past(batch, "eval")[batch["mask"]].tolist()
        self.scored += [[*step, past] for step, past in zip(steps_in(batch), sums, strict=True)]
        self.log("steps", batch["mask"].float().sum(), on_step=True, sync_dist=True, batch_size=1)

    test_step = validation_step

    def predict_step(self, batch, index):
        return steps_in(batch)

    def configure_optimizers(self):
        return torch.optim.SGD(self.parameters(), lr=0.01)


def trainer(**options):
    quiet = {"logger": False, "enable_progress_bar": False, "enable_model_summary": False}
    saving = {"enable_checkpointing": "callbacks" in options}
    return Trainer(**{"accelerator": "cpu"} | quiet | saving | options)


def datamodule(folder, kind, corpus="uneven", **options):
    options = {"batch_size": 2, "val_fraction": 0.4} | options
    if kind == "windows":
        return WindowDataModule(folder / corpus, window=8, **options)
    return SegmentDataModule(folder / corpus, folder / f"{corpus}.jsonl", max_length=12, **options)


def run_rank(folder):
    seen, ddp = {}, {"devices": 2, "strategy": "ddp"}
    for kind in ("windows", "segments"):
        for corpus in ("uneven", "single"):
            model, data = (
                Probe(),
                datamodule(folder, kind, corpus, num_workers=2 * (corpus == "uneven")),
            )
            saves = folder / f"{kind}-{corpus}"
            saving = ModelCheckpoint(saves, "{step}", every_n_train_steps=1, save_top_k=-1)
            fit = trainer(max_epochs=2, callbacks=[saving], num_sanity_val_steps=0, **ddp)
            fit.fit(model, data)
            resumed, tested, data = Probe(), Probe(), datamodule(folder, kind, corpus)
            trainer(max_epochs=2, **ddp).fit(resumed, data, ckpt_path=saves / "step=1.ckpt")
            trainer(**ddp).test(tested, data, verbose=False)
            seen[f"{kind}-{corpus}"] = {
                "trained": model.trained,
                "resumed": resumed.trained,
                "scored": tested.scored,
                "predicted": trainer(**ddp).predict(Probe(), data),
            }
    (folder / f"rank-{fit.global_rank}.json").write_text(json.dumps(seen))


if __name__ == "__main__":
    run_rank(Path(sys.argv[1]))
