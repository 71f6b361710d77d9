import sys
from pathlib import Path

import pytest
import torch

import craftzoo
from tests.paths import STORED
from tests.training import tiny

FIXTURES = STORED / "checkpoints"


@pytest.mark.parametrize(("family", "expected"), [("vpt", 19.85690), ("groot", 20.81538)])
def test_format_1_always_opens_and_computes_the_same(family, expected):
    policy = craftzoo.load(FIXTURES / f"{family}-1.ckpt")
    frames = (torch.arange(7 * 6 * 8 * 3) * 37 % 251).to(torch.uint8).view(1, 7, 6, 8, 3)
    goal = policy.encode_goal(video=frames) if policy.takes_goal else None

    loss = policy.nll(frames, {"action": torch.arange(7)[None]}, goal=goal)

    assert loss.sum().item() == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"craftzoo": {"format": 1, "family": "mine.Model"}}, "name the class yourself"),
        ({"craftzoo": None}, "not a checkpoint that craftzoo wrote"),
        ({"hyper_parameters": {"depth": 3}}, "describe no model"),
        ({"state_dict": None}, "weights are missing"),
        ({"extra": Path()}, "refused"),
    ],
)
def test_a_checkpoint_that_cannot_be_used_is_explained(change, message, fitted, tmp_path):
    torch.save(torch.load(fitted / "last.ckpt") | change, tmp_path / "changed.ckpt")

    with pytest.raises(craftzoo.InputError, match=message):
        craftzoo.load(tmp_path / "changed.ckpt")


def test_a_class_that_a_checkpoint_names_is_not_imported(config, fitted, tmp_path, monkeypatch):
    (tmp_path / "named_in_checkpoint.py").write_text("class Model: ...")
    monkeypatch.syspath_prepend(tmp_path)
    saved = torch.load(fitted / "last.ckpt")
    saved["hyper_parameters"]["_class_path"] = "named_in_checkpoint.Model"
    torch.save(saved, tmp_path / "named.ckpt")

    for command in ("test", "fit"):
        assert tiny.command(command, config, tmp_path, "--ckpt_path", tmp_path / "named.ckpt") == 0

    assert "named_in_checkpoint" not in sys.modules
