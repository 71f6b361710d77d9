"""What needs no neural network never imports PyTorch, which takes seconds."""

import os
import shutil
import subprocess
import sys

import pytest

import craftzoo
from craftzoo.checkpoints.locating import file_states
from craftzoo.checkpoints.registry import BUNDLED
from craftzoo.pipelines.record import record

PROGRAM = """
import sys
from craftzoo.cli.main import main
for line in sys.argv[1:]:
    status = main(line.split())
    assert not {"torch", "lightning"} & sys.modules.keys(), line
    print("status", status)
"""
MISTAKES = {
    "segment nowhere --checkpoint crafter-vpt --out o": "nowhere: No such file",
    "segment bad --checkpoint crafter-vpt --out o": "Did you mean 'heads'",
    "segment good --checkpoint lost.ckpt --out o": "lost.ckpt: no such checkpoint",
    "pack bad --out p": "Did you mean 'heads'",
    "label nowhere --checkpoint crafter-vpt --out o": "nowhere: No such file",
    "embed nowhere --checkpoint crafter-steve1 --out o": "no manifest.json",
    "play crafter/diamond --checkpoint crafter-stve1 --out o": "such as crafter-steve1",
    "fit --config vpt/crafer": "Did you mean 'vpt/crafter'",
    "fit --config vpt/crafter --data.rooot x": "Did you mean '--data.root'",
    "fit --config vpt/crafter --model.lerning_rate=1": "Did you mean '--model.learning_rate'",
    "test --config vpt/crafter --trainer.max_stpes 3": "Did you mean '--trainer.max_steps'",
    "fit --config vpt/crafter --data.root nowhere": "no manifest.json",
    "fit --config vpt/crafter --init_from lost.ckpt": "lost.ckpt: no such checkpoint",
}


def run_lines(folder, *lines):
    done = subprocess.run(
        [sys.executable, "-c", PROGRAM, *lines], cwd=folder, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    statuses = [line for line in done.stdout.splitlines() if line.startswith("status")]
    return [int(line.split()[1]) for line in statuses], done.stderr


@pytest.fixture
def folder(tmp_path):
    rows = "".join(f"{step % 7},{step // 20 % 2}\n" for step in range(120))
    for name, game in (("good", "state: [x, y]\nfps: 10"), ("bad", "headz: {}")):
        (tmp_path / name).mkdir()
        (tmp_path / name / "game.yaml").write_text(f"name: toy\n{game}\n")
        (tmp_path / name / "take.csv").write_text(f"x,y\n{rows}")
    return tmp_path


def test_mistakes_are_refused_without_it(folder):
    statuses, errors = run_lines(folder, *MISTAKES)

    assert statuses == [2] * len(MISTAKES)
    for message, expected in zip(errors.split("error: ")[1:], MISTAKES.values(), strict=True):
        assert expected in message


def test_tables_of_state_and_finished_runs_do_without_it(folder):
    record("crafter", folder / "data", episodes=1, steps=20)
    craftzoo.segment(folder / "data", checkpoint="crafter-vpt", out=folder / "done")
    (folder / "plan.yaml").write_text("stages:\n  cut: segment good --report false --out {here}\n")
    lines = ["segment good --out cuts", "score cuts --truth cuts", "pack good --out packed"]
    lines += ["segment data --checkpoint crafter-vpt --out done", *["run plan.yaml --out run"] * 2]

    assert run_lines(folder, *lines)[0] == [0] * len(lines)


def test_weights_are_hashed_again_only_when_their_file_changes(tmp_path, monkeypatch):
    record("crafter", tmp_path / "data", episodes=1, steps=20)
    weights = shutil.copytree(BUNDLED / "crafter-vpt", tmp_path / "model") / "model.safetensors"
    hashed = []
    monkeypatch.setattr(
        "craftzoo.inference.predictor.weights_key", lambda _: hashed.append(1) or "k"
    )

    for gap in (1, 2):
        craftzoo.segment(tmp_path / "data", checkpoint=weights.parent, gap=gap)
    assert len(hashed) == 1
    dates = weights.stat()
    weights.write_bytes(weights.read_bytes())
    os.utime(weights, ns=(dates.st_atime_ns, dates.st_mtime_ns))
    craftzoo.segment(tmp_path / "data", checkpoint=weights.parent, gap=1)

    assert len(hashed) == 2
    before = file_states(weights.with_name("config.json"))
    weights.touch()
    assert file_states(weights.with_name("config.json")) != before
