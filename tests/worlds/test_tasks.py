import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from craftzoo.agents.rollout import DemonstratorAgent, rollout
from craftzoo.errors import InputError
from craftzoo.worlds.crafter.routes import MOVES, places_of, walkable_places
from craftzoo.worlds.tasks import load_task, task_names

CRAFTER = [name for name in task_names() if name.startswith("crafter/")]
ATOMIC = [name for name in CRAFTER if load_task(name).is_atomic]
GOOD = "world: crafter\nevent: collect_wood\nsteps: 5\n"


def test_tasks_are_found_from_any_directory_and_differ_only_in_their_place(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    tasks = [load_task(name) for name in ATOMIC]

    assert len({task.event for task in tasks}) >= 8
    assert all(task.name == f"crafter/{task.event}" for task in tasks)
    assert len({str((task.steps, task.start | {"near": None})) for task in tasks}) == 1


@settings(max_examples=25)
@given(name=st.sampled_from(ATOMIC), seed=st.integers(0, 2**40))
def test_the_target_starts_on_screen_and_within_a_walk(name, seed):
    task = load_task(name)
    world = task.make_world()

    _, info = world.reset(seed=seed)

    view = world.game.look()
    touched = {(x + dx, y + dy) for x, y in walkable_places(view) for dx, dy in MOVES}
    assert places_of(view, [task.start["near"]]) & touched
    assert places_of(view, ["table"])
    assert not places_of(view, ["zombie", "skeleton"])
    assert task.start["inventory"].items() <= info["inventory"].items()


@pytest.mark.parametrize("name", ATOMIC)
def test_the_demonstrator_does_each_task(name):
    task = load_task(name)

    outcomes = rollout(task, DemonstratorAgent(), episodes=6)

    assert sum(outcome.events[task.event] > 0 for outcome in outcomes) >= 5


def test_a_users_task_can_add_creatures(tmp_path):
    path = tmp_path / "duel.yaml"
    path.write_text("world: crafter\nevent: defeat_zombie\nsteps: 25\nstart: {add: [zombie]}")
    task = load_task(path)

    (outcome,) = rollout(task, DemonstratorAgent(), episodes=1)

    assert task.name == "duel"
    assert outcome.events["defeat_zombie"] == 1


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "must be lines of `name: value`"),
        ("world: [", "not valid YAML"),
        ("!!python/object/apply:os.getcwd []", "not valid YAML"),
        ("world: crafter\nsteps: 5", "no `event`"),
        (GOOD.replace("crafter", "mars"), "Unknown world 'mars'"),
        (GOOD.replace("wood", "gold"), "Unknown event 'collect_gold'"),
        (GOOD.replace("5", "0"), "1 or more"),
        (GOOD.replace("5", "true"), "whole number"),
        (GOOD.replace("5", "5000000000"), "the limit is"),
        (GOOD + "start: {daylihgt: true}", "Did you mean 'daylight'"),
        (GOOD + "limit: 3", "Unknown key 'limit'"),
        (GOOD + "start: {far: tree}", "'far'"),
        (GOOD + "start: {near: table}", "'table'"),
        (GOOD + "start: {add: table}", "must be a list"),
        (GOOD + "start: {inventory: {gold: 1}}", "Unknown item 'gold'"),
        (GOOD + "start: {inventory: {wood: 10}}", "from 0 to 9"),
    ],
)
def test_a_bad_task_is_refused_with_its_file_and_cause(tmp_path, text, message):
    (tmp_path / "bad.yaml").write_text(text)

    with pytest.raises(InputError, match=f"bad.yaml: .*{message}"):
        load_task(tmp_path / "bad.yaml")


def test_a_mistyped_name_lists_the_tasks():
    with pytest.raises(InputError, match=r"no such task.*crafter/collect_wood"):
        load_task("crafter/wood")
