"""Lightning's habits, and `craftzoo.fit`."""

import json

import pytest
import torch
from lightning import Callback

import craftzoo
from craftzoo.cli.main import main
from craftzoo.zoo.groot import GROOT
from craftzoo.zoo.model import Model
from tests.training import tiny
from tests.training.tiny import command


class Rates(Callback):
    def __init__(self):
        self.used, self.optimizer = [], None

    def on_before_optimizer_step(self, trainer, pl_module, optimizer):
        self.used.append(optimizer.param_groups[0]["lr"])
        self.optimizer = type(optimizer)


@pytest.fixture
def losses(monkeypatch):
    """Fill it with the validation loss to report at each step."""
    chosen, collect = {}, Model._collect

    def replaced(model, phase):
        loss = chosen.get(model.global_step) if phase == "val" else None
        return collect(model, phase) | ({"val/loss": loss} if loss else {})

    monkeypatch.setattr(Model, "_collect", replaced)
    return chosen


@pytest.fixture
def fit(config, tmp_path):
    """Fits in `tmp_path`, with two steps in an epoch. Returns what `Rates` saw."""

    def fit(steps, folder=tmp_path, **settings):
        trainer = {"max_steps": steps, "limit_train_batches": 2, "default_root_dir": folder}
        craftzoo.fit(config, trainer=trainer, callbacks=[rates := Rates()], **settings)
        return rates

    return fit


def step_of(path):
    return torch.load(path)["global_step"]


def test_fit_from_python_gives_the_commands_weights(config, fitted, tmp_path):
    result = craftzoo.fit(config, trainer={"default_root_dir": tmp_path})
    again = craftzoo.fit(tmp_path / "config.yaml")

    expected = craftzoo.load(fitted / "last.ckpt").state_dict()
    for model in (result.model, again.model, craftzoo.load(result.checkpoint)):
        torch.testing.assert_close(model.state_dict(), expected, rtol=0, atol=0)
    assert (result.step, result.new_steps, again.step, again.new_steps) == (4, 4, 4, 0)
    assert result.metrics["val/loss"] == again.metrics["val/loss"] > 0
    assert result.best_checkpoint == tmp_path / "best.ckpt"


@pytest.mark.parametrize("kind", [GROOT, "groot"])
def test_a_model_needs_no_config_and_brings_its_own_datamodule(kind, corpus, tmp_path):
    result = craftzoo.fit(
        model={"class_path": kind, **tiny.SETTINGS["GROOT"], "action_space": "auto"},
        data={"root": corpus, "max_length": 12},
        trainer={"max_steps": 1, "default_root_dir": tmp_path, "accelerator": "cpu"},
    )

    assert type(result.datamodule).__name__ == "SegmentDataModule"
    assert result.model.action_space.name == "crafter"


def test_bad_settings_from_python_are_input_errors(config):
    with pytest.raises(craftzoo.InputError, match="Did you mean 'width'"):
        craftzoo.fit(config, model={"widht": 3})
    with pytest.raises(craftzoo.InputError, match="Rates object cannot be saved"):
        craftzoo.fit(config, trainer={"callbacks": [Rates()]})


def test_an_optimizer_and_a_scheduler_replace_the_models_and_resume(fit):
    halving = {"class_path": "StepLR", "step_size": 1, "gamma": 0.5}
    sgd = {"class_path": torch.optim.SGD, "lr": 0.4, "momentum": 0.9}

    first = fit(4, optimizer=sgd, lr_scheduler=halving)
    resumed = fit(8, optimizer=sgd | {"lr": 0.8}, lr_scheduler=halving)

    assert first.optimizer is torch.optim.SGD
    assert first.used + resumed.used == pytest.approx([0.4, 0.4, 0.2, 0.2, 0.2, 0.2, 0.1, 0.1])
    with pytest.raises(craftzoo.InputError, match=r"momentum is 0\.9 there and 0\.5 here"):
        fit(9, optimizer=sgd | {"momentum": 0.5}, lr_scheduler=halving)


def test_a_scheduler_alone_drives_the_models_optimizer_by_the_validation_loss(fit, losses):
    losses |= {2: 1.0, 4: 2.0, 6: 3.0}
    plateau = {"class_path": "ReduceLROnPlateau", "monitor": "val/loss", "patience": 0}

    rates = fit(6, lr_scheduler=plateau)

    assert rates.optimizer is torch.optim.AdamW
    assert rates.used == pytest.approx([0.01] * 4 + [0.001] * 2)


def test_a_resumed_fit_uses_a_new_learning_rate_on_the_same_schedule(fit, tmp_path):
    used = []
    for steps, rate in ((3, 0.01), (5, 0.1), (6, 0.1)):
        used += fit(steps, model={"learning_rate": rate, "warmup_steps": 10}).used

    assert used == pytest.approx([0.001, 0.002, 0.003, 0.04, 0.05, 0.06])
    assert craftzoo.load(tmp_path / "last.ckpt").hparams["learning_rate"] == 0.1


def test_the_best_checkpoint_survives_renaming_and_resuming(fit, losses, tmp_path):
    losses |= {2: 3.0, 4: 1.0, 6: 2.0, 8: 1.5, 9: 0.5}
    old, new = tmp_path / "old", tmp_path / "new"
    fit(6, folder=old)
    old.rename(new)

    fit(8, folder=new)
    assert (step_of(new / "best.ckpt"), step_of(new / "last.ckpt")) == (4, 8)
    assert main(["validate", "--config", str(new / "config.yaml"), "--ckpt_path", "best"]) == 0
    scores = json.loads((new / "metrics.json").read_text())
    assert scores["checkpoint"] == str(new / "best.ckpt")

    fit(9, folder=new)  # The final weights, within an epoch, count too.
    assert step_of(new / "best.ckpt") == 9


@pytest.mark.parametrize(("first", "best"), [(6, 4), (5, 5)])
def test_a_fit_resumes_from_its_best_checkpoint(first, best, fit, losses, tmp_path):
    losses |= {2: 3.0, 4: 1.0, 5: 0.5, 6: 2.0, 8: 2.0}
    fit(first)

    assert len(fit(8, ckpt_path="best").used) == 8 - best
    assert step_of(tmp_path / "last-replaced.ckpt") == first


def test_a_new_fit_keeps_an_earlier_best_checkpoint_under_another_name(config, tmp_path):
    assert command("fit", config, tmp_path) == 0
    before = (tmp_path / "best.ckpt").read_bytes()
    (tmp_path / "last.ckpt").unlink()

    assert command("fit", config, tmp_path, "--data.val_fraction=0") == 0

    assert not (tmp_path / "best.ckpt").exists()
    assert (tmp_path / "best-replaced.ckpt").read_bytes() == before
