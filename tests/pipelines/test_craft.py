import json
from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import craftzoo
from craftzoo.agents.language import LanguageError, language_model
from craftzoo.agents.recipe_answers import EXAMPLES, accept, ask_instruction
from craftzoo.agents.rollout import DemonstratorAgent, rollout
from craftzoo.cli.main import main
from craftzoo.errors import InputError
from craftzoo.pipelines.craft import craft
from craftzoo.worlds.crafting.craft_task import craft_task
from craftzoo.worlds.crafting.expansion import expand, raw_materials
from craftzoo.worlds.crafting.instructions import parse
from craftzoo.worlds.crafting.items import MATERIALS, PRODUCTS
from craftzoo.worlds.crafting.recipes import LEFTOVERS, all_recipes, match
from tests.agents.chat_server import chatting

CRAFTABLE = sorted({recipe.item for recipe in all_recipes()})


def after(crafts, inventory):
    """The inventory that the crafts leave, each checked against the matcher and the stock."""
    stock = Counter(inventory)
    for item, count, grid in crafts:
        used = Counter(filter(None, grid))
        assert used <= stock
        assert (match(grid).item, match(grid).count) == (item, count)
        stock = stock - used + Counter({item: count})
        stock.update(LEFTOVERS[name] for name in used.elements() if name in LEFTOVERS)
    return stock


def test_a_pickaxe_takes_planks_then_sticks_and_no_more_logs_than_it_must():
    logs = raw_materials("wooden_pickaxe")

    items = [one.item for one in expand("wooden_pickaxe", logs)]

    assert logs == {"oak_log": 2}
    assert items == ["oak_planks", "oak_planks", "stick", "wooden_pickaxe"]


@settings(max_examples=60)
@given(item=st.sampled_from(CRAFTABLE), count=st.integers(1, 5))
def test_raw_materials_are_enough(item, count):
    raw = raw_materials(item, count=count)

    assert item not in raw
    assert after(expand(item, raw, count=count), raw)[item] >= count


def test_the_products_need_only_the_materials():
    assert {name for item in PRODUCTS for name in raw_materials(item)} < set(MATERIALS)


@pytest.mark.parametrize(
    ("item", "inventory", "crafts"),
    [
        ("wooden_pickaxe", {"stick": 2, "birch_planks": 1, "spruce_planks": 2, "oak_log": 9}, 1),
        ("oak_fence", {"oak_planks": 4, "birch_planks": 2}, 2),  # The sticks must not be of oak.
        ("shears", {"iron_block": 1}, 2),
    ],
)
def test_what_is_held_is_used_first(item, inventory, crafts):
    found = expand(item, inventory)

    assert len(found) == crafts
    assert after(found, inventory)[item]


@pytest.mark.parametrize(
    ("item", "inventory", "message"),
    [
        ("wooden_pickaxe", {"birch_log": 1}, "from 1 birch_log. Add 1 oak_log"),
        ("iron_ingot", {"iron_ingot": 5}, "Add 9 iron_nugget"),
        ("woden_pickax", {}, "Unknown item 'woden_pickax'. Did you mean 'wooden_pickaxe'"),
        ("dirt", {}, "No crafting recipe makes 'dirt'"),
        ("stick", {"oak_lug": 1}, "Did you mean 'oak_log'"),
    ],
)
def test_what_cannot_be_made_says_why(item, inventory, message):
    with pytest.raises(InputError, match=message):
        expand(item, inventory)


@pytest.mark.parametrize(
    "answer",
    [
        "oak_planks to 36, oak_planks to 37, stick to 40, stick to 43, result to 9",
        "Sure! Put Oak Planks in cell 38 and planks to 37.\nThen sticks -> 40, and a stick: 43.",
        '[("minecraft:birch_planks", 37), ("oak_planks", 38), ("stick", 41), ("stick", 44)]',
    ],
    ids=["plain", "mirrored prose", "shifted list of mixed woods"],
)
def test_an_answer_counts_if_the_matcher_yields_the_item(answer):
    assert len(accept(answer, "wooden_hoe")) == 4


