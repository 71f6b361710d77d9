import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
import torch
import yaml

from craftzoo.cli.main import main
from craftzoo.stages import sequence
from tests import synthetic
from tests.training.tiny import json_lines

PIPELINE = """
values: {input: null, size: 8, steps: 5}
stages:
  data: pack {input} --size={size} --out {here}
  model: fit --config {input}.yaml --data.root {data} --trainer.max_steps {steps}
  scores: "test --model.encoder '{kind: patch}' --ckpt_path {model}/last.ckpt"
"""


@pytest.fixture
def pipeline(tmp_path, monkeypatch):
    """Runs `PIPELINE` with stages that only note their command, and returns those that ran."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sequence, "write_run_report", lambda *_: {})
    Path("pipeline.yaml").write_text(PIPELINE)
    Path("my play").mkdir()
    Path("my play/a.mp4").write_text("a")
    Path("my play.yaml").write_text("trainer: {max_epochs: 1}")

    def run(*flags, out="out", exits=None, status=0):
        commands = []

        def run_stage(command, tick):
            commands.append(command)
            folder = {"pack": "data", "fit": "model", "test": "scores"}[command[0]]
            with Path(out, folder, "attempts").open("a") as file:
                file.write("x")
            return (exits or {}).get(command[0], 0)

        monkeypatch.setattr(sequence, "run_stage", run_stage)
        line = ["run", "pipeline.yaml", "--out", out, "--set", "input=my play", *flags]
        assert main(line) == status
        run.commands = commands
        return [command[0] for command in commands]

    return run


def test_values_and_folders_fill_in_whole_words(pipeline):
    pipeline("--set", "steps=7")

    data, model, scores = pipeline.commands
    assert data == ["pack", "my play", "--size=8", "--out", "out/data"]
    assert model[-3:] == ["out/data", "--trainer.max_steps", "7"]
    assert scores[2:] == ["{kind: patch}", "--ckpt_path", "out/model/last.ckpt"]


def test_finished_stages_are_skipped_even_after_a_move(pipeline):
    assert pipeline() == ["pack", "fit", "test"]
    assert pipeline() == []
    Path("out").rename("moved")
    assert pipeline(out="moved") == []


def test_a_changed_stage_and_those_after_it_start_afresh_and_nothing_is_deleted(pipeline):
    pipeline()
    Path("out/model/notes.txt").write_text("mine")

    assert pipeline("--set", "steps=6", exits={"fit": 2}, status=2) == ["fit"]
    assert pipeline("--set", "steps=6") == ["fit", "test"]

    assert Path("out/model/attempts").read_text() == "xx"  # It resumed, but not from the first.
    assert Path("out/scores/attempts").read_text() == "x"
    assert Path("out/superseded/model-1/notes.txt").read_text() == "mine"


@pytest.mark.parametrize(
    ("change", "redone"),
    [
        (lambda: Path("my play/b.mp4").write_text("b"), ["pack", "fit", "test"]),
        (lambda: Path("my play.yaml").write_text("trainer: {max_epochs: 2}"), ["fit", "test"]),
        (lambda: Path("my play.yaml").write_text("trainer: {max_epochs: 1}  # one"), []),
        (lambda: Path("out/model").rename("elsewhere"), ["fit", "test"]),
        (lambda: Path("my play").rename("elsewhere"), []),
    ],
)
def test_changed_inputs_configs_and_missing_results_are_noticed(change, redone, pipeline):
    pipeline()
    change()
    assert pipeline() == redone


@pytest.mark.parametrize("in_config", [False, True])
def test_an_edit_to_the_users_own_class_redoes_its_stage(in_config, pipeline):
    if in_config:
        Path("my play.yaml").write_text("model: {class_path: mine.Reflex}")
    else:
        Path("pipeline.yaml").write_text(PIPELINE.replace("fit ", "fit --model=mine.Reflex "))
    Path("mine.py").write_text("WIDTH = 1")
    pipeline()

    Path("mine.py").touch()
    assert pipeline() == []
    Path("mine.py").write_text("WIDTH = 2")
    assert pipeline() == ["fit", "test"]


def test_a_stage_with_some_failed_inputs_is_done_but_shows_in_the_status(pipeline):
    assert pipeline(exits={"pack": 1}, status=1) == ["pack", "fit", "test"]
    assert pipeline(status=1) == []


def test_a_folder_with_other_files_is_left_alone(pipeline, capsys):
    Path("out/model").mkdir(parents=True)
    Path("out/model/thesis.tex").touch()

    assert pipeline(status=2) == []

    assert "not made by this pipeline" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("stages: [", "not valid YAML"),
        ("model: {}", "not a pipeline"),
        ("stages: {a: pack, a: fit}", "'a' is given twice"),
        ("stages: {a: pack}", "no value 'input'"),
        ("values: {input: 1, b: null}\nstages: {a: pack}", "--set b=VALUE"),
        ("values: {input: 1}\nstages: {../a: pack}", "cannot be a name"),
        ("values: {input: 1}\nstages: {input: pack}", "is taken"),
        ("values: {input: 1}\nstages: {a: pack, b: ls}", "'ls' is not a command for a stage"),
        ("values: {input: 1}\nstages: {a: pack, b: ''}", "'' is not a command for a stage"),
        ("values: {input: 1}\nstages: {a: pack, b: [fit]}", "must be one command line"),
        ("values: {input: 1}\nstages: {a: pack, b: recrod}", "Did you mean 'record'?"),
        ("values: {input: 1}\nstages: {a: pack, b: skills build --tabel x}", "mean --table?"),
        ("values: {input: 1}\nstages: {a: 'pack {b}', b: fit}", "{b} is not a value"),
        ("values: {input: 1}\nstages: {a: pack, b: fit --config vpt/no}", "no such config"),
    ],
)
def test_a_bad_pipeline_is_refused_before_any_stage(text, message, pipeline, capsys):
    Path("pipeline.yaml").write_text(text)

    assert pipeline(status=2) == []

    assert message in capsys.readouterr().err


@pytest.mark.slow
def test_a_run_killed_within_a_two_process_fit_finishes_when_started_again(config, tmp_path):
    synthetic.write_recording(tmp_path / "play.mp4", 40)
    fit = (
        f"fit --config {config} --model.action_space minecraft --data.root {{data}} "
        "--trainer.devices 2 --trainer.max_steps 60 --trainer.log_every_n_steps 10 "
        "--checkpoint_seconds 0 --trainer.default_root_dir {here}"
    )
    stages = {"data": f"pack {tmp_path}/play.mp4 --out {{here}}", "vpt": fit}
    (tmp_path / "two.yaml").write_text(yaml.safe_dump({"stages": stages}))
    out, last = tmp_path / "out", tmp_path / "out/vpt/last.ckpt"
    line = ["run", str(tmp_path / "two.yaml"), "--out", str(out)]

    with subprocess.Popen([sys.executable, "-m", "craftzoo", *line], stderr=subprocess.PIPE) as run:
        while not last.exists() and run.poll() is None:
            time.sleep(0.01)
        os.kill(run.pid, signal.SIGKILL)
        run.communicate(timeout=30)  # The pipe stays open for as long as any rank lives.
    assert torch.load(last)["global_step"] < 60

    assert main(line) == 0

    assert torch.load(last)["global_step"] == 60
    assert [row["step"] for row in json_lines(out / "vpt/curves.jsonl")] == [*range(10, 61, 10)]
    assert json.loads((out / "metrics.json").read_text())
    assert (out / "report.html").exists()


@pytest.mark.slow
def test_a_terminated_run_lets_its_fit_save(config, tmp_path):
    fit = (
        f"fit --config {config} --trainer.default_root_dir {{here}} "
        "--trainer.callbacks+=tests.training.tiny.AwaitsTermination"
    )
    (tmp_path / "long.yaml").write_text(yaml.safe_dump({"stages": {"vpt": fit}}))
    line = ["run", str(tmp_path / "long.yaml"), "--out", str(tmp_path / "out")]

    with subprocess.Popen([sys.executable, "-m", "craftzoo", *line]) as run:
        while not (tmp_path / "out/vpt/waiting").exists() and run.poll() is None:
            time.sleep(0.01)
        run.terminate()

    assert run.returncode == 143
    assert torch.load(tmp_path / "out/vpt/last.ckpt")["global_step"] > 0
