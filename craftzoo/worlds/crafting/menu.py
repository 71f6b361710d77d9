"""What is in the slots and in the hand, and the game's rules for moving it."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from craftzoo.worlds.crafting.instructions import Grid
from craftzoo.worlds.crafting.items import stack_limit
from craftzoo.worlds.crafting.recipes import LEFTOVERS, match
from craftzoo.worlds.crafting.slots import GRID, INVENTORY, OUTPUT, SLOTS

LEFT, RIGHT = "attack", "use"
"""The mouse buttons, by their names in an action."""


class Stack(NamedTuple):
    item: str
    count: int  # type: ignore[assignment]  # It hides tuple's method of that name.


def _stack(item: str, count: int) -> Stack | None:
    return Stack(item, count) if count else None


def split_up(item: str, count: int) -> list[Stack]:
    """Full stacks, and then the rest."""
    limit = stack_limit(item)
    return [Stack(item, min(limit, count - taken)) for taken in range(0, count, limit)]


class Menu:
    """The crafting table's 46 slots, and the stack on the cursor.

    Attributes:
        crafted: Each output that has been taken, in order.
        thrown: What has left the menu for the ground.
    """

    def __init__(self, contents: Mapping[int, Stack]) -> None:
        self.slots: list[Stack | None] = [contents.get(slot) for slot in range(SLOTS)]
        self.held: Stack | None = None
        self.crafted: list[Stack] = []
        self.thrown: Counter[str] = Counter()
        self._offer()

    def item(self, slot: int) -> str | None:
        stack = self.slots[slot]
        return stack.item if stack else None

    def grid(self) -> Grid:
        return tuple(map(self.item, GRID))

    def free_slots(self) -> list[int]:
        return [slot for slot in INVENTORY if self.slots[slot] is None]

    def inventory(self) -> dict[str, int]:
        """The count of each item in the inventory's slots."""
        counts: dict[str, int] = {}
        for item, count in filter(None, self.slots[: INVENTORY.stop]):
            counts[item] = counts.get(item, 0) + count
        return counts

    def accepts(self, slot: int) -> bool:
        """Whether the held stack could be added to `slot`."""
        return (
            slot != OUTPUT and self.held is not None and self.item(slot) in (None, self.held.item)
        )

    def room(self, slot: int) -> int:
        """How many more of the held item `slot` can take."""
        if not (self.held and self.accepts(slot)):
            return 0
        there = self.slots[slot]
        return stack_limit(self.held.item) - (there.count if there else 0)

    def click(self, slot: int, button: str) -> None:
        there = self.slots[slot]
        if slot == OUTPUT:
            self._craft()
        elif self.held is None:
            if there:
                self._take(slot, there.count if button == LEFT else (there.count + 1) // 2)
        elif self.accepts(slot):
            self._put(slot, self.held.count if button == LEFT else 1)
        else:
            self.slots[slot], self.held = self.held, there
        self._offer()

    def spread(self, slots: Sequence[int], button: str) -> None:
        """Share the held stack evenly with the left button, or one each with the right."""
        assert self.held
        each = self.held.count // len(slots) if button == LEFT else 1
        for slot in slots:
            self._put(slot, each)
        self._offer()

    def gather(self) -> None:
        """Fill the held stack from the others of its item, the full ones last."""
        assert self.held
        item, limit = self.held.item, stack_limit(self.held.item)
        order = (*GRID, *INVENTORY[9:], *INVENTORY[:9])
        stacks = {s: stack for s in order if (stack := self.slots[s]) and stack.item == item}
        for slot in sorted(stacks, key=lambda slot: stacks[slot].count == limit):
            self._take(slot, min(stacks[slot].count, limit - self.held.count))
        self._offer()

    def throw(self, button: str) -> None:
        if self.held:
            item, count = self.held
            thrown = count if button == LEFT else 1
            self.thrown[item] += thrown
            self.held = _stack(item, count - thrown)

    def _take(self, slot: int, count: int) -> None:
        there = self.slots[slot]
        assert there
        self.held = _stack(there.item, count + (self.held.count if self.held else 0))
        self.slots[slot] = _stack(there.item, there.count - count)

    def _put(self, slot: int, most: int) -> None:
        assert self.held
        (item, count), there = self.held, self.slots[slot]
        before = there.count if there else 0
        moved = min(most, count, self.room(slot))
        self.slots[slot], self.held = _stack(item, before + moved), _stack(item, count - moved)

    def _craft(self) -> None:
        output = self.slots[OUTPUT]
        if output is None:
            return
        item, count = self.held or (output.item, 0)
        if item != output.item or count + output.count > stack_limit(item):
            return
        self.held = Stack(item, count + output.count)
        self.crafted.append(output)
        for cell in GRID:
            if used := self.slots[cell]:
                self.slots[cell] = _stack(used.item, used.count - 1)
                if used.item in LEFTOVERS:
                    self._leave(LEFTOVERS[used.item], cell)

    def _leave(self, item: str, cell: int) -> None:
        """A leftover stays in its cell if that is empty, else goes to the inventory, or falls."""
        limit = stack_limit(item)
        fitting = (s for s in INVENTORY if (t := self.slots[s]) and t.item == item and t[1] < limit)
        places = [*fitting, *self.free_slots()] if self.slots[cell] else [cell]
        if places:
            there = self.slots[places[0]]
            self.slots[places[0]] = Stack(item, there.count + 1 if there else 1)
        else:
            self.thrown[item] += 1

    def _offer(self) -> None:
        recipe = match(self.grid())
        self.slots[OUTPUT] = Stack(recipe.item, recipe.count) if recipe else None
