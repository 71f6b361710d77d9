"""Instructions: up to ten drags, each an item and the slot that it should go to."""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from craftzoo.errors import InputError
from craftzoo.worlds.crafting.items import NONE, RESULT, check_item, item_id
from craftzoo.worlds.crafting.slots import GRID, INVENTORY, PADDING

__all__ = ["Drag", "encode", "parse", "to_text"]

LENGTH = 10
"""Nine cells, and the return of the product."""

_DRAG = re.compile(r"([a-z][a-z_0-9]*?)(?:\s+to\s+|\s*(?:->|[:=])\s*|\s+)([0-9]{1,9})")
_EXAMPLE = "'coal to 36, stick to 39, result to 9'"


class Drag(NamedTuple):
    """Bring `item` to `slot`. The item `result` is whatever the grid makes."""

    item: str
    slot: int

    def __str__(self) -> str:
        return f"{self.item} to {self.slot}"


Instruction = tuple[Drag, ...]
Grid = tuple[str | None, ...]
"""The item in each of the nine cells, in reading order."""


def check(drags: Iterable[tuple[str, int]]) -> Instruction:
    """The drags as an instruction, or an `InputError` that says why they are none."""
    instruction = tuple(Drag(*drag) for drag in drags)
    if not 1 <= len(instruction) <= LENGTH:
        raise InputError(
            f"An instruction has 1 to {LENGTH} drags, not {len(instruction)}. Write it like "
            f"{_EXAMPLE}."
        )
    for place, (item, slot) in enumerate(instruction):
        if item != RESULT:
            check_item(item)
        elif place < len(instruction) - 1 or slot not in INVENTORY:
            raise InputError(
                f"'{item} to {slot}': the result is taken last, and to a slot from 0 to 35."
            )
        if slot not in INVENTORY and slot not in GRID:
            raise InputError(
                f"'{item} to {slot}': nothing can be put there. The inventory is 0 to 35, and the "
                "grid 36 to 44."
            )
        if any(slot == earlier.slot for earlier in instruction[:place]):
            raise InputError(f"Slot {slot} is named twice. Give each drag a slot of its own.")
    return instruction


def parse(text: str) -> Instruction:
    """Read drags such as `coal to 36, stick to 39, result to 9`. The `to` may be left out."""
    drags = []
    for part in filter(None, map(str.strip, re.split(r"[,;\n]", text))):
        if not (found := _DRAG.fullmatch(part.lower())):
            raise InputError(
                f"{part[:60]!r} is not an item and a slot. Write an instruction like {_EXAMPLE}."
            )
        drags.append((found[1], int(found[2])))
    return check(drags)


def to_text(instruction: Iterable[Drag]) -> str:
    """The form that `parse` reads."""
    return ", ".join(map(str, instruction))


def encode(instruction: Sequence[Drag]) -> NDArray[np.int64]:
    """`(10, 2)`: the item's id and the slot of each drag, padded with `none` (0) and slot 46."""
    rows = [*instruction, *[Drag(NONE, PADDING)] * (LENGTH - len(instruction))]
    return np.array([(item_id(item), slot) for item, slot in rows], np.int64)


def grid_of(instruction: Iterable[Drag]) -> Grid:
    """What the drags leave in an empty grid."""
    items = {slot: item for item, slot in instruction}
    return tuple(map(items.get, GRID))


def placing(grid: Sequence[str | None]) -> Instruction:
    """The drags that fill the grid, one ingredient after another."""
    drags = [Drag(item, slot) for item, slot in zip(grid, GRID, strict=True) if item]
    return tuple(sorted(drags, key=lambda drag: grid.index(drag.item)))
