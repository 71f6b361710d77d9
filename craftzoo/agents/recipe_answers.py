"""Recipes from a language model (CraftFactory's generated instructions), checked by the matcher."""

import re
from dataclasses import replace

from craftzoo.agents.language import LanguageModel, excerpt
from craftzoo.errors import InputError
from craftzoo.suggestions import suggestion
from craftzoo.worlds.crafting.instructions import Instruction, check, grid_of, placing, to_text
from craftzoo.worlds.crafting.items import RESULT, game_data
from craftzoo.worlds.crafting.recipes import Recipe, match, recipes_for
from craftzoo.worlds.crafting.slots import GRID

__all__ = ["ask_instruction"]

SYSTEM = (
    "You give crafting recipes of Minecraft 1.16. The cells of the crafting grid are numbered "
    "36, 37, 38 in the top row, 39, 40, 41 in the middle row and 42, 43, 44 in the bottom row. "
    "Answer with one line that says which ingredient goes to which cell, and nothing else."
)
EXAMPLES = ("stick", "minecart", "golden_hoe", "pumpkin_pie", "item_frame")
"""None is one of the benchmark's products."""

_MOST_TOKENS = 128  # Nine drags take about 80.
_PAIR = re.compile(r"([a-z_ ]{1,80}?) ?(?: (?:to|in|at)(?: cell| slot)? |->|[:=,]) *(\d{1,4})\b")
_KINDS = {"plank": "oak_planks", "wood": "oak_planks", "log": "oak_log", "wool": "white_wool"}


def ask_instruction(model: LanguageModel, item: str) -> Instruction:
    """The model's drags for `item`. Shifted and mirrored layouts count, and so does any wood.

    A wrong answer is told what it makes, but never what the recipe is.

    Raises:
        InputError: If the item has no recipe. A `LanguageError` if the model gives none.
    """
    recipes_for(item)
    shown = [max(recipes_for(other), key=lambda recipe: recipe.count) for other in EXAMPLES]
    examples = [(_question(r.item), to_text(placing(r.grid()))) for r in shown if r.item != item]
    return model.ask(
        _question(item),
        lambda answer: accept(answer, item),
        system=SYSTEM,
        examples=examples,
        max_tokens=_MOST_TOKENS,
    )


def ask_recipes(model: LanguageModel, item: str) -> tuple[Recipe]:
    """The model's layout, in which a cell also takes what the game would take in its place."""
    grid = grid_of(ask_instruction(model, item))
    recipe = match(grid)
    assert recipe
    cells = tuple(
        (*divmod(cell, 3), min((kinds for _, _, kinds in recipe.cells if name in kinds), key=len))
        for cell, name in enumerate(grid)
        if name
    )
    return (replace(recipe, cells=cells),)


def accept(answer: str, item: str) -> Instruction:
    """The drags in an answer, if they make `item`. Words around them are ignored."""
    text = re.sub(r"[\"'`*]", "", answer.lower())
    text = re.sub(" +", " ", text)  # `_PAIR` would take minutes over a long run of spaces.
    pairs = [(_name(words), int(slot)) for words, slot in _PAIR.findall(text)]
    drags = list(dict.fromkeys(pair for pair in pairs if pair[0] != RESULT))
    if not drags:
        raise InputError("it names no ingredient with a cell")
    if outside := [slot for _, slot in drags if slot not in GRID]:
        raise InputError(f"{outside[0]} is not a cell of the grid, which is 36 to 44")
    grid = grid_of(check(drags))
    if (recipe := match(grid)) is None or recipe.item != item:
        raise InputError(f"those cells make {recipe.item if recipe else 'nothing'}, not {item}")
    return placing(grid)


def _question(item: str) -> str:
    return f"How do I craft {item}?"


def _name(text: str) -> str:
    """The longest item name that `text` ends with, in the singular or the plural."""
    known, words = game_data().items_name, re.findall(r"[a-z]+", text)[-6:]
    for start in range(len(words)):
        name = "_".join(words[start:])
        for form in (name, name.removesuffix("s"), f"{name}s"):
            if form in known or form in _KINDS or form == RESULT:
                return _KINDS.get(form, form)
    raise InputError(f"{excerpt(text.strip(), 40)} is no item. {suggestion(text.strip(), known)}")
