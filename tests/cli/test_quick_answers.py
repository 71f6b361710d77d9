"""What needs no neural network never imports PyTorch, which takes seconds."""

import os
import shutil
import subprocess
import sys

import pytest

import craftzoo
from craftzoo.checkpoints.locating import file_states, remembering
from craftzoo.checkpoints.registry import BUNDLED
from craftzoo.pipelines.record import record

PROGRAM = """
import sys
from craftzoo.cli.main import main
for line in sys.argv[1:]:
    status = main(line.split())
    heavy = {"matplotlib", "sklearn", "scipy.stats", "httpx"} if status == 2 else set()
    assert not {"torch", "lightning", *heavy} & sys.modules.keys(), line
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
    "fit --config groot/crafter --data.table nowhere": "no such segment table",
    "segment good --checkpoint crafter-vpt --model_file x.model --out o": "x.model: no such file",
    "play crafter/eat_cow --checkpoint crafter-groot --prompt x.mp4 --out o": "x.mp4: No such file",
    "matrix crafter --checkpoint crafter-groot --prompts nowhere --out o": "nowhere: not a folder",
    "matrix lost --checkpoint crafter-groot --prompts good --out o": "lost: no such task",
    "trial lost --checkpoint crafter-groot --out o": "lost: no such task",
    "skills build good --table nowhere --out o": "no such segment table",
    "score nowhere --truth nowhere": "no such segment table",
    "table nowhere": "metrics.json: cannot be read",
    "review nowhere": "it has no segments.jsonl",
    "run nowhere --out o": "nowhere: no such config",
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


@pytest.mark.parametrize("change", ["nothing", "the file", "the file while loading", "the class"])
def test_a_digest_is_reused_only_for_the_same_model(tmp_path, change):
    (weights := tmp_path / "last.ckpt").write_bytes(b"1")
    assert remembering(weights)("weights", lambda: "old") == "old"

    if change == "the file":
        weights.write_bytes(b"22")
    recall = remembering(weights, "mine.Reflex" if change == "the class" else None)
    if change == "the file while loading":
        weights.write_bytes(b"22")

    assert recall("weights", lambda: "new") == ("old" if change == "nothing" else "new")
    if change == "the file while loading":  # Which version was loaded is unknown.
        assert remembering(weights)("weights", lambda: "newer") == "newer"


def test_an_empty_name_is_not_the_current_folder(tmp_path, monkeypatch):
    (tmp_path / "notes.txt").touch()
    monkeypatch.chdir(tmp_path)

    assert [remembering("")("weights", name.lower) for name in "AB"] == ["a", "b"]
