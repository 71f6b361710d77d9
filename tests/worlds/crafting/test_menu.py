from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from craftzoo.worlds.crafting.items import stack_limit
from craftzoo.worlds.crafting.menu import LEFT, RIGHT, Menu, Stack
from craftzoo.worlds.crafting.mouse import Mouse
from craftzoo.worlds.crafting.recipes import LEFTOVERS, match, recipes_for
from craftzoo.worlds.crafting.slots import GRID, OUTPUT, centre

OUTSIDE, PANEL = (100, 100), (330, 110)


def coal(count):
    return Stack("coal", count)


def egg(count):
    return Stack("egg", count)


def at(place, contents, held=None):
    menu = Menu(contents)
    menu.held = held
    return menu, Mouse(menu, centre(place) if isinstance(place, int) else place, scale=1)


def go(mouse, place, *buttons):
    x, y = centre(place) if isinstance(place, int) else place
    mouse.step(x - mouse.position[0], y - mouse.position[1], buttons)


def tap(mouse, button, rest=1):
    for buttons in ([button], *[[]] * rest):
        mouse.step(0, 0, buttons)


@pytest.mark.parametrize(
    ("held", "there", "button", "after"),
    [
        (None, None, LEFT, (None, None)),
        (None, coal(5), LEFT, (coal(5), None)),
        (None, coal(5), RIGHT, (coal(3), coal(2))),
        (coal(5), None, LEFT, (None, coal(5))),
        (coal(5), None, RIGHT, (coal(4), coal(1))),
        (egg(9), egg(10), LEFT, (egg(3), egg(16))),
        (egg(9), egg(16), RIGHT, (egg(9), egg(16))),
        (egg(2), coal(3), LEFT, (coal(3), egg(2))),
        (egg(2), coal(3), RIGHT, (coal(3), egg(2))),
    ],
)
def test_a_click_follows_the_games_rules(held, there, button, after):
    menu, mouse = at(7, {7: there}, held)

    tap(mouse, button)

    assert (menu.held, menu.slots[7]) == after


@pytest.mark.parametrize(
    ("held", "after"), [(None, 4), (Stack("torch", 60), 64), (Stack("torch", 61), 61), (egg(1), 1)]
)
@pytest.mark.parametrize("button", [LEFT, RIGHT])
def test_the_output_is_taken_whole_or_not_at_all(held, after, button):
    menu, mouse = at(OUTPUT, {37: coal(2), 40: Stack("stick", 1)}, held)

    tap(mouse, button)

    assert menu.held.count == after
    assert menu.slots[37] == (coal(1) if after % 4 == 0 else coal(2))
    assert (menu.slots[OUTPUT] is None) == (after % 4 == 0)


def test_an_empty_hand_acts_on_the_press_and_a_full_one_on_the_release():
    menu, mouse = at(0, {0: coal(5)})

    for _ in range(8):
        mouse.step(0, 0, [LEFT])
        assert menu.held == coal(5)
    go(mouse, 1)
    mouse.step(0, 0, [LEFT])
    assert menu.held == coal(5)
    mouse.step(0, 0, [])
    assert (menu.held, menu.slots[1]) == (None, coal(5))


@pytest.mark.parametrize(
    ("count", "button", "cells", "left"),
    [(7, LEFT, [2, 2, 2], 1), (7, RIGHT, [1, 1, 1], 4), (2, LEFT, [1, 1], 0)],
)
def test_dragging_spreads_a_stack_and_passes_over_other_items(count, button, cells, left):
    menu, mouse = at(PANEL, {37: egg(1)}, coal(count))

    mouse.step(0, 0, [button])
    for place in (36, 37, 38, 36, 39):
        go(mouse, place, button)
    go(mouse, OUTSIDE)

    assert [s.count for s in menu.slots[36:45] if s and s.item == "coal"] == cells
    assert menu.held == (coal(left) if left else None)


@pytest.mark.parametrize(("rest", "held"), [(3, egg(16)), (4, None)])
def test_a_double_click_gathers_full_stacks_last(rest, held):
    menu, mouse = at(0, {0: egg(2), 9: egg(16), 5: egg(3)})

    tap(mouse, LEFT, rest)
    tap(mouse, LEFT)

    assert menu.held == held
    assert menu.slots[9] == egg(5 if held else 16)


@pytest.mark.parametrize(
    ("place", "button", "thrown"), [(OUTSIDE, LEFT, 5), (OUTSIDE, RIGHT, 1), (PANEL, LEFT, 0)]
)
def test_a_click_outside_the_panel_throws(place, button, thrown):
    menu, mouse = at(place, {}, coal(5))

    tap(mouse, button)

    assert menu.thrown["coal"] == thrown


def test_a_cake_leaves_its_buckets():
    grid = recipes_for("cake")[0].grid()
    menu = Menu({cell: Stack(item, 1) for cell, item in zip(GRID, grid, strict=True)})

    menu.click(OUTPUT, LEFT)

    assert menu.grid() == ("bucket",) * 3 + (None,) * 6


def everything(menu):
    counts = Counter(menu.thrown)
    for item, count in filter(None, [*menu.slots[:OUTPUT], menu.held]):
        assert 1 <= count <= stack_limit(item)
        counts[item] += count
    return counts


ITEMS = ("oak_log", "oak_planks", "honey_bottle", "egg", "milk_bucket")
STACKS = st.builds(
    lambda item, count: Stack(item, min(count, stack_limit(item))),
    st.sampled_from(ITEMS),
    st.sampled_from((1, 2, 3, 15, 63, 64)),
)
PLACES = (0, 1, 2, 36, 37, 39, OUTPUT, OUTPUT, OUTSIDE, PANEL)
BUTTONS = ((), (), (), (LEFT,), (LEFT,), (RIGHT,), (LEFT, RIGHT))


@settings(max_examples=150)
@given(
    inventory=st.tuples(STACKS, STACKS),
    cell=STACKS,
    random=st.randoms(use_true_random=True),
)
def test_only_crafting_changes_what_exists(inventory, cell, random):
    menu, mouse = at(0, dict(enumerate(inventory)) | {36: cell})
    expected, place = everything(menu), 0

    for _ in range(150):
        place = random.choice(PLACES) if random.random() < 0.4 else place
        grid, crafts = menu.grid(), len(menu.crafted)
        go(mouse, place, *random.choice(BUTTONS))

        if len(menu.crafted) > crafts:
            recipe, used = match(grid), list(filter(None, grid))
            assert menu.crafted[crafts:] == [(recipe.item, recipe.count)]
            expected -= Counter(used)
            expected += Counter({recipe.item: recipe.count})
            expected += Counter(LEFTOVERS[item] for item in used if item in LEFTOVERS)
        assert everything(menu) == expected
