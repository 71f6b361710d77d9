import numpy as np

from craftzoo.actions.crafter import NAMES
from craftzoo.agents.rollout import DemonstratorAgent, rollout
from craftzoo.worlds.crafter.demonstrator import TaskPlayer
from craftzoo.worlds.crafter.game import View
from craftzoo.worlds.crafter.world import CrafterWorld
from craftzoo.worlds.demonstration import demonstrate
from craftzoo.worlds.tasks import Task
from craftzoo.worlds.world import Style


def first_move(goal, facing=(0, 1), tools=(), **things):
    tiles = {(x, y): "grass" for x in range(-4, 5) for y in range(-3, 4)}
    tiles |= {place: name for name, places in things.items() for place in places}
    inventory = CrafterWorld().reset(seed=0)[1]["inventory"] | dict.fromkeys(tools, 1)
    return NAMES[TaskPlayer(lambda: View(tiles, facing, False, inventory, ()), 0, goal).act()]


def test_it_turns_to_its_target_and_then_acts():
    assert first_move("collect_wood", tree=[(1, 0)]) == "move_right"
    assert first_move("collect_wood", facing=(1, 0), tree=[(1, 0)]) == "do"


def test_it_goes_round_lava():
    assert first_move("collect_wood", tree=[(2, 0)], lava=[(1, 0), (0, 1)]) == "move_up"


def test_it_digs_to_ore():
    rock = {"coal": [(0, 2)], "stone": [(0, 1), (-1, 2), (1, 2), (0, 3)]}

    assert first_move("collect_coal", tools=["wood_pickaxe"], **rock) == "do"


def test_it_explores_when_no_target_shows():
    assert first_move("collect_wood", facing=(-1, 0)) == "move_left"


def test_what_is_off_screen_does_not_change_its_action():
    for seed in range(8):
        actions = []
        for hidden in ("tree", "water"):
            world = CrafterWorld()
            world.reset(seed=seed)
            for x, y in np.ndindex(15, 15):
                if abs(x - 7) > 4 or abs(y - 7) > 3:
                    world.game.put(hidden, (25 + x, 25 + y))
            actions.append(world.demonstrator("collect_wood", seed).act())
        assert actions[0] == actions[1]


def test_it_climbs_from_nothing_to_iron_tools():
    task = Task(name="long", world="crafter", event="make_iron_pickaxe", steps=250)

    outcomes = rollout(task, DemonstratorAgent(), episodes=4)

    assert all(outcome.events["make_stone_pickaxe"] for outcome in outcomes)
    assert any(outcome.events["make_iron_pickaxe"] for outcome in outcomes)


def test_recorded_actions_replay_to_the_recorded_frames_and_events():
    style = Style(steps=60, noise=0.2)
    episode = demonstrate("a", "crafter", style, seed=4)
    world, _ = CrafterWorld.for_recording(style, 4)

    np.testing.assert_array_equal(world.reset(seed=4)[0], episode.frames[0])
    for step, action in enumerate(episode.actions["action"][:-1], start=1):
        frame, reward, _, _, info = world.step(action)
        np.testing.assert_array_equal(frame, episode.frames[step])
        assert info["events"] == episode.events.get(step, ())
        assert np.float32(reward) == episode.rewards[step - 1]
    assert episode.events
    assert episode.idle[-1]


def test_it_keeps_to_the_skills_given_and_noise_adds_other_actions():
    def played(noise):
        skills = ("collect_wood", "collect_sapling")
        style = Style(steps=60, skills=skills, climb=0, varied_starts=0, noise=noise)
        return demonstrate("a", "crafter", style, seed=2)

    exact, noisy = played(0), played(0.5)

    assert {label for label, _, _ in exact.skills} == {"collect_wood", "collect_sapling"}
    assert exact.actions["action"].max() == NAMES.index("do")
    assert 0.15 < np.mean(noisy.actions["action"] > NAMES.index("do")) < 0.5
