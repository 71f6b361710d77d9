import json

import numpy as np
import pytest

import craftzoo
from craftzoo.agents.prompts import demonstrator_clips
from craftzoo.agents.rollout import DemonstratorAgent, rollout
from craftzoo.cli.main import main
from craftzoo.corpus.inputs import find_sources
from craftzoo.errors import InputError
from craftzoo.pipelines.record import record
from craftzoo.recordings.video.writing import write_video
from craftzoo.worlds.tasks import load_task
from tests import conformance
from tests.agents.policies import save, tiny_groot, tiny_vpt


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("files")
    save(tiny_vpt(), folder / "vpt.ckpt")
    save(tiny_vpt("minecraft"), folder / "minecraft.ckpt")
    save(tiny_groot(), folder / "groot.ckpt")
    record("crafter", folder / "recorded", episodes=1, steps=30, climb=1, workers=1)
    write_video(folder / "clip.mp4", np.zeros((3, 48, 80, 3), np.uint8), 5)
    return folder


def play(arguments, out):
    return main(f"play crafter/collect_wood --episodes 3 --out {out} {arguments}".split())


def test_metrics_and_enlarged_videos_are_written_and_replaced(tmp_path, capsys):
    assert play("--agent demonstrator", tmp_path) == 0
    assert play("--agent demonstrator --videos 1 --seed 2", tmp_path) == 0

    metrics = json.loads((tmp_path / "metrics.json").read_text())
    counts = [outcome["events"]["collect_wood"] for outcome in metrics["outcomes"]]
    assert metrics["success_rate"] == 1
    assert metrics["events"]["collect_wood"]["mean"] == pytest.approx(np.mean(counts))
    assert metrics["settings"]["seed"] == 2
    assert "success in 100% of 3 episodes" in capsys.readouterr().out
    (video,) = tmp_path.rglob("*.mp4")
    assert craftzoo.read(video).frames[:].shape == (31, 384, 384, 3)
    with pytest.raises(InputError, match="No recordings"):
        find_sources(tmp_path)


@pytest.mark.parametrize(
    "arguments", ["vpt.ckpt", "groot.ckpt", "groot.ckpt --prompt clip.mp4 recorded"]
)
def test_a_checkpoint_plays_the_same_way_twice(files, tmp_path, monkeypatch, arguments):
    monkeypatch.chdir(files)

    for name in "ab":
        assert play(f"--videos 0 --checkpoint {arguments}", tmp_path / name) == 0

    first, second = ((tmp_path / name / "metrics.json").read_text() for name in "ab")
    assert first == second
    assert any(outcome["events"] for outcome in json.loads(first)["outcomes"])


def test_openais_weights_play_with_a_model_file_of_another_stem(tmp_path, capsys):
    weights = conformance.publish(conformance.manifest("vpt_tiny"), tmp_path)
    settings = weights.with_suffix(".model").rename(tmp_path / "base.model")
    (task := tmp_path / "short.yaml").write_text("world: crafting\nevent: success\nsteps: 2")
    line = f"play {task} --episodes 1 --out {tmp_path} --checkpoint {weights}"

    assert main(f"{line} --model_file {tmp_path}/missing.model".split()) == 2
    assert "missing.model" in capsys.readouterr().err
    assert main(f"{line} --model_file {settings}".split()) == 0

    metrics = json.loads((tmp_path / "metrics.json").read_text())
    assert metrics["settings"]["model_file"] == str(settings)


def test_a_crafting_policy_cannot_be_given_goals(craftzoo, tmp_path):
    flat = "--agent", "flat", "--checkpoint", "crafting-task1", "--out", tmp_path

    assert "and no other goal" in craftzoo("play", "crafting/task1", *flat, status=2)


def test_default_prompts_come_from_other_worlds():
    task = load_task("crafter/collect_wood")
    played = rollout(task, DemonstratorAgent(), episodes=8, keep=8)

    clips = demonstrator_clips(task, seed=0)

    assert len({clip[0].tobytes() for clip in [*clips, *(o.frames for o in played)]}) == 16
    wood_slot = np.s_[49:56, 35:42]
    assert all((clip[-2][wood_slot] == clip[0][wood_slot]).all() for clip in clips)
    assert all((clip[-1][wood_slot] != clip[0][wood_slot]).any() for clip in clips)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("", "needs --checkpoint"),
        ("--checkpoint minecraft.ckpt", "minecraft.ckpt: The policy's action space is minecraft"),
        ("--checkpoint vpt.ckpt --prompt clip.mp4", "takes no prompt"),
        ("--checkpoint vpt.ckpt --device abacus", "device 'abacus' cannot be used"),
        ("--checkpoint groot.ckpt --prompt missing.mp4", "missing.mp4"),
        ("--checkpoint groot.ckpt --prompt .", "no truth.jsonl"),
        ("--agent demonstrator --record clip.mp4", "clip.mp4: this is a file"),
        ("--agent planer", "Did you mean 'planner'"),
        ("--agent demonstrator --checkpoint vpt.ckpt", "takes no --checkpoint"),
    ],
)
def test_what_cannot_be_played_is_refused(files, tmp_path, monkeypatch, capsys, arguments, message):
    monkeypatch.chdir(files)

    assert play(arguments, tmp_path / "out") == 2

    assert message in capsys.readouterr().err
    assert not (tmp_path / "out").exists()
