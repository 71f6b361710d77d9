"""The benchmark's training and test instructions. The paper's were not released; these are ours."""

from collections.abc import Callable, Iterable
from functools import cache, partial
from itertools import permutations, product
from random import Random

from craftzoo.suggestions import check_keys
from craftzoo.worlds.crafting.instructions import LENGTH, Drag, Grid, Instruction, placing
from craftzoo.worlds.crafting.items import MATERIALS, PRODUCTS
from craftzoo.worlds.crafting.recipes import Recipe, recipes_for
from craftzoo.worlds.crafting.slots import GRID

VERSION = 1
"""Increase it if a seed would draw another instruction or layout. Published figures name it."""

TRAINING_SPLITS = {
    "task1": "drags",
    "task2": "drags",
    "task3": "recipes",
    "task4": "recipes",
    "task5": "recipes",
}

# Each material misses three cells in a row. In this order, every cell is missed 7 or 8 times.
_FIRST_MISSED = (0, 3, 6, 1, 4, 7, 2, 5, 8)
PAIRS = tuple(Drag(item, cell) for item in MATERIALS for cell in GRID)
HELD_OUT_PAIRS = tuple(
    Drag(item, GRID[(_FIRST_MISSED[number % 9] + step) % 9])
    for number, item in enumerate(MATERIALS)
    for step in range(3)
)
TRAINING_PAIRS = tuple(pair for pair in PAIRS if pair not in HELD_OUT_PAIRS)

HELD_OUT_SHORT = ("lever", "redstone_torch", "flint_and_steel")
HELD_OUT_LONG = (
    *("arrow", "wooden_sword", "stone_sword", "iron_sword", "diamond_sword"),
    *("book", "compass", "fishing_rod"),
)
"""No training recipe has the pattern of one of these, whatever its materials."""
TRAINING_PRODUCTS = (
    *("oak_planks", "stick"),
    *(item for item in PRODUCTS if item not in HELD_OUT_SHORT + HELD_OUT_LONG),
)

SHORT = 3
"""The most drags in the split `short_recipes`."""
_FRAGMENT_LENGTHS = {2: 16, 3: 12, 4: 6, 5: 4, 6: 2, 7: 1, 8: 1, 9: 1}  # and their weights

Draw = tuple[Instruction, bool]
"""Drags into the grid, and whether the return of the product follows them."""


@cache
def recipe_of(item: str) -> Recipe:
    """The one recipe for a product that needs only the 22 materials."""
    (recipe,) = (r for r in recipes_for(item) if set(r.grid()) <= {None, *MATERIALS})
    return recipe


def placements(recipe: Recipe) -> list[Grid]:
    """The recipe as written, at every shift, and mirrored."""
    places = product(range(4 - recipe.height), range(4 - recipe.width), (False, True))
    return [recipe.grid(row=row, column=column, mirror=flip) for row, column, flip in places]


def leaks(instruction: Instruction) -> bool:
    """Whether a held-out recipe lies among the drags, anywhere that the game would accept it."""
    drags = set(instruction)
    return any(hidden <= drags for hidden in _held_out_placements())


@cache
def _held_out_placements() -> set[frozenset[Drag]]:
    hidden: set[frozenset[Drag]] = set()
    for recipe in map(recipe_of, HELD_OUT_SHORT + HELD_OUT_LONG):
        if recipe.shaped:
            hidden.update(frozenset(placing(grid)) for grid in placements(recipe))
        else:
            items = [item for item in recipe.grid() if item]
            spreads = permutations(GRID, len(items))
            hidden.update(frozenset(map(Drag, items, cells)) for cells in spreads)
    return hidden


def _shuffled(grid: Grid, random: Random) -> Instruction:
    """One ingredient after another, in a random order."""
    order = sorted(set(filter(None, grid)))
    random.shuffle(order)
    return tuple(sorted(placing(grid), key=lambda drag: order.index(drag.item)))


