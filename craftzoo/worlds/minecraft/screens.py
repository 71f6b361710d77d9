"""Scripts that operate the game's menus by known coordinates, as JARVIS-1 does."""

import math
from collections import Counter
from collections.abc import Generator, Mapping
from typing import Any, NamedTuple

from craftzoo.worlds.crafting.items import stack_limit
from craftzoo.worlds.crafting.menu import LEFT, RIGHT, Stack
from craftzoo.worlds.crafting.recipes import LEFTOVERS
from craftzoo.worlds.crafting.slots import (
    CELL,
    DEGREES_PER_PIXEL,
    GRID,
    HEIGHT,
    INVENTORY,
    OUTPUT,
    WIDTH,
    Point,
    centre,
)
from craftzoo.worlds.minerl_actions import act

Steps = Generator[dict[str, Any], None, None]
Layout = Mapping[tuple[int, int], str]
"""The item for each row and column of a grid."""

LAG = 3  # ticks; the server's view of the inventory trails a click
_FASTEST = 10.0  # degrees a step, which is as much as a recording can hold
_BARE = (400, 104)  # no slot, on every screen's panel


class Stuck(Exception):
    """Why a script gives up."""


class Screen(NamedTuple):
    """The centres of a crafting grid's first cell and of its result, in GUI pixels."""

    corner: Point
    result: Point


TABLE, POCKET = Screen(centre(GRID[0]), centre(OUTPUT)), Screen((338, 123), (394, 133))
FURNACE_INPUT, FURNACE_FUEL, FURNACE_RESULT = (296, 122), (296, 158), (356, 140)


def wait(steps: int) -> Steps:
    return (act() for _ in range(steps))


def turn(pitch: float, yaw: float = 0.0) -> Steps:
    steps = math.ceil(max(abs(pitch), abs(yaw)) / _FASTEST)
    return (act(pitch=pitch / steps, yaw=yaw / steps) for _ in range(steps))


class Hand:
    """The cursor on a screen that has just opened. Call `survey` first.

    Args:
        info: The world's `info`, which is updated in place.
        cursor: Where it starts. The game puts it in the middle.

    Attributes:
        slots: What it knows to be in the inventory's 36 slots.
    """

    def __init__(self, info: Mapping[str, Any], cursor: Point = (WIDTH / 2, HEIGHT / 2)) -> None:
        self.slots: list[Stack | None] = [None] * len(INVENTORY)
        self._info, self._cursor = info, cursor
        self._last: tuple[Point, str] | None = None

    def survey(self) -> Steps:
        """Find each slot's stack. MineRL gives only totals, so lift each and see which drops."""
        if self._info.get("slots"):
            self.slots = [stack and Stack(*stack) for stack in self._info["slots"]]
            return
        totals = Counter(self._info["inventory"])
        for slot in INVENTORY:
            if totals <= self.totals():
                break
            yield from self.click(centre(slot), pause=LAG)
            if lifted := totals - Counter(self._info["inventory"]):
                self.slots[slot] = Stack(*lifted.popitem())
                yield from self.click(centre(slot), pause=LAG)
        yield from self.confirm()

    def totals(self) -> Counter[str]:
        totals: Counter[str] = Counter()
        for item, count in filter(None, self.slots):
            totals[item] += count
        return totals

    def confirm(self) -> Steps:
        """Give the world time to report the inventory that the clicks should have left."""
        for _ in range(3 * LAG):
            if self.totals() == Counter(self._info["inventory"]):
                return
            yield act()
        raise Stuck("the inventory is not what the clicks should have left")

    def craft(self, screen: Screen, layout: Layout, product: Stack) -> Steps:
        x, y = screen.corner
        cells = {
            (x + CELL * column, y + CELL * row): item for (row, column), item in layout.items()
        }
        self._room_for(product)
        for item in dict.fromkeys(cells.values()):
            yield from self.deal(item, [cell for cell in cells if cells[cell] == item])
        yield from wait(LAG)
        yield from self.collect(screen.result, product)
        for cell, item in cells.items():
            if item in LEFTOVERS:
                yield from self.collect(cell, Stack(LEFTOVERS[item], 1))
        yield from self.confirm()

    def deal(self, item: str, points: list[Point]) -> Steps:
        """Put one of `item` at each of `points`, from as many stacks as it takes."""
        while points:
            slot = self.find(item)
            _, count = self.slots[slot] or (item, 0)
            yield from self.click(centre(slot))
            for point in points[:count]:
                yield from self.click(point, RIGHT)
            self.slots[slot] = Stack(item, count - len(points)) if count > len(points) else None
            if self.slots[slot]:
                yield from self.click(centre(slot))
            points = points[count:]

    def collect(self, point: Point, stack: Stack) -> Steps:
        """Move the stack that is expected at `point` to the inventory."""
        slot = self._room_for(stack)
        yield from self.click(point)
        yield from self.click(centre(slot))
        _, there = self.slots[slot] or (stack.item, 0)
        self.slots[slot] = Stack(stack.item, there + stack.count)

    def swap(self, source: int, target: int) -> Steps:
        """The stack in `source` changes places with whatever other item is in `target`."""
        for slot in (source, target, source)[: 3 if self.slots[target] else 2]:
            yield from self.click(centre(slot))
        self.slots[source], self.slots[target] = self.slots[target], self.slots[source]

    def find(self, item: str) -> int:
        for slot, stack in enumerate(self.slots):
            if stack and stack.item == item:
                return slot
        raise Stuck(f"there is no {item} in the inventory")

    def click(self, point: Point, button: str = LEFT, pause: int = 1) -> Steps:
        if self._last == (point, LEFT) == (point, button):  # That would be a double click.
            yield from self.click(_BARE)
        (x, y), self._cursor, self._last = self._cursor, point, (point, button)
        yield from turn((point[1] - y) * DEGREES_PER_PIXEL, (point[0] - x) * DEGREES_PER_PIXEL)
        yield act(button)
        yield from wait(1 + pause)

    def _room_for(self, stack: Stack) -> int:
        most = stack_limit(stack.item) - stack.count
        fitting = [
            s for s, t in enumerate(self.slots) if t and t.item == stack.item and t[1] <= most
        ]
        for slot in fitting or [slot for slot in INVENTORY if self.slots[slot] is None]:
            return slot
        raise Stuck(f"the inventory has no room for {stack.item}")
