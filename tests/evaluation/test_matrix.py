import json
import shutil

import pytest

from craftzoo.cli.main import main
from craftzoo.pipelines.record import record
from tests.agents.policies import save, tiny_vpt

EVENTS = ["collect_wood", "collect_sapling"]


def record_with(seed, out, episodes):
    settings = {"steps": 30, "skills": EVENTS, "climb": 0, "varied_starts": 0, "workers": 1}
    record("crafter", out, episodes=episodes, seed=seed, **settings)


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    folder = tmp_path_factory.mktemp("made")
    for name, seed, episodes in (("data", 0, 5), ("same_seed", 0, 3), ("other_seed", 1, 3)):
        record_with(seed, folder / name, episodes)
    for event in EVENTS:
        (folder / f"{event}.yaml").write_text(f"world: crafter\nevent: {event}\nsteps: 2")
    save(tiny_vpt("minecraft"), folder / "minecraft.ckpt")
    fit = "fit --config groot/crafter --data.root data --data.table data/truth.jsonl"
    small = "--trainer.max_steps 1 --trainer.accelerator cpu --trainer.default_root_dir fit"
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        assert main(f"{fit} {small}".split()) == 0
    return folder


@pytest.fixture
def matrix(made, craftzoo, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(made, tmp_path / "here"))
    tasks = [f"{event}.yaml" for event in EVENTS]

    def run(words, status=0):
        line = "matrix", *tasks, "--episodes", 1, "--out", tmp_path / "out", *words.split()
        return craftzoo(*line, status=status)

    return run


def held_out(out):
    return json.loads((out / "metrics.json").read_text())["settings"]["held_out"]


@pytest.mark.parametrize(
    ("words", "verdict", "printed", "shown"),
    [
        ("fit/last.ckpt --prompts other_seed", True, "are held out from data", "are held out"),
        ("fit/last.ckpt --prompts same_seed", False, "3 of their 3 recordings", "not held out"),
        ("crafter-groot --prompts same_seed", None, "--trained_on", "was not checked"),
        ("crafter-groot --prompts data --trained_on same_seed", False, "3 of their 5", "not held"),
    ],
)
def test_it_says_whether_the_prompts_are_held_out(matrix, tmp_path, words, verdict, printed, shown):
    assert printed in matrix(f"--checkpoint {words}")

    assert held_out(tmp_path / "out") is verdict
    assert shown in (tmp_path / "out/report.html").read_text()


def test_the_training_shards_are_known_by_their_content_and_not_their_place(matrix, tmp_path):
    shutil.move("data", "moved")
    record_with(2, "data", 1)

    matrix("--checkpoint fit/last.ckpt --prompts same_seed")
    assert held_out(tmp_path / "out") is None
    matrix("--checkpoint fit/last.ckpt --prompts moved")
    assert held_out(tmp_path / "out") is False


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("crafter-vpt", "crafter-vpt: VPT takes no prompt"),
        ("crafter-groot --baseline minecraft.ckpt", "minecraft.ckpt: The policy's action space"),
        ("crafter-steve1 --seed -1", "The seed must be"),
        ("crafter-steve1 --device abacus", "'abacus' cannot be used"),
        ("crafter-steve1 --trained_on data", "serves to check --prompts"),
    ],
)
def test_what_cannot_be_played_is_refused_before_any_of_it_is(matrix, tmp_path, words, message):
    assert message in matrix(f"--checkpoint {words}", status=2)

    assert not (tmp_path / "out").exists()


def test_it_needs_two_tasks(craftzoo, tmp_path):
    line = "matrix", "crafter/eat_cow", "--checkpoint", "crafter-groot", "--out", tmp_path

    assert "two or more tasks" in craftzoo(*line, status=2)


def test_a_tilde_is_the_home_folder(matrix, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))

    matrix("--checkpoint crafter-steve1 --out=~/mine")

    assert (tmp_path / "mine/report.html").exists()
