import hashlib
import os
import subprocess
import sys

import crafter
import gymnasium
import numpy as np
import pytest
from crafter import engine
from gymnasium.utils.env_checker import check_env
from hypothesis import given, settings
from hypothesis import strategies as st

from craftzoo.errors import InputError
from craftzoo.worlds.crafter.game import Game
from craftzoo.worlds.crafter.world import CrafterWorld
from craftzoo.worlds.world import world_seeds


@pytest.fixture
def stock(monkeypatch):
    """Crafter's own environment, with the one change that makes it repeatable."""

    def chunks(world):
        return {key: sorted(o, key=lambda one: tuple(one.pos)) for key, o in world._chunks.items()}

    monkeypatch.setattr(engine.World, "chunks", property(chunks))
    return crafter.Env


@settings(max_examples=6)
@given(seed=st.integers(0, 2**49))
def test_worlds_are_generated_as_crafter_generates_them(seed):
    theirs, ours = crafter.Env(seed=seed), Game(seed)
    theirs.reset()

    np.testing.assert_array_equal(ours.map._mat_map, theirs._world._mat_map)
    np.testing.assert_array_equal(ours.map._obj_map, theirs._world._obj_map)
    assert list(map(type, ours.map.objects)) == list(map(type, theirs._world.objects))
    assert ours.map.random.uniform() == theirs._world.random.uniform()


@pytest.mark.parametrize(("seed", "place"), [(0, None), (1, (1, 1)), (2, (62, 62))])
def test_a_day_and_a_night_equal_crafters_byte_for_byte(stock, seed, place):
    theirs, ours = stock(seed=seed), CrafterWorld()
    np.testing.assert_array_equal(ours.reset(seed=seed)[0], theirs.reset())
    players = theirs._player, ours.game.player
    if place:  # beside the world's edge
        for player in players:
            player.world.move(player, place)
    random, counts, asleep = np.random.default_rng(seed), dict(players[0].achievements), set()

    for step in range(320):
        if step % 10 == 0:  # Stay alive, and show every item with many counts.
            goods = {item: int(random.integers(10)) for item in players[0].inventory}
            for player in players:
                player.inventory.update(goods | {"health": 9, "energy": 8})
            theirs._last_health = 9
        action = int(random.integers(17) if step % 2 else random.integers(1, 6))
        frame, reward, done, info = theirs.step(action)
        our_frame, our_reward, dead, _, our_info = ours.step(action)

        np.testing.assert_array_equal(our_frame, frame, err_msg=f"step {step}")
        assert (our_reward, dead, our_info["inventory"]) == (reward, done, info["inventory"])
        assert our_info["events"] == tuple(n for n in counts if info["achievements"][n] > counts[n])
        counts = info["achievements"]
        asleep.add((players[0].sleeping, bool(theirs._world.daylight < 0.5)))
    assert len(asleep) == 4


def test_it_passes_gymnasiums_checker():
    check_env(gymnasium.make("craftzoo/Crafter-v0").unwrapped)


def episode_digest():
    world, hashed = CrafterWorld(start={"near": "tree"}, render_mode="rgb_array"), hashlib.sha256()
    world.reset(seed=5)
    for action in np.random.default_rng(0).integers(6, size=220):
        hashed.update(world.step(action)[0].tobytes())
    return hashed.hexdigest()


def test_another_process_sees_the_same_frames():
    code = "from tests.worlds.crafter.test_crafter_world import *; print(episode_digest())"
    output = subprocess.check_output(
        [sys.executable, "-c", code], env=os.environ | {"PYTHONHASHSEED": "7"}, text=True
    )

    assert output.strip() == episode_digest()


def test_with_daylight_night_never_falls():
    world = CrafterWorld(start={"daylight": True})
    world.reset(seed=0)

    for _ in range(300):
        world.step(0)
        assert world.game.map.daylight > 0.75


def test_an_action_out_of_range_is_refused():
    world = CrafterWorld()
    world.reset(seed=0)
    with pytest.raises(InputError, match="0 to 16"):
        world.step(-1)


@given(seeds=st.lists(st.integers(0, 2**24 - 1), min_size=2, max_size=2, unique=True))
def test_no_two_runs_share_a_world(seeds):
    runs = [world_seeds(purpose, seed, 50) for purpose in ("record", "play") for seed in seeds]

    assert len(set().union(*runs)) == 200
