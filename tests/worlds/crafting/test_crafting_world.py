from random import Random

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from hypothesis import given, settings
from hypothesis import strategies as st

from craftzoo.actions import MINECRAFT
from craftzoo.agents.rollout import DemonstratorAgent, rollout
from craftzoo.errors import InputError
from craftzoo.worlds.crafting.instructions import Drag, placing, to_text
from craftzoo.worlds.crafting.items import MATERIALS
from craftzoo.worlds.crafting.menu import LEFT, RIGHT
from craftzoo.worlds.crafting.recipes import all_recipes
from craftzoo.worlds.crafting.scoring import FAILURES
from craftzoo.worlds.crafting.slots import OUTPUT, to_screen
from craftzoo.worlds.crafting.world import CraftingWorld
from craftzoo.worlds.tasks import load_task
from tests.worlds.crafting.hands import click, finish, move_to, slot_of, started

TORCH = "coal to 36, stick to 39"
GOODS = {"coal": 3, "stick": 3, "egg": 3}


@pytest.mark.filterwarnings("ignore:.*symmetric and normalized")  # The camera is in degrees.
def test_gymnasiums_checker_passes():
    check_env(gymnasium.make("craftzoo/Crafting-v0", render_mode="rgb_array").unwrapped)


def test_a_seed_and_its_actions_give_one_episode_whatever_came_before():
    def play(world, seed):
        frames = [world.reset(seed=seed)[0]]
        demonstrator = world.demonstrator("success", seed)
        return np.stack(frames + [world.step(demonstrator.act())[0] for _ in range(50)])

    used = CraftingWorld(start={"split": "task5"})
    other = play(used, 1)

    again = play(used, 2)

    assert np.array_equal(again, play(CraftingWorld(start={"split": "task5"}), 2))
    assert not np.array_equal(again, other)


@pytest.mark.parametrize("scale", [1, 2])
def test_a_degree_moves_the_cursor_as_in_the_game_and_it_stays_in_the_window(scale):
    world = started(scale=scale, painted=True)
    world.step(move_to(world, 13))
    x, y = to_screen(*world.mouse.position, scale)

    world.step({"camera": [-1.5, 3.0]})
    assert to_screen(*world.mouse.position, scale) == pytest.approx(
        (x + 20 * scale, y - 10 * scale)
    )
    world.step({"camera": [-180, 180]})
    assert to_screen(*world.mouse.position, scale) == pytest.approx((635, 5))


def test_the_demonstrator_crafts_every_recipe():
    random = Random(0)
    for seed, recipe in enumerate(all_recipes()):
        choices = [random.choice(options) for _, _, options in recipe.cells]
        grid = recipe.grid(choices, row=3 - recipe.height, mirror=seed % 2 == 1)
        world = started(seed, instruction=to_text([*placing(grid), Drag("result", 9)]))

        events, _, _ = finish(world, world.demonstrator("success", seed).act)

        assert events["success"] == events[f"craft_item:{recipe.item}"] == 1, recipe.item
        assert world.menu.slots[9] == (recipe.item, recipe.count)


@pytest.mark.parametrize("number", range(1, 6))
def test_the_demonstrator_does_each_task(number):
    outcomes = rollout(load_task(f"crafting/task{number}"), DemonstratorAgent(), episodes=4)

    assert all(outcome.success_step == outcome.steps for outcome in outcomes)


@settings(max_examples=40)
@given(
    seed=st.integers(0, 2**32),
    mess=st.lists(st.tuples(st.integers(0, 44), st.booleans()), max_size=5),
)
def test_the_demonstrator_mends_what_it_finds(seed, mess):
    world = started(seed, inventory=GOODS | {"apple": 9, "flint": 9})
    for number, (slot, left) in enumerate(mess):
        if not world.menu.held:
            click(world, slot_of(world, list(GOODS)[number % 3]))
        click(world, slot, LEFT if left else RIGHT)
    world.instruct(f"{TORCH}, result to {world.free_slots()[0]}")

    events, _, _ = finish(world, world.demonstrator("success", seed).act)

    assert events["success"] == 1


def test_nested_recipes_follow_one_another_in_one_episode():
    world = started(inventory={"oak_log": 2}, keep_going=True)
    demonstrator = world.demonstrator("success", 0)
    pickaxe = "oak_planks 36, oak_planks 37, oak_planks 38, stick 40, stick 43"

    for text in ("oak_log 36", "oak_log 36", "oak_planks 36, oak_planks 39", pickaxe):
        world.instruct(f"{text}, result {world.free_slots()[0]}")
        while not world.succeeded:
            _, _, terminated, truncated, info = world.step(demonstrator.act())
            assert (terminated, truncated) == (False, False)

    assert info["inventory"] == {"oak_planks": 3, "stick": 2, "wooden_pickaxe": 1}


