"""Whether an instruction has been carried out, and if not, why."""

from craftzoo.errors import InputError
from craftzoo.worlds.crafting.instructions import Instruction, grid_of, to_text
from craftzoo.worlds.crafting.items import RESULT
from craftzoo.worlds.crafting.menu import Menu
from craftzoo.worlds.crafting.recipes import match
from craftzoo.worlds.crafting.slots import GRID, OUTPUT

STEPS_PER_DRAG = 160

SUCCESS = "success"
FAILURES = ("wrong_item", "wrong_slot", "lost_place", "out_of_time")
WRONG_ITEM, WRONG_SLOT, LOST_PLACE, OUT_OF_TIME = FAILURES
PARTIAL = ("picked_item", "filled_slot")
PICKED_ITEM, FILLED_SLOT = PARTIAL


class Scorer:
    """Watches the menu from the moment an instruction is given.

    Attributes:
        wanted: The item for each slot that the instruction names, except the product's slot.
        product: What the return of the product should bring, or None if there is no return.
        crafted: Whether the product has been taken from a grid that was as instructed.
        verdict: `success` or one of `FAILURES`. None until it is decided.
    """

    def __init__(self, instruction: Instruction, menu: Menu) -> None:
        self.instruction, self._menu = instruction, menu
        self.wanted = {slot: item for item, slot in instruction if item != RESULT}
        self.product = product_of(instruction, menu)
        self.crafted = False
        self.verdict: str | None = None
        self._start, self._crafts = list(menu.slots), len(menu.crafted)
        self._arranged = self._is_arranged()
        self._reported: set[str] = set()
        self._steps = self._best = self._best_step = 0

    def step(self) -> list[str]:
        """The events of the step that has just been taken."""
        if self.verdict or not self.instruction:
            return []
        menu = self._menu
        self._steps += 1
        if self.product and self._arranged and len(menu.crafted) > self._crafts:
            self.crafted |= menu.crafted[-1].item == self.product
        self._arranged, self._crafts = self._is_arranged(), len(menu.crafted)
        if (done := self._done()) > self._best:
            self._best, self._best_step = done, self._steps
        events = {
            PICKED_ITEM: menu.held and menu.held.item in self.wanted.values(),
            FILLED_SLOT: any(self._filled(slot) for _, slot in self.instruction),
        }
        new = [name for name, seen in events.items() if seen and name not in self._reported]
        self._reported.update(new)
        self.verdict = self._decide()
        return [*new, self.verdict] if self.verdict else new

    @property
    def out_of_steps(self) -> bool:
        return 0 < STEPS_PER_DRAG * len(self.instruction) <= self._steps

    def drags_done(self) -> list[bool]:
        """Whether each drag is done now. Taking the product empties the grid, and undoes none."""
        return [
            self.verdict == SUCCESS
            or (item != RESULT and (self.crafted or self._menu.item(slot) == item))
            for item, slot in self.instruction
        ]

    def strays(self) -> list[int]:
        """The cells that must be emptied. One drag alone leaves the rest of the grid free."""
        cells = GRID if len(self.instruction) > 1 else ()
        return [cell for cell in cells if self._menu.slots[cell] and cell not in self.wanted]

    def _filled(self, slot: int) -> bool:
        return self._menu.slots[slot] not in (None, self._start[slot])

    def _is_arranged(self) -> bool:
        placed = all(self._menu.item(slot) == item for slot, item in self.wanted.items())
        return placed and not self.strays()

    def _done(self) -> int:
        if self.crafted:
            return len(self.wanted)
        return sum(self._menu.item(slot) == item for slot, item in self.wanted.items())

    def _decide(self) -> str | None:
        last = self.instruction[-1].slot
        if self.product is None:
            if self._arranged:
                return SUCCESS
            if len(self.instruction) == 1 and self._filled(last):
                return WRONG_ITEM
        elif self.crafted and self._filled(last) and self._menu.item(last) == self.product:
            return SUCCESS
        return self._cause() if self.out_of_steps else None

    def _cause(self) -> str:
        menu, named = self._menu, {*self.wanted.values(), self.product}
        moved = {slot: menu.item(slot) for slot in range(OUTPUT) if self._filled(slot)}
        placed = {s: item for s, item in moved.items() if s in GRID or s in self.wanted}
        in_use = {*placed.values(), *([menu.held.item] if menu.held else [])}
        if in_use - named:
            return WRONG_ITEM
        if any(item != self.wanted.get(slot) for slot, item in placed.items()):
            return WRONG_SLOT
        if self.crafted and self.product in moved.values():
            return WRONG_SLOT
        stalled = self._steps - self._best_step >= STEPS_PER_DRAG
        if self._done() < self._best or (self._best and stalled):
            return LOST_PLACE
        return OUT_OF_TIME


def product_of(instruction: Instruction, menu: Menu) -> str | None:
    """What the return at the end of `instruction` brings. Alone, it takes what is on offer."""
    if not instruction or instruction[-1].item != RESULT:
        return None
    recipe = match(grid_of(instruction) if instruction[1:] else menu.grid())
    if recipe is None:
        raise InputError(
            f"'{to_text(instruction)}': that grid makes nothing, so there is no result to take. "
            "Correct the drags, or leave out the last."
        )
    return recipe.item