def _varied_recipe(products: Iterable[str], random: Random) -> Instruction:
    """Short recipes are the likelier. Half are as written, and half shifted or mirrored."""
    recipes = [recipe_of(item) for item in products]
    (recipe,) = random.choices(recipes, [1 / max(len(r.cells), 2) ** 2 for r in recipes])
    grid = recipe.grid() if random.random() < 0.5 else random.choice(placements(recipe))
    return _shuffled(grid, random)


def _fragment(random: Random) -> Instruction:
    (length,) = random.choices(list(_FRAGMENT_LENGTHS), list(_FRAGMENT_LENGTHS.values()))
    return _random_drags(length, random)


def _random_drags(length: int, random: Random) -> Instruction:
    """Random items into random cells. Some repeat an item, as recipes do."""
    while True:
        drags: list[Drag] = []
        for cell in random.sample(GRID, length):
            again = drags and random.random() < 0.3
            drags.append(
                Drag(random.choice(drags).item if again else random.choice(MATERIALS), cell)
            )
        if not leaks(tuple(drags)):
            return tuple(drags)


def _recipes(random: Random) -> Draw:
    kind = random.random()
    if kind < 0.25:
        return (random.choice(PAIRS),), False
    if kind < 0.5:
        return _fragment(random), False
    return _varied_recipe(TRAINING_PRODUCTS, random), random.random() < 0.5


def _mixed_lengths(random: Random) -> Draw:
    products = (item for item in TRAINING_PRODUCTS if 2 <= len(recipe_of(item).cells) <= 5)
    return _varied_recipe(products, random), False


def _short_recipes(random: Random) -> Draw:
    while True:
        drags, returns = _recipes(random)
        if len(drags) + returns <= SHORT:
            return drags, returns


def _reordered(random: Random) -> Draw:
    """A recipe of Task 3, with its drags in another order."""
    drags, _ = _mixed_lengths(random)
    return random.choice(list(permutations(drags))[1:]), False


def _list_of(length: int, random: Random) -> Draw:
    """The grid has nine cells, so the tenth drag must take a product."""
    if length <= len(GRID):
        return _random_drags(length, random), False
    full = (item for item in PRODUCTS if len(recipe_of(item).cells) == len(GRID))
    return _varied_recipe(full, random), True


def training_pairs(cells: int) -> tuple[Drag, ...]:
    """Each material with `cells` of its six training cells. Task 2's pairs stay held out."""
    return tuple(
        Drag(item, GRID[(_FIRST_MISSED[number % 9] + 3 + step) % 9])
        for number, item in enumerate(MATERIALS)
        for step in range(cells)
    )


def _pair_of(pairs: tuple[Drag, ...]) -> Callable[[Random], Draw]:
    return lambda random: ((random.choice(pairs),), False)


def _recipe_among(products: tuple[str, ...]) -> Callable[[Random], Draw]:
    return lambda random: (placing(recipe_of(random.choice(products)).grid()), False)


def _any_product(random: Random) -> Draw:
    return _shuffled(recipe_of(random.choice(PRODUCTS)).grid(), random), True


_MAIN_SPLITS: dict[str, Callable[[Random], Draw]] = {
    "drags": _pair_of(TRAINING_PAIRS),
    "recipes": _recipes,
    "task1": _pair_of(TRAINING_PAIRS),
    "task2": _pair_of(HELD_OUT_PAIRS),
    "task3": _mixed_lengths,
    "task4": _recipe_among(HELD_OUT_SHORT),
    "task5": _recipe_among(HELD_OUT_LONG),
    "paper_recipes": _any_product,
}
SPLITS: dict[str, Callable[[Random], Draw]] = _MAIN_SPLITS | {
    "short_recipes": _short_recipes,
    "reordered": _reordered,
    **{f"drags_k{cells}": _pair_of(training_pairs(cells)) for cells in range(1, 6)},
    **{f"list{length}": partial(_list_of, length) for length in range(1, LENGTH + 1)},
}


def check_split(name: str, *others: str) -> None:
    """Refuse a name that is no split and none of `others`. The message offers the main ones."""
    if name not in SPLITS:
        check_keys([name], [*_MAIN_SPLITS, *others], noun="split")
