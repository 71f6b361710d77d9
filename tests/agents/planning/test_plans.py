from contextlib import suppress

import pytest
from hypothesis import Phase, example, given, settings
from hypothesis import strategies as st

from craftzoo.agents.planning.planners import fitted, read_plan
from craftzoo.agents.planning.plans import NoWay, check, repair, trim
from craftzoo.worlds.crafter.starts import Start
from craftzoo.worlds.rules import Goal, Recipe, Rules, find_rules
from craftzoo.worlds.tasks import load_task

CRAFTER = find_rules(load_task("crafter/diamond"))
NAMES = sorted(CRAFTER.recipes)
GOODS = ["wood", "stone", "coal", "iron", "wood_pickaxe", "stone_pickaxe", "sapling"]
inventories = st.dictionaries(st.sampled_from(GOODS), st.integers(0, 9))
goals = st.builds(Goal, st.sampled_from(NAMES), st.integers(-1, 12))


def recipe(name, gives, amount=1, **uses):
    return Recipe(name=name, text=name, gives=gives, amount=amount, uses=uses)


METALS = Rules(
    [
        recipe("join", "ingot", nugget=9),
        recipe("split", "nugget", 9, ingot=1),
        recipe("smelt", "ingot", ore=1),
        recipe("dig", "ore"),
        recipe("pan", "ore"),
        recipe("cast", "bell", ingot=3, charm=1),
    ]
)


def words(plan):
    return ", ".join(map(str, plan))


def test_wood_for_both_tables_is_gathered_at_the_start():
    assert words(repair(CRAFTER, [Goal("make_stone_pickaxe")], {})) == (
        "collect_wood 6, place_table 1, make_wood_pickaxe 1, collect_stone 1, place_table 1, "
        "make_stone_pickaxe 1"
    )


def test_the_check_names_the_first_goal_that_lacks_something():
    plan = read_plan(
        "collect_wood 4\nplace_table\nmake_wood_pickaxe\ncollect_stone 1\nmake_stone_pickaxe",
        CRAFTER,
    )

    assert str(check(CRAFTER, plan, {})) == "make_stone_pickaxe lacks 1 table"
    assert check(CRAFTER, plan, {"stone": 1}) is None  # Then nobody walks away from it.


@settings(max_examples=150, phases=[Phase.explicit, Phase.generate])  # Shrinking takes minutes.
@example(written=[Goal("make_iron_pickaxe", 8)], final="collect_coal", held={})
@given(written=st.lists(goals, max_size=6), final=st.sampled_from(NAMES), held=inventories)
def test_any_plan_is_repaired_and_stays_sound_when_trimmed(written, final, held):
    plan = repair(CRAFTER, fitted(written, CRAFTER, CRAFTER.recipes[final]), held)

    assert plan[-1] == Goal(final)
    assert all(1 <= goal.level <= 9 for goal in plan)
    assert check(CRAFTER, plan, held) is None
    assert check(CRAFTER, trim(CRAFTER, plan, held), held) is None
    assert repair(CRAFTER, plan, held) == plan


@settings(max_examples=20)
@given(final=st.sampled_from(["make_iron_sword", "collect_diamond"]), held=inventories)
def test_the_game_itself_accepts_each_goal_of_a_plan(final, held):
    sources = {"collect_wood": "tree"}
    game = Start(inventory=held).begin(1)
    player, (x, y) = game.player, game.player.pos.tolist()
    sides = {"place_table": (-1, 0), "place_furnace": (1, 0)}
    for name, level in repair(CRAFTER, [Goal(final)], held):
        product = CRAFTER.recipes[name].gives
        for _ in range(1 if name in (*sides, final) else level - player.inventory[product]):
            player.facing = dx, dy = sides.get(name, (0, 1))
            gathers = name.startswith("collect_")
            for side, _ in sides.values() if gathers else ():
                game.put("grass", (x + side, y))  # as if it had walked off
            game.put(sources.get(name, product) if gathers else "grass", (x + dx, y + dy))
            before = player.achievements[name]
            player.action = "do" if gathers else name
            player.update()
            assert player.achievements[name] == before + 1


@pytest.mark.parametrize(
    ("held", "failed", "expected"),
    [
        ({}, {}, "dig 3, smelt 3, cast 1"),
        ({}, {"dig": 1}, "pan 3, smelt 3, cast 1"),
        ({"nugget": 27}, {}, "join 3, cast 1"),
        ({"nugget": 2, "ingot": 1}, {}, "dig 2, smelt 3, cast 1"),
    ],
)
def test_the_way_depends_on_what_is_held_and_what_has_failed(held, failed, expected):
    assert words(repair(METALS, [Goal("cast")], held | {"charm": 1}, failed)) == expected


def test_a_missing_item_without_a_source_is_named():
    with pytest.raises(NoWay, match="no recipe leads to charm"):
        repair(METALS, [Goal("cast")], {"ingot": 3})


def test_goals_are_read_out_of_lists_and_prose():
    answer = "Sure, here it is:\n```\n1. collect_wood(3)  # trees\n- `place_table`\n```\nGood luck"

    assert words(read_plan(answer, CRAFTER)) == "collect_wood 3, place_table 1"


@given(st.text())
def test_any_text_gives_known_goals_or_a_fault(text):
    for answer in (text, f"collect_wood {text}"):
        with suppress(ValueError):
            assert all(goal.recipe in NAMES for goal in read_plan(answer, CRAFTER))
