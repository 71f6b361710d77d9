"""Wrong instructions, to show whether a crafting policy reads the one that it is given."""

from random import Random

from craftzoo.agents.rollout import EpisodeSlot
from craftzoo.errors import InputError
from craftzoo.worlds.crafting.instructions import Drag, Instruction
from craftzoo.worlds.crafting.items import MATERIALS
from craftzoo.worlds.crafting.slots import GRID
from craftzoo.worlds.crafting.splits import TRAINING_PAIRS
from craftzoo.worlds.crafting.world import CraftingWorld

CHANGES = ("other_item", "other_slot")


class WrongInstructions:
    """An `instruct` for `InstructedAgent`: the world's one drag, with one of `CHANGES`.

    Where possible, the new drag can be done and was seen in training. So a policy that then fails
    the real task does not fail because the instruction is new to it.
    """

    def __init__(self, change: str) -> None:
        self._change = change
        self._told: dict[int, Instruction] = {}

    def __call__(self, slot: EpisodeSlot) -> Instruction:
        if slot.seed not in self._told:
            self._told[slot.seed] = (self._draw(slot),)
        return self._told[slot.seed]

    def _draw(self, slot: EpisodeSlot) -> Drag:
        world = slot.world
        if not isinstance(world, CraftingWorld) or len(world.instruction) != 1:
            raise InputError("A control needs a task of one drag, such as crafting/task1.")
        ((item, target),) = world.instruction
        if self._change == "other_slot":
            drags = [Drag(item, cell) for cell in GRID if cell != target]
        else:
            others = [name for name in MATERIALS if name != item]
            shown = [name for name in others if world.menu.inventory().get(name)]
            drags = [Drag(name, target) for name in shown or others]
        familiar = [drag for drag in drags if drag in TRAINING_PAIRS]
        return Random(f"misleading {slot.seed}").choice(familiar or drags)
