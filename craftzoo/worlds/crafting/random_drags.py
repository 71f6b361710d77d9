"""The paper's long trajectories: items go to random cells one by one, and then back."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from craftzoo.worlds.crafting.demonstrator import Follower
from craftzoo.worlds.crafting.instructions import Drag
from craftzoo.worlds.crafting.items import MATERIALS
from craftzoo.worlds.crafting.menu import Menu, Stack
from craftzoo.worlds.crafting.slots import GRID, INVENTORY

if TYPE_CHECKING:
    from craftzoo.worlds.crafting.world import CraftingWorld

SPLIT = "paper_drags"
_REARRANGE = 9 / 71  # the chance, after a drag, that an item moves within the grid


class RandomDragger(Follower):
    """Gives the world one drag after another, and carries each out.

    Attributes:
        contents: The inventory that the episode must begin with.
    """

    def __init__(self, world: "CraftingWorld", seed: int, noise: float = 0.0) -> None:
        super().__init__(world, seed, noise)
        random = self._random
        (moved,) = random.choices(range(1, 10), weights=range(1, 10))
        slots = random.sample(INVENTORY[1:], moved + random.randint(1, 6))
        self.contents = {slot: Stack(random.choice(MATERIALS), 1) for slot in slots}
        self._moves = self._choose_moves(slots[:moved])

    def carry_on(self) -> bool:
        if not super().carry_on() and (move := next(self._moves, None)):
            source, destination = move
            item = str(self._world.menu.item(source))
            self._world.instruct([Drag(item, destination)])
            self._sources[item] = source
        return super().carry_on()

    def _choose_moves(self, sources: list[int]) -> Iterator[tuple[int, int]]:
        menu, random = self._world.menu, self._random
        for source in sources:
            yield source, random.choice([cell for cell in GRID if not menu.slots[cell]])
            yield from self._rearrange(menu)
        while filled := [cell for cell in GRID if menu.slots[cell]]:
            yield random.choice(filled), random.choice([s for s in menu.free_slots() if s])
            yield from self._rearrange(menu)

    def _rearrange(self, menu: Menu) -> Iterator[tuple[int, int]]:
        filled = [cell for cell in GRID if menu.slots[cell]]
        if 0 < len(filled) < len(GRID) and self._random.random() < _REARRANGE:
            free = [cell for cell in GRID if cell not in filled]
            yield self._random.choice(filled), self._random.choice(free)
