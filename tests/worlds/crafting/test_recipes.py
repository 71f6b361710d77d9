import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from craftzoo.errors import InputError
from craftzoo.io.files import digest
from craftzoo.worlds.crafting.instructions import Drag, encode, parse, to_text
from craftzoo.worlds.crafting.items import MATERIALS, PRODUCTS, game_data, vocabulary
from craftzoo.worlds.crafting.recipes import all_recipes, match, recipes_for
from craftzoo.worlds.crafting.splits import placements

LETTERS = {"P": "oak_planks", "B": "birch_planks", "S": "stick", "F": "flint", "I": "iron_ingot"}


def test_every_recipe_of_the_data_matches_as_it_is_written():
    data = game_data()
    rows = [row for rows in data.recipes.values() for row in rows]

    for row in rows:
        lines = row.get("inShape") or [row["ingredients"][i : i + 3] for i in (0, 3, 6)]
        cells = [cell for line in [*lines, [], []][:3] for cell in [*line, None, None, None][:3]]
        found = match([None if cell is None else data.items[cell]["name"] for cell in cells])
        result = row["result"]
        assert (found.item, found.count) == (data.items[result["id"]]["name"], result["count"])
    assert len(rows) == 1198


def test_every_recipe_matches_at_every_shift_and_mirrored():
    assert all(match(grid) == recipe for recipe in all_recipes() for grid in placements(recipe))


@pytest.mark.parametrize(
    ("picture", "item"),
    [
        ("PBP .S. .S.", "wooden_pickaxe"),
        (".PP .S. .S.", "wooden_hoe"),
        ("..F ... I..", "flint_and_steel"),
        (".S. .S. PPP", None),
        ("PPP .S. .SS", None),
        ("PB. ... ...", None),
        ("... ... ...", None),
    ],
)
def test_woods_mix_but_nothing_is_turned_or_added(picture, item):
    found = match([LETTERS.get(letter) for letter in picture.replace(" ", "")])

    assert (found and found.item) == item


@pytest.mark.parametrize(
    ("item", "message"),
    [("wooden pickax", "Did you mean 'wooden_pickaxe'"), ("apple", "No crafting recipe")],
)
def test_an_item_without_a_recipe_gets_the_nearest_names(item, message):
    with pytest.raises(InputError, match=message):
        recipes_for(item)


def test_the_vocabulary_that_weights_were_trained_with_stays():
    assert (len(MATERIALS), len(PRODUCTS), len(set(vocabulary()))) == (22, 59, 977)
    assert digest(vocabulary()) == "d0c664960eed9b79e88c02b51d30c490"


@given(
    st.dictionaries(st.integers(0, 44), st.sampled_from(vocabulary()[2:]), min_size=1, max_size=10)
)
def test_an_instruction_survives_its_text_and_its_encoding(items):
    instruction = tuple(Drag(item, slot) for slot, item in items.items())

    rows = encode(parse(to_text(instruction)))

    assert rows.dtype == np.int64
    padding = [("none", 46)] * (10 - len(items))
    assert [(vocabulary()[item], slot) for item, slot in rows] == [*instruction, *padding]


def test_an_instruction_may_be_typed_loosely():
    assert to_text(parse(" Coal\xa036; stick->39\nresult: 9,")) == (
        "coal to 36, stick to 39, result to 9"
    )


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "1 to 10 drags, not 0"),
        (",".join(f"coal {slot}" for slot in range(11)), "not 11"),
        ("coal", "not an item and a slot"),
        ("coal 36 stick 39", "not an item and a slot"),
        ("stik to 36", "Did you mean 'stick'"),
        ("none to 36", "Unknown item"),
        ("coal to 45", "nothing can be put there"),
        ("coal to 36, stick to 36", "named twice"),
        ("result to 9, coal to 36", "taken last"),
        ("coal to 36, result to 37", "0 to 35"),
    ],
)
def test_a_bad_instruction_says_why(text, message):
    with pytest.raises(InputError, match=message):
        parse(text)
