"""A real Trainer, stopped and resumed, must see the batches of one that was never stopped."""

import pytest
from lightning import Callback
from lightning.pytorch.callbacks import ModelCheckpoint

from tests.datamodules.corpus import all_steps, write_segments
from tests.datamodules.probe import Probe, datamodule, trainer

pytestmark = pytest.mark.filterwarnings("ignore:.*(LeafSpec|sync_dist|exists and is not empty)")
KINDS = ["windows", "segments"]


class SaveEverywhere(Callback):
    """Saves at every hook that ModelCheckpoint does, with the count of batches seen by then."""

    def __init__(self, folder):
        self.folder, self.saved = folder, []

    def save(self, trainer, model, *_):
        if not trainer.sanity_checking:
            self.saved.append((self.folder / f"{len(self.saved)}.ckpt", len(model.trained)))
            trainer.save_checkpoint(self.saved[-1][0])

    on_train_batch_end = on_validation_end = on_train_epoch_end = on_train_end = save


@pytest.mark.parametrize(
    ("kind", "options"),
    [
        ("windows", {"max_epochs": 3, "accumulate_grad_batches": 2}),
        ("windows", {"max_steps": 11, "val_check_interval": 2}),
        ("segments", {"max_epochs": 3, "limit_train_batches": 3, "limit_val_batches": 0}),
        ("segments", {"max_steps": 5, "accumulate_grad_batches": 3}),
    ],
)
def test_resuming_from_any_checkpoint_neither_repeats_nor_skips(corpora, tmp_path, kind, options):
    options = {"limit_val_batches": 1, "enable_checkpointing": False} | options
    whole, saving = Probe(), SaveEverywhere(tmp_path)
    trainer(callbacks=[saving], **options).fit(whole, datamodule(corpora, kind, batch_size=6))
    assert len(saving.saved) > len(whole.trained) >= 9

    for path, seen in saving.saved:
        rest = Probe()
        trainer(**options).fit(rest, datamodule(corpora, kind, batch_size=6), ckpt_path=path)
        assert rest.trained == whole.trained[seen:], path.name


@pytest.mark.parametrize("kind", KINDS)
def test_a_fit_that_ran_out_of_steps_goes_on_where_it_stopped(corpora, tmp_path, kind):
    whole, seen, last = Probe(), [], None
    trainer(max_steps=30).fit(whole, datamodule(corpora, kind))
    epoch = len(datamodule(corpora, kind).train_dataloader())

    for steps, workers in ((3, 2), (epoch, 1), (epoch + 2, 0), (30, 2)):
        part, saving = (
            Probe(),
            ModelCheckpoint(tmp_path, save_last=True, enable_version_counter=False),
        )
        fit = trainer(max_steps=steps, callbacks=[saving], limit_val_batches=0)
        fit.fit(part, datamodule(corpora, kind, num_workers=workers), ckpt_path=last)
        seen, last = seen + part.trained, tmp_path / "last.ckpt"
        assert part.firsts[0]

    assert seen == whole.trained


def test_resuming_with_another_batch_size_warns(corpora, tmp_path):
    fit = trainer(max_steps=2)
    fit.fit(Probe(), datamodule(corpora, "windows"))
    fit.save_checkpoint(tmp_path / "two.ckpt")

    with pytest.warns(UserWarning, match="changed since the checkpoint"):
        trainer(max_steps=3).fit(
            Probe(), datamodule(corpora, "windows", batch_size=3), ckpt_path=tmp_path / "two.ckpt"
        )


@pytest.mark.parametrize("limit", [{}, {"max_steps": 100}])
@pytest.mark.parametrize("validated", [0, 1])
def test_a_new_table_serves_the_next_epoch_and_survives_a_resume(
    corpora, tmp_path, limit, validated
):
    class Replace(Callback):
        def on_train_epoch_end(self, trainer, model):
            trainer.datamodule.use_table(tmp_path / "short.jsonl")

    write_segments(tmp_path / "short.jsonl", longest=3)
    whole, data, saving = Probe(), datamodule(corpora, "segments"), SaveEverywhere(tmp_path)
    before = len(data.train_dataloader())
    options = {
        "max_epochs": 2,
        "limit_val_batches": validated,
        "enable_checkpointing": False,
    } | limit
    trainer(callbacks=[Replace(), saving], **options).fit(whole, data)

    second = whole.trained[before:]
    assert sorted(step for batch in second for step in batch) == all_steps(data, "train")
    assert max(map(len, second)) <= 2 * 3
    for path, seen in saving.saved[before : before + 3]:
        rest = Probe()
        resumed = trainer(callbacks=[Replace()], **options)
        resumed.fit(rest, datamodule(corpora, "segments"), ckpt_path=path)
        assert rest.trained == whole.trained[seen:], path.name
