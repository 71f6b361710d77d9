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


class Misleading:
    """An `instruct` for `InstructedAgent`: the world's one drag, with one of `CHANGES`.

    The new drag is one that can be done and that training has, where there is such a one. A policy
    that fails under it has therefore obeyed, or lost its way, but has not met something new.
    """

    def __init__(self, change: str) -> None:
        self._change = change
        self._told: dict[int, Instruction] = {}

    def __call__(self, seat: EpisodeSlot) -> Instruction:
        if seat.seed not in self._told:
            self._told[seat.seed] = (self._draw(seat),)
        return self._told[seat.seed]

    def _draw(self, seat: EpisodeSlot) -> Drag:
        world = seat.world
        if not isinstance(world, CraftingWorld) or len(world.instruction) != 1:
            raise InputError("A control needs a task of one drag, such as crafting/task1.")
        ((item, slot),) = world.instruction
        if self._change == "other_slot":
            drags = [Drag(item, cell) for cell in GRID if cell != slot]
        else:
            others = [name for name in MATERIALS if name != item]
            shown = [name for name in others if world.menu.inventory().get(name)]
            drags = [Drag(name, slot) for name in shown or others]
        familiar = [drag for drag in drags if drag in TRAINING_PAIRS]
        return Random(f"misleading {seat.seed}").choice(familiar or drags)
