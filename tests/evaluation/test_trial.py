import json

import pytest
import torch

from craftzoo.cli.main import main
from craftzoo.errors import InputError
from craftzoo.evaluation.trial import trial
from craftzoo.zoo.vpt import VPT
from tests.agents.policies import ENCODER, SIZES, save, tiny_vpt


class Reader(VPT):
    """A user's policy that reads text, and notes what it is told."""

    takes_goal = takes_text = True
    told = []  # noqa: RUF012

    def encode_goal(self, *, video=None, text=None):
        self.told.extend(text)
        return torch.zeros(len(text), 1)

    def predict(self, features, first=None, memory=None, goal=None):
        return super().predict(features, first, memory)


@pytest.fixture
def task(tmp_path):
    path = tmp_path / "drag.yaml"
    path.write_text("world: crafting\nevent: success\nsteps: 2\nstart: {instruction: coal to 36}")
    return str(path)


def test_a_users_policy_is_told_the_right_and_the_wrong_instructions(task, tmp_path):
    policy = Reader(action_space="minecraft", encoder=ENCODER, **SIZES)
    checkpoint = save(policy, tmp_path / "reader.ckpt")
    line = f"trial {task} --control {task} --groups 1 --episodes 1 --out {tmp_path}/out"

    assert main(f"{line} --checkpoint {checkpoint} --model_class {__name__}.Reader".split()) == 0

    right, other_item, other_slot = (text.split(" to ") for text in Reader.told)
    assert right == ["coal", "36"]
    assert other_item[0] != "coal" == other_slot[0]
    assert other_slot[1] != "36" == other_item[1]
    assert json.loads((tmp_path / "out/metrics.json").read_text())["name"] == "Reader"


def test_a_policy_without_a_goal_is_scored_but_has_no_control(task, tmp_path):
    checkpoint = save(tiny_vpt("minecraft"), tmp_path / "vpt.ckpt")
    same = {"checkpoint": str(checkpoint), "groups": 1, "episodes": 2}

    assert trial([task], tmp_path / "out", **same)["tasks"][0]["verdicts"] == ["out_of_time"] * 2
    with pytest.raises(InputError, match="reads no instruction"):
        trial([task], tmp_path / "out", control=[task], **same)
