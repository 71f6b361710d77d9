import json
from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from craftzoo.agents.planning import PlanningAgent
from craftzoo.agents.planning.plans import check, repair
from craftzoo.agents.rollout import rollout
from craftzoo.cli.main import main
from craftzoo.errors import InputError
from craftzoo.worlds.crafting.expansion import raw_materials
from craftzoo.worlds.crafting.items import PRODUCTS
from craftzoo.worlds.minecraft.rules import MinecraftRules
from craftzoo.worlds.minerl_actions import act
from craftzoo.worlds.rules import Goal, find_rules
from craftzoo.worlds.tasks import Task, group_members, load_task, task_names

NAMES = [name for name in task_names() if name.startswith("minecraft/")]
EMPTY = {"inventory": {}, "held": None}


def wanting(item, **start):
    event, options = f"hold:{item}", {"steps": 5000, "start": start, "ends_on_success": True}
    return Task(name=item, world="minecraft", event=event, **options)


def plan_for(task, info=EMPTY):
    rules = find_rules(task)
    held = rules.holdings(info)
    plan = repair(rules, [Goal(rules.final(task).name)], held)
    assert not check(rules, plan, held)
    return plan


def test_the_twelve_atomic_tasks_ship_and_the_planner_knows_a_way_to_every_long_one():
    tasks = [load_task(name) for name in NAMES]
    long = {task.event: task for task in tasks if task.ends_on_success}

    assert sum(not task.ends_on_success for task in tasks) == 12
    assert all(plan_for(task) for task in long.values())
    assert long["hold:iron_boots"].text == "Get iron boots."


def test_a_diamond_takes_each_tool_in_turn():
    steps = [goal.recipe for goal in plan_for(wanting("diamond"))]

    milestones = ["mine_log", "craft_wooden_pickaxe", "mine_cobblestone", "craft_stone_pickaxe"]
    milestones += ["mine_iron_ore", "smelt_iron_ingot", "equip_iron_pickaxe", "mine_diamond"]
    assert [step for step in steps if step in milestones] == milestones


def test_woods_count_as_one_unless_the_item_names_one():
    info = {"inventory": {"oak_planks": 3, "birch_planks": 2, "iron_pickaxe": 1}, "held": None}

    planks = [
        find_rules(wanting(item)).holdings(info)["planks"]
        for item in ("chest", "boat", "birch_boat")
    ]

    assert planks == [5, 3, 2]
    assert list(map(str, plan_for(wanting("coal"), info))) == [
        "equip_wooden_pickaxe 1",
        "mine_coal 1",
    ]


def test_the_policy_keeps_its_tool_and_stays_out_of_menus():
    rules, action = find_rules(wanting("coal")), act("attack", "hotbar.2", "inventory", "drop")

    def pressed(gui):
        return [k for k, v in rules.restrain(action, {"gui": gui}).items() if k != "camera" and v]

    assert (pressed(False), pressed(True)) == (["attack"], ["inventory"])


class Digging(MinecraftRules):
    """In the stand-ins, the tool in hand decides what an attack mines."""

    def script(self, goal, world, info):
        def dig():
            while self.holdings(info)[self.recipes[goal.recipe].gives] < goal.level:
                yield act("attack")

        return super().script(goal, world, info) or dig()


@pytest.mark.parametrize("install", ["minestudio"], indirect=True)
def test_scripts_take_a_plan_from_a_full_hotbar_to_an_ingot(install):
    junk = dict.fromkeys(
        ["dirt", "sand", "clay", "egg", "bone", "flint", "apple", "kelp", "vine"], 1
    )
    task = wanting("iron_ingot", inventory=junk)

    (outcome,) = rollout(task, PlanningAgent(rules=Digging(task)), episodes=1)

    assert outcome.success_step
    assert len(outcome.notes["plans"]) == 1
    assert outcome.events["use_item:crafting_table"] == outcome.events["mine_block:crafting_table"]


def at_the_table(item, inventory):
    start = {"inventory": inventory, "distractors": 3}
    event, options = f"craft_item:{item}", {"steps": 3000, "ends_on_success": True}
    return Task(name=item, world="crafting", event=event, start=start, **options)


@settings(max_examples=8)
@given(item=st.sampled_from([*PRODUCTS, "cake"]), seed=st.integers(0, 1000))
def test_the_script_crafts_in_the_crafting_world(item, seed):
    task = at_the_table(item, raw_materials(item))

    (outcome,) = rollout(task, PlanningAgent(), episodes=1, seed=seed)

    assert outcome.success_step
    assert len(outcome.notes["plans"]) == 1


@pytest.mark.slow
def test_the_script_crafts_every_product():
    tasks = [at_the_table(item, raw_materials(item)) for item in PRODUCTS]

    assert all(rollout(task, PlanningAgent(), episodes=1)[0].success_step for task in tasks)


@pytest.mark.parametrize(
    ("item", "inventory"),
    [
        ("chest", {"birch_log": 1, "oak_planks": 1, "spruce_planks": 3}),
        ("birch_boat", {"oak_planks": 9, "birch_log": 2}),
        ("iron_ingot", {"iron_block": 1}),
    ],
)
def test_the_script_makes_do_with_what_there_is(item, inventory):
    (outcome,) = rollout(at_the_table(item, inventory), PlanningAgent(), episodes=1)

    assert outcome.success_step


def test_a_group_is_played_item_by_item(tmp_path, capsys):
    group = tmp_path / "wood.yaml"
    group.write_text(
        "world: crafting\neach: [stick, bowl]\nevent: craft_item:{item}\nsteps: 3000\n"
        "ends_on_success: true\nstart: {inventory: {oak_planks: 3}}"
    )
    options = f"--agent planner --episodes 1 --videos 0 --out {tmp_path}/out".split()

    assert main(["play", str(group), *options]) == 0

    assert json.loads((tmp_path / "out/metrics.json").read_text())["tasks"] == {
        "stick": 1,
        "bowl": 1,
    }
    (outcome,) = json.loads((tmp_path / "out/bowl/metrics.json").read_text())["outcomes"]
    assert Counter(outcome["events"]) == {"craft_item:bowl": 1}
    (tmp_path / "out/bowl/metrics.json").unlink()
    for more, kept in (([], 1), (["--seed=1"], 0)):
        capsys.readouterr()
        assert main(["play", str(group), *options, *more]) == 0
        assert capsys.readouterr().out.count("played already") == kept
    assert [load_task(member).name for member in group_members(group)] == [
        "wood/stick",
        "wood/bowl",
    ]
    for name in (group, f"{group}/boat"):
        with pytest.raises(InputError, match="After wood may come /stick, /bowl"):
            load_task(name)


@pytest.mark.parametrize(
    ("start", "message"),
    [
        ({"inventory": {"iron_pick": 1}}, "Did you mean 'iron_pickaxe'"),
        ({"inventory": {"bow": 30, "saddle": 7}}, "room for 36 stacks"),
        ({"inventory": {"dirt": True}}, "must be from 0"),
        ({"biome": "birch_forest"}, "Choose a category: beach, desert"),
        ({"commands": ["time set day"]}, "A command is one line"),
        ({"summon": {"shep": 1}}, "Did you mean 'sheep'"),
        ({"locked": ["escape"]}, "Unknown key 'escape'"),
        ({"world_seed": 0}, "must be from 1"),
        ({"weather": "clear"}, "Unknown key 'weather'"),
    ],
)
def test_a_start_that_the_game_would_pass_over_is_refused(start, message):
    with pytest.raises(InputError, match=message):
        wanting("stick", **start)
