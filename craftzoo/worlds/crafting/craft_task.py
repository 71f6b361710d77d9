"""A task of several crafts in a row, each of which may use what the earlier ones made."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from craftzoo.errors import InputError
from craftzoo.recordings.resize import Image
from craftzoo.worlds.crafting.expansion import Cookbook, Craft, expand, raw_materials
from craftzoo.worlds.crafting.instructions import Drag, placing
from craftzoo.worlds.crafting.items import RESULT, stack_limit
from craftzoo.worlds.crafting.recipes import recipes_for
from craftzoo.worlds.crafting.scoring import FAILURES, STEPS_PER_DRAG, SUCCESS
from craftzoo.worlds.crafting.slots import INVENTORY
from craftzoo.worlds.crafting.world import CraftingWorld
from craftzoo.worlds.tasks import Task
from craftzoo.worlds.world import World

_STORAGE_FIRST = (*INVENTORY[9:], *INVENTORY[:9])
_SPARE_SLOTS = 8


@dataclass(frozen=True, kw_only=True)
class CraftTask(Task):
    """It succeeds when the last of `crafts` lies in the inventory, and fails with any of them."""

    crafts: tuple[Craft, ...]

    def make_world(self) -> World:
        return _CraftWorld(self.crafts, self.start)


def craft_task(
    item: str,
    *,
    count: int = 1,
    inventory: Mapping[str, int] | None = None,
    cookbook: Cookbook = recipes_for,
) -> CraftTask:
    """The task of making `count` of an item. The default inventory is just enough for that."""
    item = plain_name(item)
    if inventory is None:
        inventory = raw_materials(item, count=count, cookbook=cookbook)
    crafts = expand(item, inventory, count=count, cookbook=cookbook)
    if count > (most := (len(INVENTORY) - 1) * stack_limit(item)):
        raise InputError(f"The inventory has room to make {most} {item}, not {count}. Make fewer.")
    return CraftTask(
        name=f"craft/{item}",
        world="crafting",
        event=SUCCESS,
        steps=STEPS_PER_DRAG * sum(len(placing(craft.grid)) + 1 for craft in crafts),
        start={"inventory": dict(inventory)},
        description=f"Make {count} {item}.",
        crafts=crafts,
    )


def plain_name(text: str) -> str:
    """`oak_log` for `Oak Log` or `minecraft:oak_log`."""
    return "_".join(text.lower().replace("-", " ").split()).removeprefix("minecraft:")


class _CraftWorld(CraftingWorld):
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
        """The task asks only for the item, so any slot of the inventory will do."""
        craft = self._crafts[len(self._given) - 1]
        tidy = self.menu.held is None and not any(self.menu.grid())
        return self.scorer.crafted and tidy and self._owned(craft.item) > self._had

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
