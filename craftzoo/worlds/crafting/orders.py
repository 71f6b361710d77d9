"""A task of several crafts in a row, each of which may use what the earlier ones made."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from craftzoo.recordings.resize import Image
from craftzoo.worlds.crafting.expansion import Craft
from craftzoo.worlds.crafting.instructions import Drag, placing
from craftzoo.worlds.crafting.items import RESULT, stack_limit
from craftzoo.worlds.crafting.judge import FAILURES, SUCCESS
from craftzoo.worlds.crafting.slots import INVENTORY
from craftzoo.worlds.crafting.world import CraftingWorld
from craftzoo.worlds.tasks import Task
from craftzoo.worlds.world import World

_STORAGE_FIRST = (*INVENTORY[9:], *INVENTORY[:9])
_SPARE_SLOTS = 8


@dataclass(frozen=True, kw_only=True)
class Order(Task):
    """It succeeds when the last of `crafts` lies in the inventory, and fails with any of them."""

    crafts: tuple[Craft, ...]

    def make_world(self) -> World:
        return _OrderWorld(self.crafts, self.start)


class _OrderWorld(CraftingWorld):
    """Gives the next instruction when the last is carried out. Nothing is tidied in between."""

    def __init__(self, crafts: Sequence[Craft], start: Mapping[str, Any]) -> None:
        super().__init__(start={**start, "keep_going": True})
        self._crafts = crafts

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Image, dict[str, Any]]:
        frame, info = super().reset(seed=seed)
        self._given: list[str] = []
        self._give_next()
        return frame, info | self._progress()

    def step(self, action: Any) -> tuple[Image, float, bool, bool, dict[str, Any]]:
        frame, _, terminated, truncated, info = super().step(action)
        made, done = self.succeeded or self._stored_elsewhere(), False
        if made:
            done = len(self._given) == len(self._crafts)
            others = (event for event in info["events"] if event not in (SUCCESS, *FAILURES))
            info["events"] = (*others, SUCCESS) if done else tuple(others)
            terminated = truncated = False
            if not done:
                self._give_next()
        return frame, float(done), terminated or done, truncated, info | self._progress()

    def _stored_elsewhere(self) -> bool:
        """An order is for the item, so any slot of the inventory will do for a product."""
        craft = self._crafts[len(self._given) - 1]
        tidy = self.menu.held is None and not any(self.menu.grid())
        return self.judge.crafted and tidy and self._owned(craft.item) > self._had

    def _owned(self, item: str) -> int:
        return self.menu.inventory().get(item, 0)

    def _give_next(self) -> None:
        craft = self._crafts[len(self._given)]
        self._had = self._owned(craft.item)
        self.instruct((*placing(craft.grid), Drag(RESULT, self._place_for(craft))))
        self._given = [*self._given, self.instruction_text]

    def _progress(self) -> dict[str, Any]:
        number, text = len(self._given), self.instruction_text
        item = self._crafts[number - 1].item
        return {
            "instruction": text,
            "caption": f"Craft {number} of {len(self._crafts)}: {item}\n{text}",
            "notes": {"instructions": self._given},
        }

    def _place_for(self, craft: Craft) -> int:
        """An empty slot, as in the demonstrations. When few are left, a stack that has room."""
        slots, room = self.menu.slots, stack_limit(craft.item) - craft.count
        free = [slot for slot in _STORAGE_FIRST if slots[slot] is None]
        stacks = [
            slot
            for slot in _STORAGE_FIRST
            if (stack := slots[slot]) and stack.item == craft.item and stack.count <= room
        ]
        places: list[int] = free + stacks if len(free) > _SPARE_SLOTS else stacks + free
        return next(iter(places), _STORAGE_FIRST[0])
