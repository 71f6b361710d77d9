"""The whole recipe at a tiny size, and what can be done with the policy that it leaves."""

import json
import shutil

import pytest
import torch

import craftzoo
from craftzoo.checkpoints.exported import export
from craftzoo.cli.main import main
from craftzoo.evaluation.clips import policy_prompts
from craftzoo.worlds.tasks import load_task
from tests.stages.test_shipped_pipelines import run
from tests.training import tiny

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def out(tmp_path_factory):
    folder = tmp_path_factory.mktemp("recipe")
    steps = {f"{stage}_steps": 2 for stage in ("predictor", "mineclip", "prior", "policy")}
    sizes = {"episodes": 4, "prompt_episodes": 4, "worlds": 1, "sweep": 0}
    run("steve1/recipe", folder, tasks="crafter/collect_wood crafter/place_table", **steps, **sizes)
    return folder


def fit(out, folder, *flags):
    data = ("--data.root", out / "data", "--data.table", out / "predictor/segments")
    data += ("--data.embeddings", out / "embeddings", "--trainer.limit_val_batches=0")
    return tiny.command("fit", "steve1/crafter", folder, *data, *flags)


def play(checkpoint, folder, *flags):
    words = ["--checkpoint", checkpoint, "--out", folder, "--episodes=2", "--videos=0", *flags]
    return main(["play", "crafter/collect_wood", *map(str, words)])


def test_the_recipe_reports_text_and_video_against_the_same_policy_with_no_goal(out):
    stages = json.loads((out / "metrics.json").read_text())["stages"]

    text, video = (stages[f"play_{kind}"]["metrics"] for kind in ("text", "video"))
    assert (text["settings"]["goal"], video["settings"]["goal"]) == ("text", "video")
    assert [task["text"] for task in text["tasks"]] == ["collect wood", "place table"]
    assert text["scores"]["no_prompt"] == video["scores"]["no_prompt"]
    assert [row["guidance"] for row in text["sweep"]] == [0]
    page = (out / "report.html").read_text()
    assert page.count("data:image/webp") - page.count(', playing"') == 2 + 4
    assert "“collect wood”" in page
    assert not any("truth" in word for stage in stages.values() for word in stage["command"])


def test_a_fit_keeps_its_companions_and_resumes_without_their_files(out, tmp_path):
    copies = {role: tmp_path / f"{role}.ckpt" for role in ("mineclip", "prior")}
    for role, copy in copies.items():
        shutil.copy(out / role / "last.ckpt", copy)
    flags = [f"--{role}={copy}" for role, copy in copies.items()]
    assert fit(out, tmp_path / "fit", "--trainer.max_steps=1", *flags) == 0
    mineclip, prior = map(craftzoo.load, copies.values())
    for copy in copies.values():
        copy.unlink()

    assert fit(out, tmp_path / "fit", "--trainer.max_steps=2") == 0

    goal = craftzoo.load(tmp_path / "fit/last.ckpt").encode_goal(text=["collect wood"])
    wanted = prior.sample(mineclip.encode_text(["collect wood"]), deterministic=True)
    torch.testing.assert_close(goal, wanted)


def test_companions_can_be_named_when_playing(out, tmp_path, capsys):
    assert fit(out, tmp_path, "--trainer.max_steps=1") == 0
    bare, flags = (
        tmp_path / "last.ckpt",
        [f"--{r}={out}/{r}/last.ckpt" for r in ("mineclip", "prior")],
    )

    assert play(bare, tmp_path / "play") == 2
    assert "--mineclip and --prior" in capsys.readouterr().err
    assert play(bare, tmp_path / "play", *flags) == 0


def test_companions_from_another_mineclip_are_refused_but_rounded_ones_are_not(out, tmp_path):
    policy = craftzoo.load(out / "policy/last.ckpt")
    policy.attach(mineclip=craftzoo.load(export(policy.mineclip, tmp_path / "half", half=True)))

    prior, other = (craftzoo.load(out / role / "last.ckpt") for role in ("prior", "mineclip"))
    with torch.no_grad():
        other.log_scale += 1
    with pytest.raises(craftzoo.InputError, match="different MineCLIPs"):
        policy.attach(mineclip=other)
    assert prior.hparams["embedded_by"] == policy.hparams["embedded_by"] != other.fingerprint()


def test_embeddings_of_another_mineclip_are_refused(out, tmp_path, capsys):
    saved = torch.load(out / "mineclip/last.ckpt")
    saved["state_dict"]["log_scale"] += 1
    torch.save(saved, tmp_path / "other.ckpt")

    assert fit(out, tmp_path / "fit", "--mineclip", tmp_path / "other.ckpt") == 2
    assert "another MineCLIP" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("flags", "goal", "texts", "guidance"),
    [
        (["--guidance=0.5"], "text", ["collect wood"], 0.5),
        (["--text", "eat cow", "--guidance=0"], "text", ["eat cow"], 0),
        (["--goal=none", "--guidance=2"], "none", [], None),
    ],
)
def test_play_records_what_the_policy_was_told(out, tmp_path, flags, goal, texts, guidance):
    assert play(out / "policy/last.ckpt", tmp_path, *flags) == 0

    settings = json.loads((tmp_path / "metrics.json").read_text())["settings"]
    assert (settings["goal"], settings["texts"], settings["guidance"]) == (goal, texts, guidance)


@pytest.mark.parametrize(
    ("stage", "flags", "message"),
    [
        ("predictor", ["--text", "eat cow"], "VPT reads no text"),
        ("policy", ["--text", "eat cow", "--goal=video"], "two kinds of goal"),
        ("policy", ["--guidance=nan"], "0 or more"),
        ("mineclip", [], "not a policy"),
    ],
)
def test_play_refuses_what_does_not_fit(out, tmp_path, capsys, stage, flags, message):
    assert play(out / stage / "last.ckpt", tmp_path, *flags) == 2
    assert message in capsys.readouterr().err


def test_a_tasks_own_text_is_its_prompt(out, tmp_path):
    task = tmp_path / "task.yaml"
    task.write_text("{world: crafter, event: collect_wood, steps: 2, text: chop a tree}")
    policy = craftzoo.load(out / "policy/last.ckpt")

    assert policy_prompts(policy, "text", load_task(task), [], 0) == ["chop a tree"]


def test_rollouts_during_a_fit_need_the_companions_from_its_start(out, tmp_path, capsys):
    flags = ["--trainer.callbacks+=craftzoo.callbacks.rollout.Rollouts", "--trainer.max_steps=1"]
    flags += ["--trainer.callbacks.tasks=[crafter/place_table]", "--trainer.callbacks.episodes=1"]

    assert fit(out, tmp_path, *flags) == 2
    assert "holds no mineclip" in capsys.readouterr().err
    assert fit(out, tmp_path, *flags, "--init_from", out / "policy/last.ckpt") == 0
    assert "rollout/success_rate" in (tmp_path / "curves.jsonl").read_text()
