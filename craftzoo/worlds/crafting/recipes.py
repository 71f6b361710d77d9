"""The crafting recipes of Minecraft 1.16, and the matcher that says what a grid makes."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from itertools import groupby
from typing import Any

from craftzoo.errors import InputError
from craftzoo.suggestions import suggestion
from craftzoo.worlds.crafting.instructions import Grid
from craftzoo.worlds.crafting.items import MATERIALS, game_data

LEFTOVERS = {"milk_bucket": "bucket", "honey_bottle": "glass_bottle"}
"""What stays in the cell when an ingredient is used up."""

Options = tuple[str, ...]
"""The items that will do for a cell, sorted."""
_Shape = tuple[tuple[int, int], ...]


@dataclass(frozen=True)
class Recipe:
    """One way to make an item.

    Attributes:
        item: What it makes.
        count: How many.
        cells: The row, column and options of each ingredient, from the top left corner. Each cell
            chooses for itself, so woods may be mixed.
        shaped: If false, the ingredients may lie anywhere.
    """

    item: str
    count: int
    cells: tuple[tuple[int, int, Options], ...]
    shaped: bool

    @property
    def height(self) -> int:
        return 1 + max(row for row, _, _ in self.cells)

    @property
    def width(self) -> int:
        return 1 + max(column for _, column, _ in self.cells)

    def grid(
        self,
        prefer: Iterable[str] = MATERIALS,
        *,
        row: int = 0,
        column: int = 0,
        mirror: bool = False,
    ) -> Grid:
        """Lay it out from `row` and `column`. A cell takes the first of `prefer` that will do."""
        if not (0 <= row <= 3 - self.height and 0 <= column <= 3 - self.width):
            raise ValueError(f"{self.item} does not fit the grid from ({row}, {column}).")
        preferred = tuple(prefer)
        grid: list[str | None] = [None] * 9
        for down, right, options in self.cells:
            across = self.width - 1 - right if mirror else right
            chosen = next((name for name in preferred if name in options), options[0])
            grid[3 * (row + down) + column + across] = chosen
        return tuple(grid)


@cache
def all_recipes() -> tuple[Recipe, ...]:
    """Every recipe, sorted by item."""
    data = game_data()
    recipes = (
        recipe
        for made, rows in data.recipes.items()
        for recipe in _merged(data.items[int(made)]["name"], rows)
    )
    return tuple(sorted(recipes, key=lambda recipe: (recipe.item, recipe.cells)))


@cache
def recipes_by_item() -> Mapping[str, tuple[Recipe, ...]]:
    return {item: tuple(ways) for item, ways in groupby(all_recipes(), lambda way: way.item)}


def recipes_for(item: str) -> tuple[Recipe, ...]:
    """The ways to make `item`, of which there is at least one."""
    if found := recipes_by_item().get(item):
        return found
    cause = "No crafting recipe makes" if item in game_data().items_name else "Unknown item"
    raise InputError(f"{cause} {item!r}. {suggestion(item, recipes_by_item())}")


def match(grid: Sequence[str | None]) -> Recipe | None:
    """The recipe that nine cells satisfy, at any shift, as written or mirrored left to right."""
    return _match(tuple(grid))


@lru_cache(maxsize=4096)
def _match(grid: Grid) -> Recipe | None:
    filled = {divmod(cell, 3): item for cell, item in enumerate(grid) if item}
    if not filled:
        return None
    top = min(row for row, _ in filled)
    columns = [column for _, column in filled]
    for edge in (min(columns), max(columns)):  # Counting from the right edge mirrors it.
        items = {(row - top, abs(column - edge)): item for (row, column), item in filled.items()}
        for recipe in _index().get(tuple(sorted(items)), ()):
            if all(items[row, column] in options for row, column, options in recipe.cells):
                return recipe
    for recipe in _index().get(len(filled), ()):
        if _can_pair(list(filled.values()), [options for _, _, options in recipe.cells]):
            return recipe
    return None


def _can_pair(items: list[str], needs: list[Options]) -> bool:
    return not items or any(
        _can_pair(items[1:], needs[:place] + needs[place + 1 :])
        for place, options in enumerate(needs)
        if items[0] in options and options not in needs[:place]
    )


@cache
def _index() -> dict[_Shape | int, list[Recipe]]:
    """Shaped recipes by their shape, and shapeless ones by their size."""
    index: dict[_Shape | int, list[Recipe]] = defaultdict(list)
    for recipe in all_recipes():
        shape = tuple((row, column) for row, column, _ in recipe.cells)
        index[shape if recipe.shaped else len(shape)].append(recipe)
    return dict(index)


def _merged(item: str, rows: list[dict[str, Any]]) -> Iterator[Recipe]:
    """The data spells a tag out as a recipe for each member. Join those of one shape again."""
    names = game_data().items
    groups: dict[tuple[bool, int, _Shape], list[list[int]]] = defaultdict(list)
    for row in rows:
        shaped = "inShape" in row
        lines = row["inShape"] if shaped else [row["ingredients"][i : i + 3] for i in (0, 3, 6)]
        cells = {
            (down, right): ingredient
            for down, line in enumerate(lines)
            for right, ingredient in enumerate(line)
            if ingredient is not None
        }
        groups[shaped, row["result"]["count"], tuple(cells)].append(list(cells.values()))
    for (shaped, count, shape), variants in groups.items():
        options = (sorted({names[i]["name"] for i in ids}) for ids in zip(*variants, strict=True))
        merged = tuple((*at, tuple(choice)) for at, choice in zip(shape, options, strict=True))
        yield Recipe(item, count, merged, shaped)
