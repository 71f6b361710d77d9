"""The cursor, and when the game counts a press or a release as a click."""

from collections.abc import Collection

from craftzoo.worlds.crafting.menu import LEFT, RIGHT, Menu
from craftzoo.worlds.crafting.slots import OUTPUT, Point, in_window, on_panel, slot_at

_DOUBLE_CLICK = 5  # steps; presses less than 250 ms apart


class Mouse:
    """With an empty hand a click acts on the press. With a stack it acts on the release.

    Attributes:
        position: In GUI pixels.
        down: The buttons that are held. Holding one is a single click.
    """

    def __init__(self, menu: Menu, position: Point, scale: int) -> None:
        self._menu, self._scale = menu, scale
        self.position = in_window(*position, scale)
        self.down: Collection[str] = ()
        self._step = 0
        self._last_press: tuple[int, int | None, str] = (-_DOUBLE_CLICK, None, LEFT)
        self._double = False
        self._dragging: str | None = None  # the button that went down with a stack in hand
        self._crossed: list[int] = []

    @property
    def slot(self) -> int | None:
        return slot_at(*self.position)

    def step(self, right: float, down: float, buttons: Collection[str]) -> None:
        """Motion comes first, then presses, then releases."""
        self._step += 1
        if right or down:
            self._move(right, down)
        for button in (LEFT, RIGHT):
            if button in buttons and button not in self.down:
                self._press(button)
        for button in (LEFT, RIGHT):
            if button in self.down and button not in buttons:
                self._release(button)
        self.down = buttons

    def _move(self, right: float, down: float) -> None:
        x, y = self.position
        self.position = in_window(x + right, y + down, self._scale)
        slot, held = self.slot, self._menu.held
        if not (self._dragging and held) or slot is None or slot in self._crossed:
            return
        if self._menu.accepts(slot) and len(self._crossed) < held.count:
            self._crossed.append(slot)

    def _press(self, button: str) -> None:
        when, *same = self._last_press
        self._double = self._step - when < _DOUBLE_CLICK and same == [self.slot, button]
        self._last_press = self._step, self.slot, button
        if self._dragging:
            return
        if self._menu.held:
            self._dragging, self._crossed = button, []
        elif self.slot is not None:
            self._menu.click(self.slot, button)

    def _release(self, button: str) -> None:
        menu, slot = self._menu, self.slot
        dragging, self._dragging = self._dragging, None
        if self._double and button == LEFT and slot not in (None, OUTPUT):
            self._double = False
            if menu.held and slot is not None and menu.slots[slot] is None:
                menu.gather()
        elif dragging != button:  # The press has acted already, or the other button cancels.
            return
        elif self._crossed:
            menu.spread(self._crossed, button)
        elif slot is not None:
            menu.click(slot, button)
        elif not on_panel(*self.position):
            menu.throw(button)