@pytest.mark.parametrize(
    ("instruction", "clicks", "expected"),
    [
        (TORCH, [], {"out_of_time"}),
        (TORCH, ["coal"], {"out_of_time", "picked_item"}),
        (TORCH, ["egg"], {"wrong_item"}),
        (TORCH, ["egg", 36], {"wrong_item", "filled_slot"}),
        (TORCH, ["coal", 37], {"wrong_slot", "picked_item"}),
        (TORCH, ["stick", 36], {"wrong_slot", "picked_item", "filled_slot"}),
        (TORCH, ["coal", 36], {"lost_place", "picked_item", "filled_slot"}),
        (TORCH, ["coal", 36, 36], {"lost_place", "picked_item", "filled_slot"}),
        (TORCH, ["egg", 44, "coal", 36, "stick", 39], {"wrong_item", "picked_item", "filled_slot"}),
        ("coal to 36", ["coal", 37], {"wrong_slot", "picked_item"}),
    ],
)
def test_an_episode_that_runs_out_of_steps_ends_with_its_cause(instruction, clicks, expected):
    world = started(instruction=instruction, inventory=GOODS)
    slots = (slot_of(world, place) if place in GOODS else place for place in clicks)
    early = [event for slot in slots for event in click(world, slot)]

    late, steps, truncated = finish(world)

    assert sorted([*early, *late.elements()]) == sorted(expected)
    assert set(late) <= set(FAILURES)
    assert truncated
    assert steps + 7 * len(clicks) == 160 * len(world.instruction)


@pytest.mark.parametrize(("item", "verdict"), [("coal", "success"), ("egg", "wrong_item")])
def test_one_drag_is_decided_when_its_destination_is_filled(item, verdict):
    world = started(instruction="coal to 36", inventory=GOODS)
    for slot in (slot_of(world, "stick"), 40, slot_of(world, item)):
        click(world, slot)
    world.step(move_to(world, 36))
    world.step({LEFT: 1})

    _, reward, terminated, truncated, info = world.step({})

    assert verdict in info["events"]
    assert (reward, terminated, truncated) == (verdict == "success", True, False)


@pytest.mark.parametrize(
    ("cells", "home", "verdict"),
    [((36, 39), 9, "success"), ((36, 39), 10, "wrong_slot"), ((37, 40), 9, "wrong_slot")],
)
def test_a_return_needs_the_instructed_cells_and_the_named_slot(cells, home, verdict):
    world = started(instruction=f"{TORCH}, result to 9", inventory={"coal": 2, "stick": 2})
    slots = (slot_of(world, "coal"), cells[0], slot_of(world, "stick"), cells[1], OUTPUT, home)

    events = [event for slot in slots for event in click(world, slot)]

    assert "craft_item:torch" in events
    assert verdict in (events if verdict == "success" else finish(world)[0])


def test_distractors_give_way_when_the_inventory_is_full():
    text = ", ".join(f"{item} to {slot}" for slot, item in enumerate(MATERIALS[:10]))

    for seed in range(10):
        world = started(seed, instruction=text, distractors=16)
        assert world.free_slots() == list(range(10))
        assert set(MATERIALS[:10]) <= set(world.menu.inventory())


def test_a_policys_decoded_action_is_taken():
    world = started()
    before = world.mouse.position

    world.step(MINECRAFT.decode(MINECRAFT.encode({"camera": [0, 0.6], "jump": 1})))

    assert world.mouse.position == pytest.approx((before[0] + 4.1, before[1]), abs=0.01)


@pytest.mark.parametrize(
    "action", [3, {"camera": [1]}, {"camera": [0, np.nan]}, {"use": np.ones(2)}]
)
def test_a_bad_action_is_refused(action):
    with pytest.raises(InputError, match="a pitch and a yaw"):
        started().step(action)


@pytest.mark.parametrize(
    ("start", "message"),
    [
        ({"near": "tree"}, "Unknown key 'near'"),
        ({"split": "task6"}, "Unknown split"),
        ({"split": "task1", "version": 2}, "version 1 of the splits, not 2"),
        ({"split": "task1", "instruction": TORCH}, "Leave one out"),
        ({"scale": 3}, "1 or 2"),
        ({"keep_going": "yes"}, "true or false"),
        ({"distractors": 40}, "0 to 16"),
        ({"instruction": "coal 36, result 9"}, "makes nothing"),
        ({"instruction": TORCH, "inventory": {"coal": 1}}, "needs 1 stick"),
        ({"inventory": {"stik": 1}}, "Did you mean 'stick'"),
        ({"inventory": {"coal": -1}}, "count of coal"),
        ({"inventory": {"shield": 30, "bow": 7}}, "room for 36 stacks, not 37"),
    ],
)
def test_a_bad_start_says_why(start, message):
    with pytest.raises(InputError, match=message):
        CraftingWorld(start=start)