@pytest.mark.parametrize(
    ("answer", "fault"),
    [
        ("", "names no ingredient"),
        ("oak_planks to 36, stick to 39, stick to 42", "make wooden_shovel, not wooden_hoe"),
        ("stick to 36, stick to 39, oak_planks to 42, oak_planks to 43", "make nothing"),
        ("twig to 36", "'twig' is no item"),
        ("stick to 3", "3 is not a cell"),
        ("stick to 36, coal to 36", "named twice"),
    ],
)
def test_any_other_answer_is_refused_with_its_fault(answer, fault):
    with pytest.raises(InputError, match=fault):
        accept(answer, "wooden_hoe")


def test_the_prompt_never_holds_the_recipe_that_is_asked_for():
    with chatting("coal to 36") as server, pytest.raises(LanguageError, match="make nothing"):
        ask_instruction(language_model("m", endpoint=server.url, retries=1), "minecart")

    assert "iron_ingot" not in json.dumps(server.requests)
    assert not set(EXAMPLES) & set(PRODUCTS)


def test_the_command_crafts_from_an_endpoints_recipes(tmp_path, monkeypatch):
    monkeypatch.setenv("CRAFTZOO_API_KEY", "a-secret-key")
    sword = "oak_planks to 38, oak_planks to 41, stick to 44"
    answers = "I like swords.", sword, "oak_log to 40", "planks to 41, planks to 44"
    with chatting(*answers) as server:
        options = f"--language_model m --endpoint {server.url} --agent demonstrator".split()
        assert main(["craft", "Wooden Sword", "--out", str(tmp_path), *options]) == 0

    text = (tmp_path / "metrics.json").read_text()
    metrics = json.loads(text)
    (outcome,) = metrics["outcomes"]
    assert "a-secret-key" not in text
    assert len(server.requests) == 4
    assert metrics["settings"]["recipes"] == f"m at {server.url}"
    assert parse(outcome["notes"]["instructions"][-1])[:-1] == parse(sword)
    assert outcome["success_step"] == outcome["steps"]
    frames = craftzoo.read(tmp_path / "videos/episode-000.mp4").frames
    assert len(frames) == outcome["steps"] + 1
    assert frames.size[0] > 360


def test_an_order_succeeds_only_with_its_last_craft():
    class Quitter(DemonstratorAgent):
        def begin(self, task, slots):
            super().begin(task, slots)
            (self.slot,) = slots

        def act(self, rows, frames):
            working = len(self.slot.notes["instructions"]) == 1
            return super().act(rows, frames) if working else [self.slot.world.idle_action]

    task = craft_task("stick", count=5)

    (whole,) = rollout(task, DemonstratorAgent(), episodes=1)
    (part,) = rollout(task, Quitter(), episodes=1)

    assert (whole.events["craft_item:stick"], whole.events["success"]) == (2, 1)
    assert part.events["craft_item:oak_planks"] == part.events["out_of_time"] == 1
    assert part.success_step is None


def test_the_bundled_policy_makes_sticks_from_a_log(tmp_path):
    metrics = craft("stick", tmp_path, episodes=2, videos=0)

    assert metrics["settings"]["checkpoint"] == "crafting-task5"
    assert metrics["success_rate"] > 0


def test_an_ingredient_that_the_policy_cannot_read_is_refused_before_the_first_craft(tmp_path):
    with pytest.raises(InputError, match=r"not trained on quartz.*demonstrator"):
        craft("comparator", tmp_path / "out")

    assert not (tmp_path / "out").exists()


def test_an_answer_may_be_padded_with_any_number_of_spaces():
    assert len(accept("coal to 36," + " " * 4000 + "stick" + " " * 90 + "to 39", "torch")) == 2
