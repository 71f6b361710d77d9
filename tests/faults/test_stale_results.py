"""What was made from other inputs, settings or weights is not taken for today's."""

import itertools
import json
import shutil
import signal
from functools import partial
from pathlib import Path

import pytest
import yaml

import craftzoo
from craftzoo.cli.main import main
from craftzoo.segmentation.table import read_table
from craftzoo.stages import sequence
from tests.faults.jobs import Job, at_write, die
from tests.training import tiny


@pytest.mark.slow
def test_a_kill_at_any_write_leaves_the_tables_of_one_run(home, tmp_path):
    for number in itertools.count(1):
        out = shutil.copytree(home / "segments", tmp_path / str(number))
        words = ["segment", home / "shards", "--method=fixed", "--mean_length=7", "--report=false"]
        with Job([*words, "--out", out], partial(at_write, number, die)) as job:
            status = job.status()
        tables = [*out.glob("segments.jsonl"), *out.glob("boundaries.jsonl")]
        counts = {sum(map(len, read_table(path).values())) for path in tables}
        counts |= {json.loads(path.read_text())["segments"] for path in out.glob("summary.json")}
        assert len(counts) == 1
        if status != -signal.SIGKILL:
            break
    assert (status, counts) == (0, {18})


def test_a_setting_that_is_not_in_the_weights_makes_new_results(home, tmp_path):
    def losses(focus, out):
        encoder = tiny.SETTINGS["VPT"]["encoder"] | {"focus": focus}
        policy = tiny.vpt(action_space="minecraft", encoder=encoder)
        found = craftzoo.segment(home / "shards", out=out, checkpoint=policy, report=False)
        return found.summary["heads"]

    assert losses([1, 2], tmp_path) != losses([1, 1], tmp_path) == losses([1, 1], None)


@pytest.fixture
def rerun(tmp_path, monkeypatch):
    """Runs a pipeline of one stage, which only writes a file. Returns whether that was done."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path))
    for name in (
        "play/mp4/a.mp4",
        "play/jsonl/a.jsonl",
        "far/b.mp4",
        "base.ckpt",
        "s/manifest.json",
    ):
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text("old")
    Path("play/mp4/linked").symlink_to(tmp_path / "far")
    config = {"init_from": "base.ckpt", "data": {"init_args": {"root": "s"}}}
    Path("model.yaml").write_text(yaml.safe_dump(config))

    def rerun(line, status=0):
        ran = []

        def run_stage(command, tick):
            ran.append(Path("out/only/last.ckpt").write_text("made"))
            assert not Path("out/report.html").exists()  # A kill now would leave the earlier one.
            return status

        monkeypatch.setattr(sequence, "run_stage", run_stage)
        Path("pipeline.yaml").write_text(yaml.safe_dump({"stages": {"only": line}}))
        assert main(["run", "pipeline.yaml", "--out", "out"]) == status
        return bool(ran)

    return rerun


@pytest.mark.parametrize(
    ("line", "changed", "redone"),
    [
        ("play crafter/collect_wood --checkpoint base.ckpt", "base.ckpt", True),
        ("play crafter/collect_wood --checkpoint ~/base.ckpt", "base.ckpt", True),
        ("play crafter/collect_wood --record far", "far/b.mp4", False),
        ("pack play/mp4", "play/jsonl/a.jsonl", True),
        ("segment play/mp4/a.mp4", "play/jsonl/a.jsonl", True),
        ("pack play/mp4", "far/b.mp4", True),
        ("fit --config model.yaml", "base.ckpt", True),
        ("fit --config model.yaml", "s/manifest.json", True),
        ("fit --config model.yaml --data.root far", "s/manifest.json", False),
    ],
)
def test_a_stage_is_redone_when_a_file_that_it_reads_changes(line, changed, redone, rerun):
    assert rerun(line)
    assert not rerun(line)

    Path(changed).write_text("newer")

    assert rerun(line) == redone


def test_an_input_that_was_missing_is_taken_up_when_it_arrives(rerun):
    assert rerun("pack far late.mp4", status=1)
    Path("late.mp4").write_text("here")

    assert rerun("pack far late.mp4")


def test_a_result_that_was_changed_by_hand_earns_a_warning(rerun, capsys):
    rerun("fit --config model.yaml")
    Path("out/only/last.ckpt").touch()
    rerun("fit --config model.yaml")
    assert "warning" not in capsys.readouterr().err

    Path("out/only/last.ckpt").write_text("more")

    assert not rerun("fit --config model.yaml")
    assert "last.ckpt has changed since its stage finished" in capsys.readouterr().err
