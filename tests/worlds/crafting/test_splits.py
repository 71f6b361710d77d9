from collections import Counter
from dataclasses import astuple
from itertools import combinations
from random import Random

import pytest

from craftzoo.errors import InputError
from craftzoo.io.files import digest
from craftzoo.worlds.crafting import splits
from craftzoo.worlds.crafting.instructions import grid_of, parse, placing
from craftzoo.worlds.crafting.items import BENCHMARK_IDS, item_id
from craftzoo.worlds.crafting.measure import measure, measure_split
from craftzoo.worlds.crafting.menu import Stack
from craftzoo.worlds.crafting.recipes import match
from craftzoo.worlds.crafting.starts import Scene, Start

HELD_OUT = {*splits.HELD_OUT_SHORT, *splits.HELD_OUT_LONG}


def scenes(split, count):
    return [Start(split=split).draw(Random(seed)) for seed in range(count)]


def instructions(split, count):
    return {scene.instruction for scene in scenes(split, count)}


def made_by_parts(instruction):
    """All that the game's matcher makes of any two to five of the drags, wherever they lie."""
    parts = (part for size in range(2, 6) for part in combinations(instruction, size))
    return {recipe.item for part in parts if (recipe := match(grid_of(part)))}


def test_task_2_tests_exactly_the_pairs_that_training_lacks():
    train, seen, unseen = (
        {drag for (drag,) in instructions(split, 1500)} for split in ("drags", "task1", "task2")
    )

    assert train == seen == set(splits.TRAINING_PAIRS)
    assert unseen == set(splits.PAIRS) - train
    assert list(Counter(item for item, _ in train).values()) == [6] * 22
    assert sorted(Counter(cell for _, cell in train).values()) == [14] * 3 + [15] * 6


def test_no_training_recipe_holds_a_held_out_one_at_any_shift_or_mirror():
    for item in splits.TRAINING_PRODUCTS:
        for grid in splits.placements(splits.recipe_of(item)):
            assert not made_by_parts(placing(grid)) & HELD_OUT, item


def test_no_drawn_training_instruction_holds_a_held_out_recipe():
    drawn = instructions("recipes", 3000)

    assert not set().union(*map(made_by_parts, drawn)) & HELD_OUT
    assert {len(instruction) for instruction in drawn} == set(range(1, 11))


def test_the_filter_of_fragments_agrees_with_the_matcher():
    items = ["stick", "cobblestone", "redstone", "flint", "iron_ingot", "paper", "leather", None]
    random = Random(0)
    grids = [random.choices(random.sample(items, 3), k=9) for _ in range(150)]
    grids += [grid for item in HELD_OUT for grid in splits.placements(splits.recipe_of(item))]

    verdicts = [splits.leaks(placing(grid)) for grid in grids]

    assert verdicts == [bool(made_by_parts(placing(grid)) & HELD_OUT) for grid in grids]
    assert 20 < sum(verdicts[:150]) < 130


def test_task_5s_patterns_are_new_whatever_their_materials():
    def patterns(items):
        grids = (grid for item in items for grid in splits.placements(splits.recipe_of(item)))
        return {tuple(cell and 1 + grid.index(cell) for cell in grid) for grid in grids}

    assert not patterns(splits.HELD_OUT_LONG) & patterns(splits.TRAINING_PRODUCTS)


@pytest.mark.parametrize(
    ("task", "among", "lengths"),
    [
        ("task3", splits.TRAINING_PRODUCTS, {2, 3, 4, 5}),
        ("task4", splits.HELD_OUT_SHORT, {2}),
        ("task5", splits.HELD_OUT_LONG, {3, 4, 5}),
    ],
)
def test_the_longer_tasks_draw_their_own_recipes(task, among, lengths):
    drawn = instructions(task, 100)

    assert {match(grid_of(instruction)).item for instruction in drawn} <= set(among)
    assert set(map(len, drawn)) == lengths


@pytest.mark.parametrize("k", range(1, 6))
def test_fewer_cells_for_an_item_still_cover_the_grid_and_hold_out_task_2(k):
    pairs = {drag for (drag,) in instructions(f"drags_k{k}", 1200)}

    assert pairs < set(splits.training_pairs(6)) == set(splits.TRAINING_PAIRS)
    assert list(Counter(item for item, _ in pairs).values()) == [k] * 22
    assert len({cell for _, cell in pairs}) == 9


def test_lists_have_their_length_and_short_recipes_have_three_drags_at_most():
    for length in range(1, 11):
        assert set(map(len, instructions(f"list{length}", 10))) == {length}
    assert set(map(len, instructions("short_recipes", 200))) == {1, 2, 3}


def test_a_reordered_recipe_has_the_drags_of_task_3_in_another_order():
    for usual, other in zip(scenes("task3", 50), scenes("reordered", 50), strict=True):
        assert usual.instruction != other.instruction
        assert sorted(usual.instruction) == sorted(other.instruction)


def test_version_1_of_the_splits_stays():
    names = ("drags", "recipes", *splits.TRAINING_SPLITS, "paper_recipes")
    drawn = [scene for split in names for scene in scenes(split, 30)]

    assert splits.VERSION == 1
    assert (
        digest([(s.instruction, s.contents) for s in drawn]) == "eaa2afee4480bc87a25d43e4f114f1a2"
    )
    assert max(item_id(item) for s in drawn for item, _ in s.contents.values()) < BENCHMARK_IDS


def test_cg_of_identical_sets_is_two():
    drawn = scenes("recipes", 50)

    assert astuple(measure(drawn, drawn)) == pytest.approx((0, 1, 1, 2))


def test_cg_of_a_case_worked_by_hand():
    train = [Scene(parse("coal 36"), {0: Stack("coal", 1)}, (0, 0))]
    test = [Scene(parse("coal 37"), {1: Stack("coal", 1)}, (0, 0))]

    cg = measure(train, test, alpha=2, beta=5)

    divergence = 0.5 * 1.5849625  # of (3/4, 1/4) from (1/4, 3/4): half of log2(3)
    assert astuple(cg) == pytest.approx((divergence, 0.5, 0, divergence + 1))


def test_cg_tells_new_pairs_from_old_ones():
    old, new = (measure_split(task, episodes=1500) for task in ("task1", "crafting/task2"))

    assert old.instructions < 0.3 < 3 < new.instructions
    assert min(new.components, new.states) > 0.9
    with pytest.raises(InputError, match="There are: task1"):
        measure_split("task6")
