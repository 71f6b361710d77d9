"""Scripts for what surrounds a craft: opening menus, holding a tool, and setting up a station."""

from collections.abc import Callable, Generator, Mapping
from typing import Any

from craftzoo.actions.minecraft import HOTBAR
from craftzoo.worlds.crafting.menu import Stack
from craftzoo.worlds.minecraft.screens import (
    FURNACE_FUEL,
    FURNACE_INPUT,
    FURNACE_RESULT,
    LAG,
    Hand,
    Steps,
    Stuck,
    turn,
    wait,
)
from craftzoo.worlds.minerl_actions import act

Work = Callable[[Hand], Steps]
SMELTING = 200  # ticks for one item
_ANSWERING, _RISING, _LANDING, _BREAKING, _PICKING_UP = 20, 4, 12, 400, 40  # ticks
_DOWN = 90.0
_PLACINGS = 3


class Player:
    """Controls the player outside the menus. `info` is the world's, and is updated in place."""

    def __init__(self, info: Mapping[str, Any]) -> None:
        self._info = info

    def in_inventory(self, work: Work) -> Steps:
        """Do `work` on the player's own screen, which has a grid of two by two."""
        yield from self._close()
        yield from self._at_screen("inventory", work)

    def at_station(self, station: str, work: Work, tool: str | None = None) -> Steps:
        """Place a station below the player, do `work` on its screen, and mine it with `tool`."""
        selected, pitch = self._info["selected"], self._info["place"]["pitch"]
        carried, failure = self._count(station), None
        yield from self.hold(station)
        yield from turn(_DOWN - pitch)
        try:
            yield from self._place(station)
            yield from self._at_screen("use", work)
        except Stuck as stuck:
            failure = stuck
        if self._count(station) < carried:
            if tool:
                yield from self.hold(tool, spare=selected)
            yield from self._take_back(station, carried)
        yield from turn(pitch - _DOWN)
        yield from self._tap(HOTBAR[selected])
        if failure:
            raise failure

    def hold(self, item: str, spare: int | None = None) -> Steps:
        """Bring `item` into the hand. The selected slot and `spare` keep what they have."""
        yield from self._close()
        if self._info["held"] == item:
            return
        hotbar = [stack and stack[0] for stack in (self._info["slots"] or ())[: len(HOTBAR)]]

        def fetch(hand: Hand) -> Steps:
            if (slot := hand.find(item)) >= len(HOTBAR):
                free = [s for s in range(len(HOTBAR)) if s not in (self._info["selected"], spare)]
                yield from hand.swap(slot, min(free[::-1], key=lambda s: bool(hand.slots[s])))
            hotbar[:] = [stack and stack.item for stack in hand.slots[: len(HOTBAR)]]

        if item not in hotbar:
            yield from self._at_screen("inventory", fetch)
        yield from self._tap(HOTBAR[hotbar.index(item)])
        if not (yield from self._until(lambda: self._info["held"] == item)):
            raise Stuck(f"the {item} could not be selected")

    def _at_screen(self, key: str, work: Work) -> Steps:
        """Closing a screen returns whatever a failure left in the grid or on the cursor."""
        yield from self._tap(key)
        if not (yield from self._until(lambda: self._info["gui"])):
            raise Stuck("the screen did not open")
        hand = Hand(self._info)
        try:
            yield from hand.survey()
            yield from work(hand)
        except Stuck:
            yield from self._close()
            raise
        yield from self._close()

    def _close(self) -> Steps:
        yield from wait(LAG)  # A screen may be about to open, and keys must be up before a press.
        if self._info["gui"]:
            yield from self._tap("inventory")
            if not (yield from self._until(lambda: not self._info["gui"])):
                raise Stuck("the screen did not close")

    def _place(self, station: str) -> Steps:
        carried = self._count(station)
        for _ in range(_PLACINGS):
            yield from (act("jump") for _ in range(_RISING))
            yield act("use")
            yield from wait(_LANDING)
            if self._count(station) < carried:
                return
        raise Stuck(f"there is no room to put the {station} down")

    def _take_back(self, station: str, carried: int) -> Steps:
        """A station that is lost is no failure: the planner will see that it needs another."""
        for _ in range(_BREAKING):
            yield act("attack")
            if f"mine_block:{station}" in self._info["events"]:
                break
        yield from self._until(lambda: self._count(station) >= carried, _PICKING_UP)

    def _tap(self, key: str) -> Steps:
        yield act(key)
        yield act()

    def _until(
        self, done: Callable[[], bool], steps: int = _ANSWERING
    ) -> Generator[dict[str, Any], None, bool]:
        for _ in range(steps):
            if done():
                return True
            yield act()
        return done()

    def _count(self, item: str) -> int:
        return int(self._info["inventory"].get(item, 0))


def smelt(hand: Hand, item: str, fuel: str, product: str) -> Steps:
    """Smelt one item with one piece of fuel, on a furnace's screen."""
    yield from hand.deal(item, [FURNACE_INPUT])
    yield from hand.deal(fuel, [FURNACE_FUEL])
    yield from wait(SMELTING + 3 * LAG)
    yield from hand.collect(FURNACE_RESULT, Stack(product, 1))
    yield from hand.confirm()
