"""What `craftzoo run` itself writes holds no secret, and replaces nothing of the user's."""

import json
from pathlib import Path

import pytest

from craftzoo.cli.main import main
from craftzoo.io.files import write_text
from craftzoo.stages import sequence

PIPELINE = """
values: {roots: [data]}
stages:
  for root in roots:
    model: fit --config model.yaml --data.root={root} --trainer.default_root_dir {here}
"""


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Runs a pipeline whose stages do nothing, and returns the commands that they were given."""
    monkeypatch.chdir(tmp_path)
    Path("pipeline.yaml").write_text(PIPELINE)
    Path("model.yaml").write_text("data: {batch_size: 2}")
    Path("out").mkdir()

    def run(root="data", pipeline="pipeline.yaml", status=0):
        commands = []
        monkeypatch.setattr(sequence, "run_stage", lambda words, _: commands.append(words) or 0)
        assert main(["run", pipeline, "--out", "out", "--set", f"roots={root}"]) == status
        return commands

    return run


def test_a_secret_reaches_its_stage_and_nothing_else(run, capsys):
    root = "filecache::http://me:SECRET@127.0.0.1/d?sig=SECRET"

    (command,) = run(root)

    written = [f"{path} {path.is_file() and path.read_text()}" for path in Path("out").rglob("*")]
    assert f"--data.root={root}" in command
    assert "SECRET" not in f"{written} {capsys.readouterr()}"
    assert "filecache::http://127.0.0.1/d" in Path("out/report.html").read_text()


def test_a_new_password_or_signature_redoes_nothing_but_other_data_does(run):
    def run_with(root):
        Path("model.yaml").write_text(f"data: {{root: '{root}'}}")
        return run(root)

    assert run_with("http://me:old@127.0.0.1/d?se=1&sig=old")
    assert not run_with("http://me:new@127.0.0.1/d?se=2&sig=new")
    assert run_with("http://127.0.0.1/d?version=1")
    assert run_with("http://127.0.0.1/d?version=2")


def test_a_record_that_holds_a_password_still_counts(run):
    run("http://127.0.0.1/d")
    state = Path("out/stages.json")
    write_text(state, state.read_text().replace("http://", "http://me:old@"))

    assert not run("http://me:new@127.0.0.1/d")


@pytest.mark.parametrize("name", ["report.html", "metrics.json"])
@pytest.mark.parametrize("edited", [False, True])
@pytest.mark.filterwarnings("default:.*moved to")
def test_a_users_report_or_metrics_is_moved_aside(run, name, edited, capsys):
    if edited:
        run("other")
    Path("out", name).write_text("mine")

    run()

    assert Path("out/kept-1", name).read_text() == "mine"
    assert f"moved to out/kept-1/{name}" in capsys.readouterr().err
    assert [*json.loads(Path("out/metrics.json").read_text())["stages"]] == ["model-data"]


@pytest.mark.parametrize("name", ["stages.json", "model-data", "model-data/log.txt"])
def test_a_users_file_in_the_way_is_refused_before_any_work(run, name, capsys):
    Path("out", name).parent.mkdir(exist_ok=True)
    Path("out", name).write_text('{"mine": 1}')

    assert not run(status=2)

    assert Path("out", name).read_text() == '{"mine": 1}'
    assert "another --out" in capsys.readouterr().err


@pytest.mark.parametrize("name", ["report.html", "metrics.json", "stages.json"])
def test_a_pipeline_file_with_an_outputs_name_stays_where_it_is(run, name):
    Path("out", name).write_text(PIPELINE)

    assert not run(pipeline=f"out/{name}", status=2)

    assert Path("out", name).read_text() == PIPELINE


def test_receipts_among_the_inputs_are_no_change(run):
    Path("data").mkdir()
    Path("data/manifest.json").write_text("{}")
    run()

    Path("data/.craftzoo").mkdir()
    Path("data/.craftzoo/0123").write_text("a checksum")

    assert not run()
