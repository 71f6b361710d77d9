from pathlib import Path

import pytest

from craftzoo.cli.main import main
from craftzoo.stages import sequence

PIPELINE = """
independent: true
values: {size: 8, arms: [a, b], last: --out}
stages:
  data: pack --size {size} --out {here}
  for arm in arms:
    model: fit {arm} --data.root={data}/shards --trainer.default_root_dir {here}
  other: record {last} --out {here}
  scores: test {model} --out {here}
"""
ALL = ["data", "model-a", "model-b", "other", "scores"]


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Returns the stages that ran. `run.during` has what happens while some of them do."""
    monkeypatch.chdir(tmp_path)
    Path("pipeline.yaml").write_text(PIPELINE)
    ran = []

    def run_stage(command, tick):
        folder = Path(command[-1])
        ran.append(folder.name)
        (folder / "result").touch()
        run.during.pop(folder.name, lambda: None)()
        return 0

    def run(*flags, status=0):
        before = len(ran)
        assert main(["run", "pipeline.yaml", "--out", "out", *flags]) == status
        return ran[before:]

    run.during = {}
    monkeypatch.setattr(sequence, "run_stage", run_stage)
    return run


def test_a_change_redoes_only_the_stages_that_rest_on_it(run):
    assert run() == ALL

    assert run("--set", "arms=c", "--set", "arms=a") == ["model-c", "scores"]
    assert run("--set", "size=9") == ["data", "model-a", "model-b", "scores"]


def test_a_stage_that_names_the_whole_folder_rests_on_all_before_it(run):
    Path("pipeline.yaml").write_text(PIPELINE.replace("{last}", "{out}"))
    run()

    assert run("--set", "size=9") == ALL


def test_only_runs_what_matches_and_what_that_needs(run, capsys):
    assert run("--only", "*-b") == ["data", "model-b"]
    assert run("--only", "other") == ["other"]
    assert "3 of 5 stages are done" in capsys.readouterr().out
    assert run("--only", "modle*", status=2) == []
    assert "There are: data, model-a" in capsys.readouterr().err


def test_two_runs_share_a_folder_and_neither_repeats_the_other(run):
    run.during["model-a"] = lambda: run("--only", "model-b")

    assert run() == ALL
    assert run() == []


def test_a_run_does_what_is_free_and_then_waits(run, monkeypatch, capsys):
    def interrupt(seconds):
        raise KeyboardInterrupt

    def second_run():
        assert run(status=130) == ["model-b", "other"]

    monkeypatch.setattr(sequence.time, "sleep", interrupt)
    run.during["model-a"] = second_run

    assert run() == ALL
    assert "Waiting for model-a" in capsys.readouterr().err


def test_results_that_another_run_is_using_are_not_replaced(run, capsys):
    run.during["model-a"] = lambda: run("--set", "size=9", status=2)

    assert run() == ALL
    assert "another run is using it for model-a" in capsys.readouterr().err
    assert not Path("out/superseded").exists()
