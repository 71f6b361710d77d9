"""Nested recipes, expanded into the crafts that lead from an inventory to an item."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache, lru_cache, partial
from typing import NamedTuple

from craftzoo.errors import InputError
from craftzoo.worlds.crafting.instructions import Grid
from craftzoo.worlds.crafting.items import MATERIALS, PRODUCTS, check_item
from craftzoo.worlds.crafting.recipes import (
    LEFTOVERS,
    Options,
    Recipe,
    all_recipes,
    recipes_by_item,
    recipes_for,
)

__all__ = ["Craft", "expand", "raw_materials"]

Cookbook = Callable[[str], Sequence[Recipe]]
"""The ways to make an item, which is known to have some."""

_MOST_DEAD_ENDS = 20_000
_MOST_ITEMS = 36 * 64
_USUAL = (*MATERIALS, *PRODUCTS)


class Craft(NamedTuple):
    """Lay out `grid`, nine cells in reading order, and take `count` of `item`."""

    item: str
    count: int  # type: ignore[assignment]
    grid: Grid


def expand(
    item: str, inventory: Mapping[str, int], *, count: int = 1, cookbook: Cookbook = recipes_for
) -> tuple[Craft, ...]:
    """The crafts, in order, that make at least `count` more of `item` from `inventory`.

    What is held is used before more is made, and what a craft leaves over is used later.

    Raises:
        InputError: If the item has no recipe, or the inventory is short. It names what is lacking.
    """
    if found := _Search(item, count, inventory, cookbook, supplied=False).run():
        return found.crafts
    lacking = _supplied(item, count, inventory, cookbook)
    raise InputError(
        f"Cannot make {count} {item} from {in_words(inventory) or 'nothing'}. Add "
        f"{in_words(lacking) or 'more of one kind of each ingredient'}."
    )


def raw_materials(item: str, *, count: int = 1, cookbook: Cookbook = recipes_for) -> dict[str, int]:
    """An inventory that is enough for `count` of `item`, of things that are found or smelted."""
    return _supplied(item, count, {}, cookbook)


def in_words(inventory: Mapping[str, int]) -> str:
    return ", ".join(f"{count} {item}" for item, count in inventory.items() if count)


def _supplied(
    item: str, count: int, inventory: Mapping[str, int], cookbook: Cookbook
) -> dict[str, int]:
    found = _Search(item, count, inventory, cookbook, supplied=True).run()
    return dict(Counter(found.supplied)) if found else {}


class _Need(NamedTuple):
    """Set aside one of `options`, without using or making the items that it is needed for."""

    options: Options
    needed_for: tuple[str, ...]


class _State(NamedTuple):
    agenda: tuple[_Need | Recipe, ...]
    stock: Counter[str]
    made: int = 0
    set_aside: tuple[str, ...] = ()
    crafts: tuple[Craft, ...] = ()
    supplied: tuple[str, ...] = ()


class _Search:
    """A depth-first search, which backtracks when a choice leaves nothing for a later cell.

    If `supplied`, raw materials that the inventory lacks are assumed to be there, and listed.
    """

    def __init__(
        self,
        item: str,
        count: int,
        inventory: Mapping[str, int],
        cookbook: Cookbook,
        *,
        supplied: bool,
    ) -> None:
        recipes_for(item)
        if not 1 <= count <= _MOST_ITEMS or min(inventory.values(), default=0) < 0:
            raise InputError(
                f"The count to make must be from 1 to {_MOST_ITEMS}, and those held 0 or more."
            )
        self._item, self._count, self._cookbook, self._supplied = item, count, cookbook, supplied
        self._stock = +Counter({check_item(name): held for name, held in inventory.items()})

    def run(self) -> _State | None:
        branches, seen, dead_ends = [iter([_State((), self._stock)])], set(), 0
        while branches and dead_ends < _MOST_DEAD_ENDS:
            if (state := next(branches[-1], None)) is None:
                branches.pop()
                dead_ends += 1
            elif state.made >= self._count:
                return state
            elif (key := (state.agenda, frozenset(state.stock.items()), state.made)) not in seen:
                seen.add(key)
                branches.append(self._following(state))
        return None

    def _following(self, state: _State) -> Iterator[_State]:
        if not state.agenda:
            yield from self._making(self._item, (), state)
        elif isinstance(state.agenda[0], Recipe):
            yield self._crafted(state.agenda[0], state._replace(agenda=state.agenda[1:]))
        else:
            yield from self._meeting(state.agenda[0], state._replace(agenda=state.agenda[1:]))

    def _meeting(self, need: _Need, state: _State) -> Iterator[_State]:
        reach, barred = _in_reach(frozenset(state.stock)), set(need.needed_for)
        options = sorted(set(need.options) - barred, key=partial(_rank, reach))
        for item in options:
            if state.stock[item]:
                stock = state.stock - Counter([item])
                yield state._replace(stock=stock, set_aside=(*state.set_aside, item))
        for item in options:
            recipes = recipes_by_item().get(item, ())
            if self._supplied and (item in _raw() or all(_only_of(r, barred) for r in recipes)):
                set_aside, supplied = (*state.set_aside, item), (*state.supplied, item)
                yield state._replace(set_aside=set_aside, supplied=supplied)
            elif not state.stock[item] and (
                self._supplied or any(_covered(r, reach) for r in recipes)
            ):
                then = (need._replace(options=(item,)), *state.agenda)
                yield from self._making(item, need.needed_for, state._replace(agenda=then))

    def _making(self, item: str, needed_for: tuple[str, ...], state: _State) -> Iterator[_State]:
        reach = _in_reach(frozenset(state.stock))

        def rank(recipe: Recipe) -> tuple[bool, int, str]:
            return max(min(_rank(reach, name) for name in options) for *_, options in recipe.cells)

        for recipe in sorted(self._cookbook(item), key=rank):
            needs = (_Need(options, (*needed_for, item)) for _, _, options in recipe.cells)
            yield state._replace(agenda=(*needs, recipe, *state.agenda))

    def _crafted(self, recipe: Recipe, state: _State) -> _State:
        kept, used = state.set_aside[: -len(recipe.cells)], state.set_aside[-len(recipe.cells) :]
        cells = {
            3 * row + column: item
            for (row, column, _), item in zip(recipe.cells, used, strict=True)
        }
        gained = Counter(LEFTOVERS[item] for item in used if item in LEFTOVERS)
        gained[recipe.item] += recipe.count
        return state._replace(
            stock=state.stock + gained,
            made=state.made + recipe.count * (recipe.item == self._item),
            set_aside=kept,
            crafts=(
                *state.crafts,
                Craft(recipe.item, recipe.count, tuple(map(cells.get, range(9)))),
            ),
        )


def _rank(reach: set[str], item: str) -> tuple[bool, int, str]:
    """What the stock leads to comes first, then what the bundled policies have seen."""
    usual = _USUAL.index(item) if item in _USUAL else len(_USUAL) + (not item.startswith("oak"))
    return item not in reach, usual, item


def _only_of(recipe: Recipe, items: set[str]) -> bool:
    return any(items.issuperset(options) for _, _, options in recipe.cells)


def _covered(recipe: Recipe, items: set[str]) -> bool:
    return all(not items.isdisjoint(options) for _, _, options in recipe.cells)


@lru_cache(maxsize=1024)
def _in_reach(held: frozenset[str]) -> set[str]:
    """All that could be made, if there were enough of each item that is held."""
    items, known = set(held), 0
    while len(items) > known:
        known = len(items)
        items |= {recipe.item for recipe in all_recipes() if _covered(recipe, items)}
        items |= {left for used, left in LEFTOVERS.items() if used in items}
    return items


@cache
def _raw() -> frozenset[str]:
    """Ingredients with no recipe, or that a player finds or smelts though they have one."""
    used = {item for recipe in all_recipes() for _, _, options in recipe.cells for item in options}
    found = {"emerald", "lapis_lazuli", "slime_ball", "dried_kelp", "honey_bottle", *MATERIALS}
    return frozenset((used - recipes_by_item().keys()) | (found - {"oak_planks", "stick"}))
