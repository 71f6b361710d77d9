import json

import crafter
import numpy as np
import pytest
from crafter import constants, engine
from hypothesis import given, settings
from hypothesis import strategies as st

from craftzoo.actions.crafter import NAMES
from craftzoo.cli.main import main
from craftzoo.worlds.crafter.game import View
from craftzoo.worlds.crafter.reflexes import skill_action
from craftzoo.worlds.crafter.routes import MOVES
from craftzoo.worlds.crafter.score import crafter_score, score_episodes
from craftzoo.worlds.crafter.shelter import is_sheltered
from craftzoo.worlds.crafter.starts import Start
from craftzoo.worlds.tasks import load_task

TASK = load_task("crafter/achievements")
HUMANS = [100] * 4 + [92, 90, 89, 86, 84, 78, 78, 73, 67, 53, 45, 32, 31, 26, 24, 22, 12, 8]


@given(st.lists(st.floats(0, 100), min_size=22, max_size=22))
def test_the_score_is_hafners_formula(rates):
    theirs = np.exp(np.mean(np.log(1 + np.array(rates)))) - 1

    assert crafter_score(rates) == pytest.approx(theirs, abs=1e-9)


def test_the_experts_pooled_rates_give_about_their_published_score():
    assert crafter_score(HUMANS) == pytest.approx(50.5, abs=3)  # That is a mean over five players.


def test_an_achievement_counts_once_in_an_episode():
    scores = score_episodes([["wake_up", "wake_up"], ["wake_up", "eat_cow"], [], []])

    assert {k: v for k, v in scores["achievements"].items() if v} == {"eat_cow": 25, "wake_up": 50}
    assert scores["crafter_score"] == pytest.approx((26 * 51) ** (1 / 22) - 1)


def test_the_task_is_crafters_own_game_to_the_players_death(monkeypatch):
    def chunks(world):  # The one change that makes Crafter repeatable.
        return {key: sorted(o, key=lambda one: tuple(one.pos)) for key, o in world._chunks.items()}

    monkeypatch.setattr(engine.World, "chunks", property(chunks))
    theirs, ours, unlocked, done = crafter.Env(seed=3), TASK.make_world(), set(), False
    np.testing.assert_array_equal(ours.reset(seed=3)[0], theirs.reset())
    script = ours.demonstrator(TASK.event, 3)

    while not done:
        frame, reward, done, info = theirs.step(action := script.act())
        our_frame, our_reward, dead, _, our_info = ours.step(action)
        np.testing.assert_array_equal(our_frame, frame)
        assert (our_reward, dead) == (reward, done)
        unlocked.update(our_info["events"])

    assert unlocked == {name for name, count in info["achievements"].items() if count}
    assert len(unlocked) >= 15
    assert (TASK.steps, TASK.start, TASK.any_of) == (theirs._length, {}, constants.achievements)


def test_play_reports_the_score_and_every_rate(tmp_path, capsys):
    line = f"play {TASK.name} --agent demonstrator --episodes 2 --videos 0 --out {tmp_path}"

    assert main(line.split()) == 0

    metrics = json.loads((tmp_path / "metrics.json").read_text())
    rates = [
        50 * sum(a in o["events"] for o in metrics["outcomes"]) for a in constants.achievements
    ]
    assert list(metrics["achievements"].values()) == rates
    assert metrics["crafter_score"] == pytest.approx(crafter_score(rates))
    assert f"a score of {metrics['crafter_score']:.1f}" in capsys.readouterr().out


@pytest.mark.parametrize("seed", range(4))
def test_the_script_walls_itself_in_anywhere_and_only_then_sleeps(seed):
    goods = {"stone": 9, "wood_pickaxe": 1, "energy": 3}
    game = Start(near="tree" if seed % 2 else "coal", inventory=goods).begin(seed)

    for _ in range(40):
        game.advance(NAMES.index(skill_action("wake_up", game.look(), np.random.default_rng(0))))

    assert game.player.sleeping
    assert is_sheltered(game.look())
    assert game.player.achievements["place_stone"] >= 1


@settings(max_examples=100)
@given(st.integers(0, 2**32), st.sampled_from(["shelter", "explore", "collect_iron", "eat_cow"]))
def test_no_skill_walks_into_lava(seed, skill):
    random = np.random.default_rng(seed)
    kinds = ["lava", "grass", "grass", "stone", "water", "iron"]
    tiles = {(x, y): kinds[random.integers(6)] for x in range(-4, 5) for y in range(-3, 4)}
    held = dict.fromkeys(constants.items, 9)
    view = View(tiles | {(0, 0): "path"}, [*MOVES][random.integers(4)], False, held, ())

    action = skill_action(skill, view, random)

    assert action not in [move for way, move in MOVES.items() if tiles[way] == "lava"]
