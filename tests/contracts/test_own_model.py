"""A model of the user's own, in `mine.py` in the current folder."""

import json
import sys

import pytest
import torch
import yaml

from craftzoo.cli.main import main

MINE = """\
from craftzoo.zoo.layers import build_encoder
from craftzoo.zoo.policy import Policy, Prediction
from craftzoo.zoo.vpt import VPT


class Reflex(Policy):
    def __init__(self, width: int = 8, **training):
        super().__init__(**training)
        self.encoder = build_encoder({"kind": "patch", "hidden": 4, "features": width})
        self.heads = self.build_heads(width)

    def predict(self, features, first=None, memory=None, goal=None):
        return Prediction(self.heads(features), features)


class Fixed(Reflex):
    def __init__(self):
        super().__init__(width=4, action_space="crafter")


class Tuned(VPT):
    def __init__(self, gain: float = 1.0, **settings):
        super().__init__(**settings)
"""
SHORT = "--trainer.max_steps=2", "--data.window=4", "--data.batch_size=2"
OUT = "--trainer.default_root_dir"


@pytest.fixture(autouse=True)
def mine(tmp_path, monkeypatch):
    (tmp_path / "mine.py").write_text(MINE)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [*sys.path])
    yield
    sys.modules.pop("mine", None)


@pytest.mark.slow
def test_the_installed_command_trains_and_uses_it(installed, recordings, tmp_path):
    installed("fit", "--model", "mine.Reflex", "--data.root", recordings, *SHORT, OUT, "run")
    own, last = ("--model_class", "mine.Reflex"), "run/last.ckpt"

    installed("test", "--ckpt_path", last, *own, "--data.root", recordings, OUT, "scores")
    installed("segment", recordings, "--checkpoint", last, *own, "--mean_length=8", "--out=cuts")
    installed("play", "crafter/collect_wood", "--checkpoint", last, *own, "--episodes=1", "--out=p")
    installed("export", last, *own, "--out=export")
    refusal = installed("test", "--ckpt_path=export", "--data.root", recordings, ok=False)

    assert json.loads((tmp_path / "scores/metrics.json").read_text())["val/loss"] > 0
    assert (tmp_path / "cuts/segments.jsonl").read_text()
    assert (tmp_path / "p/metrics.json").exists()
    assert "'mine.Reflex'" in refusal.stderr
    assert "--model_class" in refusal.stderr


@pytest.mark.parametrize("name", ["mine.Reflex", "mine.Tuned"])
def test_it_takes_the_settings_of_a_shipped_config(name, craftzoo, corpus, tmp_path):
    shipped = "--config=vpt/crafter", f"--data.root={corpus}"
    craftzoo("fit", f"--model={name}", *shipped, "--model.action_space=auto", *SHORT, OUT, "run")

    saved = yaml.safe_load((tmp_path / "run/config.yaml").read_text())["model"]
    assert saved["class_path"] == name
    assert (saved["init_args"]["action_space"], saved["init_args"]["width"]) == ("crafter", 96)
    assert "step 3" in craftzoo("fit", "--config=run/config.yaml", "--trainer.max_steps=3")
    craftzoo("validate", "--config=run/config.yaml")  # The config names the class.
    craftzoo("predict", *shipped, OUT, "run", f"--model_class={name}")
    assert "--model_class" in craftzoo("test", *shipped, OUT, "run", status=2)
    assert " there and " in craftzoo("fit", *shipped, *SHORT, OUT, "run", status=2)


def test_a_class_with_no_arguments_resumes_and_is_scored(craftzoo, corpus):
    data = f"--data.root={corpus}", OUT, "run"

    craftzoo("fit", "--model=mine.Fixed", *data, *SHORT)

    assert "step 3" in craftzoo("fit", "--config=run/config.yaml", "--trainer.max_steps=3")
    craftzoo("test", "--model_class=mine.Fixed", *data)


@pytest.mark.parametrize(
    "line",
    [
        "test --ckpt_path run/last.ckpt --data.root {data}",
        "segment {data} --checkpoint run/last.ckpt --out cuts",
        "play crafter/collect_wood --checkpoint run/last.ckpt --out played",
        "export run/last.ckpt --out export",
    ],
)
def test_without_model_class_its_checkpoint_is_refused(line, fitted, corpus, tmp_path, capsys):
    saved = torch.load(fitted / "last.ckpt")
    saved["craftzoo"]["class"] = "mine.Tuned"
    (tmp_path / "run").mkdir()
    torch.save(saved, tmp_path / "run/last.ckpt")

    assert main(line.format(data=corpus).split()) == 2

    assert "name the class yourself with --model_class" in capsys.readouterr().err
    assert "mine" not in sys.modules
