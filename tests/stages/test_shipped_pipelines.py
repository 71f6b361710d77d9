"""The pipelines that ship, at a small size and with their stages in this process."""

import json

import pytest

import craftzoo
from craftzoo.cli.main import main
from craftzoo.io.config_files import find_config
from craftzoo.segmentation.table import read_table
from craftzoo.stages.plan import read_plan
from craftzoo.stages.report import write_run_report


def run(name, out, **values):
    overrides = {key: str(value).split() for key, value in values.items()}
    stages = read_plan(find_config(name, "stages"), out, overrides)
    for stage in stages:
        assert main(stage.command) == 0, stage.name
    write_run_report(out, [(stage.name, stage.command, out / stage.name, 1.0) for stage in stages])
    return json.loads((out / "metrics.json").read_text())["stages"]


@pytest.mark.slow
def test_the_demo_goes_from_nothing_to_a_report(tmp_path):
    sizes = {"episodes": 6, "prompt_episodes": 8, "predictor_steps": 2, "policy_steps": 2}

    metrics = run("demo", tmp_path, worlds=1, **sizes)

    assert metrics["predictor"]["segments"]["recordings"] == 6
    played = metrics["play"]["metrics"]
    assert played["settings"]["held_out"] is True
    assert set(played["scores"]) == {"right_prompt", "wrong_prompts", "no_prompt"}
    assert [len(task["by_prompt"]) for task in played["tasks"]] == [8] * 8
    page = (tmp_path / "report.html").read_text()
    assert page.count("data:image/webp") == 16 + 12
    assert page.count("Five frames") == page.count(', playing"') == 12
    for heading in ("Training: predictor", "Training: policy", "Prompt by outcome"):
        assert heading in page


@pytest.mark.slow
def test_the_planners_policy_goes_from_nothing_to_a_score(tmp_path):
    fits = ("predictor", "mineclip", "prior", "policy", "correction", "success")
    sizes = {f"{fit}_steps": 2 for fit in fits} | {"worlds": 1}
    sizes["episodes"] = 6  # The sixth finds a diamond, which the policy must have heard of.
    sizes |= {f"{kind}_episodes": 3 for kind in ("own", "practice", "success")}

    metrics = run("agents/long_tasks", tmp_path, cuts="sbd", tasks="achievements", **sizes)

    assert metrics["demonstrator-achievements"]["metrics"]["crafter_score"] > 10
    assert metrics["planner-sbd-achievements"]["metrics"]["settings"]["agent"] == "planner"
    assert "<br>score" in (tmp_path / "report.html").read_text()


def test_the_minecraft_pipeline_runs_on_a_real_recording(samples, tmp_path):
    video = samples / "recordings/wood.mp4"

    metrics = run(
        "minecraft", tmp_path, recordings=video, mean_length=40, fit_options="--trainer.max_steps 2"
    )

    gap = metrics["predictor"]["segments"]["method"]["gap"]
    from_file = craftzoo.segment(video, checkpoint=tmp_path / "predictor/last.ckpt", gap=gap)
    assert read_table(tmp_path / "predictor/segments") == from_file.segments
    assert from_file.summary["mean_length"] == pytest.approx(40, rel=0.1)
    assert craftzoo.load(tmp_path / "policy/last.ckpt").takes_goal
