"""Recording an agent, and fine-tuning on its successes or on corrections."""

from itertools import pairwise

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import craftzoo
from craftzoo.actions.crafter import NAMES
from craftzoo.agents.own_play import successes
from craftzoo.cli.main import main
from craftzoo.datamodules import GoalDataModule, Shards
from craftzoo.datamodules.base import ShardDataModule
from craftzoo.pipelines.record import record
from craftzoo.segmentation.table import read_table
from craftzoo.worlds.tasks import load_task
from craftzoo.worlds.world import world_seeds

TASK, STEVE = "crafter/wood_pickaxe", "crafter-steve1"


@pytest.fixture(scope="module")
def played(tmp_path_factory):
    record(
        TASK, out := tmp_path_factory.mktemp("own"), episodes=4, checkpoint=STEVE, agent="planner"
    )
    return out


def episodes(folder):
    return [Shards(folder).read(name) for name in Shards(folder).names]


def replays(folder):
    """Whether the stored actions lead to the stored frames."""
    world, found = load_task(TASK).make_world(), []
    for seed, episode in zip(world_seeds("record", 0, 4), episodes(folder), strict=True):
        frames = [world.reset(seed=seed)[0]]
        frames += [world.step(action)[0] for action in episode.actions["action"][:-1]]
        found.append(np.array_equal(frames, episode.frames[:]))
    return all(found)


@given(st.lists(st.tuples(st.sampled_from("ab"), st.sampled_from(["", "a", "b"]))))
def test_a_success_has_one_aim_and_ends_on_its_event(steps):
    events = {step + 1: (event,) for step, (_, event) in enumerate(steps) if event}

    found = successes([[aim] for aim, _ in steps], events)

    assert [last for *_, last in found] == [at for at, (a, b) in enumerate(steps) if a == b]
    assert all({aim for aim, _ in steps[first : last + 1]} == {name} for name, first, last in found)
    assert all(one[2] < other[1] for one, other in pairwise(found))


def test_the_planners_goals_and_successes_are_stored(played):
    episode = episodes(played)[0]

    told = [text for *_, text in episode.instructions]
    assert [told[0], *told[-2:]] == ["collect wood", "place table", "make wood pickaxe"]
    assert replays(played)
    for segment in read_table(played / "successes.jsonl")[episode.name]:
        assert segment.label in episode.events[segment.last + 1]


@pytest.mark.parametrize("assist", [0, 1])
def test_corrections_are_the_scripts_actions_at_the_agents_frames(played, tmp_path, assist):
    options = {"checkpoint": STEVE, "agent": "planner", "corrections": True, "assist": assist}

    record(TASK, tmp_path, episodes=4, **options)

    own, corrected = ([one.frames[:].tobytes() for one in episodes(f)] for f in (played, tmp_path))
    assert (own == corrected) == (assist == 0)
    assert replays(tmp_path) == (assist == 1)
    assert NAMES[episodes(tmp_path)[0].actions["action"][-2]] == "make_wood_pickaxe"
    assert not (tmp_path / "successes.jsonl").exists()


def test_goals_are_the_models_own_for_each_instruction_and_balance_evens_them(played, monkeypatch):
    model, shards = craftzoo.load(STEVE), Shards(played)
    monkeypatch.setattr(ShardDataModule, "_model", model)
    table, shares = model.encode_goal(text=["place table"]), []
    for balance in (0, 1):
        options = {"window": 1, "batch_size": 400, "goal_dropout": 0, "val_fraction": 0}
        batch = next(iter(GoalDataModule(played, balance=balance, **options).train_dataloader()))
        chosen = torch.isclose(batch["goal"][:, 0], table, atol=1e-4).all(dim=1)
        for recording, step in zip(batch["recording"][chosen], batch["step"][chosen], strict=True):
            told = shards.read(shards.names[recording]).instructions
            assert [text for first, last, text in told if first <= step <= last] == ["place table"]
        shares.append(chosen.float().mean())

    assert 0 < 2 * shares[0] < shares[1]


def test_a_fit_on_successes_starts_from_the_policy_and_keeps_its_text_models(played, tmp_path):
    line = f"fit --config steve1/crafter --data.root {played} --init_from {STEVE}"
    line += f" --data.table {played / 'successes.jsonl'} --data.balance 0.5 --trainer.max_steps 2"

    assert main([*line.split(), f"--trainer.default_root_dir={tmp_path}"]) == 0

    before, after = craftzoo.load(STEVE), craftzoo.load(tmp_path / "last.ckpt")
    assert not torch.equal(before.goal.weight, after.goal.weight)
    torch.testing.assert_close(*(one.encode_goal(text=["collect wood"]) for one in (before, after)))


@pytest.mark.parametrize(
    ("line", "message"),
    [
        (f"{TASK} --corrections true", "Give its --checkpoint too"),
        (f"{TASK} --checkpoint {STEVE} --assist 0.5", "needs --corrections"),
        ("crafter --checkpoint crafter-vpt --corrections true", "need a goal"),
        (f"crafter --checkpoint {STEVE} --agent planner", "needs a task"),
        ("crafting/task1 --checkpoint crafting-task1 --corrections true", "cannot correct"),
    ],
)
def test_what_cannot_be_recorded_is_refused(tmp_path, capsys, line, message):
    assert main(f"record {line} --episodes 2 --out {tmp_path}".split()) == 2

    assert message in capsys.readouterr().err
