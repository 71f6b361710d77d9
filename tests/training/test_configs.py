import numpy as np
import pytest
import torch

import craftzoo
from craftzoo.cli.main import main
from craftzoo.io.config_files import find_config, shipped_configs
from craftzoo.io.yaml_files import read_yaml
from craftzoo.pipelines.pack import pack
from craftzoo.stages.plan import read_plan
from craftzoo.training.parsing import Arguments, Parser
from tests import synthetic
from tests.training.tiny import command, json_lines

PUBLISHED = {
    "vpt/1x": 70_998_654,
    "vpt/2x": 248_495_294,
    "vpt/3x": 532_504_318,
    "groot/paper": 237_167_230,
    "idm/4x": 482_330_046,
}
ON_SHARDS = ("vpt/", "groot/", "idm/")  # The rest need more, and are trained in their own tests.
VALUE_STATISTICS = 3  # Upstream counts these buffers among its parameters.


@pytest.fixture(scope="module")
def one_recording(tmp_path_factory):
    folder = tmp_path_factory.mktemp("minecraft")
    video = synthetic.write_recording(folder / "play.mp4", 50)
    assert main(["pack", str(video), "--out", str(folder / "data"), "--workers", "1"]) == 0
    return folder / "data"


@pytest.mark.parametrize("name", PUBLISHED)
def test_the_large_configs_have_the_published_sizes(name, tmp_path):
    line = ["--config", name, f"--data.root={tmp_path}", "--trainer.accelerator=cpu"]
    parser = Parser("fit", "", Arguments.split(line))

    with torch.device("meta"):
        model, _ = parser.build_parts()
    parser.build_trainer([])

    count = sum(weight.numel() for weight in model.parameters())
    assert count + VALUE_STATISTICS * (model.family != "idm") == PUBLISHED[name]


@pytest.mark.parametrize(
    "name", [n for n in shipped_configs("model") if n not in PUBLISHED and n.startswith(ON_SHARDS)]
)
def test_every_other_config_trains_a_step(name, corpus, one_recording, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    root = corpus if name.endswith("crafter") else one_recording
    if "pusht" in name or name.endswith("state"):
        state, frames = (
            np.random.default_rng(0).normal(size=(9, 3)),
            np.zeros((9, 8, 8, 3), np.uint8),
        )
        names = ("agent_x", "agent_y", "block_angle")
        pack(
            craftzoo.Episode("a", frames, state=state, state_names=names, actions=state),
            root := "data",
        )

    assert command("fit", name, "out", "--data.root", root, "--trainer.max_steps=1") == 0

    assert craftzoo.load("out/last.ckpt").family == name.split("/")[0]
    assert 0 < abs(json_lines(tmp_path / "out/curves.jsonl")[-1]["train/loss"]) < np.inf


def test_every_shipped_pipeline_names_commands_and_values_that_exist(tmp_path):
    names = shipped_configs("stages")
    if not names:
        pytest.skip("no pipeline ships")
    for path in (find_config(name, "stages") for name in names):
        config = read_yaml(path)
        unset = {name: ["x"] for name, value in config.get("values", {}).items() if value is None}

        keys = dict.fromkeys(stage.key for stage in read_plan(path, tmp_path, unset))

        assert [*keys] == [*stage_keys(config["stages"])]


def stage_keys(stages):
    for key, stage in stages.items():
        yield from stage_keys(stage) if isinstance(stage, dict) else [key]
