import json
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest

import craftzoo
from craftzoo.cli.main import main
from craftzoo.datamodules import Shards
from craftzoo.errors import InputError
from craftzoo.pipelines.play import play
from craftzoo.pipelines.record import record
from craftzoo.segmentation.table import read_table
from craftzoo.zoo.vpt import VPT
from tests.agents.policies import ENCODER, SIZES, save, tiny_groot, tiny_vpt
from tests.contracts.corridor import Corridor

TASK = "world: mine.Corridor\nevent: exit\nsteps: 12\nstart: {length: 5}\n"
VARIANTS = """

class NoExpert(Corridor):
    expert_action = World.expert_action


class NoStart(Corridor):
    def __init__(self):
        super().__init__()
"""


@pytest.fixture(autouse=True)
def users_folder(tmp_path, monkeypatch):
    source = Path(__file__).with_name("corridor.py").read_text()
    (tmp_path / "mine.py").write_text(source + VARIANTS)
    (tmp_path / "walk.yaml").write_text(TASK)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    sys.modules.pop("mine", None)
    yield
    sys.modules.pop("mine", None)


@pytest.mark.slow
def test_the_installed_command_plays_and_records_a_world_in_the_current_folder(installed):
    installed("play", "walk.yaml", "--agent", "demonstrator", "--episodes", 2, "--out", "played")
    installed("record", "walk.yaml", "--episodes", 3, "--workers", 2, "--out", "shards")

    assert json.loads(Path("played/metrics.json").read_text())["success_rate"] == 1
    assert len(list(Path("played/videos").glob("*.mp4"))) == 2
    assert len(Shards("shards").names) == 3


@pytest.mark.parametrize(("subject", "length"), [("walk.yaml", 5), ("mine.Corridor", 6)])
def test_the_expert_is_recorded_frame_by_frame(subject, length):
    record(subject, "shards", episodes=2, workers=1)

    for name, (segment,) in read_table(Path("shards/truth.jsonl")).items():
        episode = Shards("shards").read(name)
        places = episode.frames[:][:, 0, :, 0].argmax(axis=1) // 4
        assert places.tolist() == list(range(places[0], length + 1))
        assert episode.actions["move"].tolist() == [2] * (len(episode) - 1) + [0]
        assert (segment.label, segment.events) == ("exit", ("exit",))


def test_noise_replaces_some_of_the_experts_actions():
    record("walk.yaml", "shards", episodes=4, noise=0.5, workers=1)

    moves = [source.open().actions["move"][:-1] for source in Shards("shards").sources()]
    assert 0.5 < np.mean(np.concatenate(moves) == 2) < 1


def test_other_settings_are_refused_even_if_the_first_episode_is_unchanged():
    def lengths(seed):
        truth = record("walk.yaml", f"{seed}", episodes=2, seed=seed, workers=1).truth
        return [segment.last for (segment,) in truth.values()]

    seed, (first, _) = next((s, both) for s in range(20) if (both := lengths(s))[0] < both[1])

    with pytest.raises(InputError, match="recorded with other settings"):
        record("walk.yaml", f"{seed}", episodes=3, seed=seed, steps=first, workers=1)


def test_a_policy_is_recorded_with_the_actions_that_it_took():
    checkpoint = save(tiny_vpt(Corridor.actions.definition), Path("vpt.ckpt"))

    record("walk.yaml", "shards", episodes=2, checkpoint=checkpoint)

    assert record("walk.yaml", "shards", episodes=3, checkpoint=checkpoint).reused == 2
    assert not Path("shards/truth.jsonl").exists()
    episodes = [source.open() for source in Shards("shards").sources()]
    assert {move for episode in episodes for move in episode.actions["move"][:-1]} == {0, 1, 2}
    for episode in episodes:
        places = episode.frames[:][:, 0, :, 0].argmax(axis=1) // 4
        steps = np.array([0, -1, 1])[episode.actions["move"][:-1]]
        assert (places[1:] == np.maximum(places[:-1] + steps, 0)).all()
    with pytest.raises(InputError, match="recorded with other settings"):
        record("walk.yaml", "shards", episodes=3)


class Reflex(VPT):
    pass


@pytest.mark.parametrize("command", ["play", "record"])
def test_a_users_policy_acts_in_a_users_world(command, capsys):
    save(Reflex(action_space=Corridor.actions.definition, encoder=ENCODER, **SIZES), "reflex.ckpt")
    line = f"{command} walk.yaml --checkpoint reflex.ckpt --episodes 1 --out out"

    assert main(line.split()) == 2
    assert "--model_class" in capsys.readouterr().err
    assert main(f"{line} --model_class {__name__}.Reflex".split()) == 0


def test_a_policy_that_takes_a_goal_is_recorded_only_on_a_task():
    checkpoint = save(tiny_groot(), Path("groot.ckpt"))
    same = {"episodes": 1, "steps": 3, "checkpoint": checkpoint}

    assert record("crafter/collect_wood", "shards", **same).frames == 4
    with pytest.raises(InputError, match="GROOT takes a goal"):
        record("crafter", "other", **same)


def test_a_policy_with_other_heads_under_the_same_name_is_refused():
    other = {"name": "corridor", "heads": {"move": ["left", "right", "stay"]}}

    with pytest.raises(InputError, match="action space is corridor"):
        play("walk.yaml", "out", checkpoint=save(tiny_vpt(other), Path("vpt.ckpt")))


def test_a_task_stored_in_a_log_imports_nothing():
    play("walk.yaml", "out", agent="demonstrator", episodes=1, videos=0, record="saved")
    (video,) = Path("saved").glob("*.mp4")
    del sys.modules["mine"]

    episode = craftzoo.read(video)

    assert "mine.Corridor" in Path(f"{video}.play.json").read_text()
    assert episode.action_space == Corridor.actions
    assert episode.events == {len(episode) - 1: ("exit",)}
    assert "mine" not in sys.modules


def test_an_installed_package_adds_a_world_by_entry_point(tmp_path, monkeypatch):
    package = tmp_path / "site" / "halls-1.dist-info"
    package.mkdir(parents=True)
    (package / "METADATA").write_text("Name: halls\nVersion: 1\n")
    (package / "entry_points.txt").write_text("[craftzoo.worlds]\nhall = mine:Corridor\n")
    shutil.move("mine.py", package.parent)
    monkeypatch.syspath_prepend(package.parent)

    assert list(record("hall", "shards", episodes=1, workers=1).truth) == ["hall-0-000000"]


@pytest.mark.parametrize(
    ("world", "message"),
    [
        ("mine.NoExpert", "NoExpert has no demonstrator"),
        ("mine.NoStart", "NoStart takes no `start`"),
        ("mine.Missing", "mine.Missing cannot be imported"),
        ("mine.CustomSpace", "must be a subclass of"),
        ("mine.World", "no class attribute actions"),
    ],
)
def test_a_world_that_cannot_be_recorded_is_refused(world, message):
    Path("walk.yaml").write_text(TASK.replace("mine.Corridor", world))

    with pytest.raises(InputError, match=message):
        record("walk.yaml", "shards", episodes=1)

    assert not Path("shards").exists()
