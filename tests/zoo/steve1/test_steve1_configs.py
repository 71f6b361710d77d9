"""The Minecraft configs. That of Crafter is trained by the recipe's tests."""

import pytest
import torch

import craftzoo
from craftzoo.cli.main import main
from craftzoo.training.parsing import Arguments, Parser
from craftzoo.zoo.mineclip import MineCLIP
from tests import conformance, synthetic
from tests.agents.policies import save
from tests.training.tiny import command, json_lines


def test_the_papers_config_has_the_published_size():
    line = ["--config=steve1/paper", "--data.root=x", "--data.embeddings=x"]
    parser = Parser("fit", "", Arguments.split([*line, "--trainer.accelerator=cpu"]))

    with torch.device("meta"):
        model, _ = parser.build_parts()
    parser.build_trainer([])

    count = sum(tensor.numel() for tensor in model.state_dict().values())
    assert count == conformance.manifest("steve1")["parameters"]


def test_the_small_config_trains_on_random_goals_from_a_vpt_that_is_then_deleted(tmp_path):
    data, embeddings, vpt = tmp_path / "data", tmp_path / "embeddings", tmp_path / "vpt/last.ckpt"
    video = synthetic.write_recording(tmp_path / "play.mp4", 50)
    parts = {"encoder": {"kind": "patch", "features": 512}, "pool": {"kind": "avg"}}
    text = {"tokenizer": {"kind": "words"}, "text_width": 8, "text_blocks": 1}
    mineclip = save(MineCLIP(**parts, **text), tmp_path / "mineclip.ckpt")
    assert main(["pack", str(video), f"--out={data}", "--workers=1"]) == 0
    assert main(["embed", str(data), f"--checkpoint={mineclip}", f"--out={embeddings}"]) == 0
    flags = "--data.root", data, "--trainer.max_steps=1"
    assert command("fit", "vpt/small", vpt.parent, *flags) == 0
    flags += "--data.embeddings", embeddings, "--init_from", vpt, "--mineclip", mineclip

    assert command("fit", "steve1/small", tmp_path / "out", *flags) == 0

    vpt.unlink()
    policy = craftzoo.load(tmp_path / "out/last.ckpt")
    assert policy.goal.weight.any()
    assert json_lines(tmp_path / "out/curves.jsonl")[-1]["train/loss"] > 0
    assert policy.encode_goal(video=torch.zeros(1, 20, 36, 64, 3).byte()).shape == (1, 512)
    with pytest.raises(craftzoo.InputError, match="holds no prior"):
        policy.encode_goal(text=["chop a tree"])
