"""A stopped fit goes on exactly, and its folder never mixes results."""

import json
import signal
import tempfile

import pytest
import torch
from lightning import Callback

from tests.datamodules.corpus import write_corpus
from tests.training import tiny
from tests.training.tiny import command, json_lines

EPOCH = 5  # batches


class Terminate(Callback):
    def __init__(self, step: int):
        self.step = step

    def on_train_batch_start(self, trainer, *_):
        if trainer.global_step + 1 == self.step:
            signal.raise_signal(signal.SIGTERM)


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    return write_corpus(tmp_path_factory.mktemp("corpus"))


@pytest.fixture
def config(corpus, tmp_path):
    return tiny.write_config(tmp_path / "vpt.yaml", corpus)


@pytest.mark.parametrize("family", ["VPT", "GROOT"])  # One has a memory, and one draws at random.
def test_sigterm_saves_any_step_and_the_fit_ends_as_an_unbroken_one(family, corpus, tmp_path):
    config = tiny.write_config(tmp_path / "config.yaml", corpus, family)
    flags = ["--trainer.max_steps=12", f"--trainer.limit_train_batches={EPOCH}"]
    assert command("fit", config, tmp_path / "unbroken", *flags) == 0

    for step in (2, EPOCH, 12):  # within an epoch, at its end, and at the fit's
        stop = {"class_path": f"{__name__}.Terminate", "init_args": {"step": step}}
        stopping = f"--trainer.callbacks+={json.dumps(stop)}"
        assert command("fit", config, tmp_path / "out", *flags, stopping) == 143
        assert torch.load(tmp_path / "out/last.ckpt")["global_step"] == step
    assert command("fit", config, tmp_path / "out", *flags) == 0

    folders = tmp_path / "out", tmp_path / "unbroken"
    resumed, unbroken = (torch.load(folder / "last.ckpt")["state_dict"] for folder in folders)
    torch.testing.assert_close(resumed, unbroken, rtol=0, atol=0)
    resumed, unbroken = (
        [row for row in json_lines(folder / "curves.jsonl") if "val/loss" in row]
        for folder in folders
    )
    assert len(resumed) >= 2
    assert resumed == unbroken


def test_no_checkpoint_goes_through_the_temporary_folder(config, tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "absent"))
    keep = {"class_path": "ModelCheckpoint", "init_args": {"every_n_train_steps": 2}}

    assert command("fit", config, tmp_path, f"--trainer.callbacks+={json.dumps(keep)}") == 0

    assert len(list(tmp_path.rglob("*.ckpt"))) == 3  # with last.ckpt and best.ckpt


def test_a_finished_fit_does_not_pass_for_one_with_other_settings(config, tmp_path, capsys):
    assert command("fit", config, tmp_path) == 0

    for option, value in [
        ("--trainer.gradient_clip_val", 0.5),
        ("--trainer.accumulate_grad_batches", 2),
        ("--trainer.precision", "bf16-mixed"),
        ("--init_from", "crafter-vpt"),
        ("--init_from", "someone/model"),
    ]:
        assert command("fit", config, tmp_path, f"{option}={value}") == 2
        assert f"was trained with another {option}" in capsys.readouterr().err


def test_shards_at_an_address_are_known_by_their_manifest(config, tmp_path, capsys):
    flag = f"--data.root=file://{write_corpus(tmp_path / 'shards', (30, 31))}"
    assert command("fit", config, tmp_path, flag) == 0
    write_corpus(tmp_path / "shards", (30, 32))

    assert command("fit", config, tmp_path, flag) == 2

    assert "another --data.root" in capsys.readouterr().err


def test_scores_stand_together_only_if_of_the_same_weights_and_data(config, tmp_path):
    def splits_after(*words):
        assert command(words[0], config, tmp_path, tested, *words[1:]) == 0
        names = json.loads((tmp_path / "metrics.json").read_text())
        return {name.partition("/")[0] for name in names if "/" in name}

    tested = "--data.test_fraction=0.2"
    assert command("fit", config, tmp_path, tested) == 0
    assert splits_after("validate") == {"val"}
    assert splits_after("test") == {"val", "test"}
    assert command("fit", config, tmp_path, tested, "--trainer.max_steps=5") == 0
    assert splits_after("test") == {"test"}
    assert splits_after("validate", "--data.val_fraction=0.6") == {"val"}
