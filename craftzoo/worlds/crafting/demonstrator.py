"""The script that carries out the world's instruction. It acts on the state that it finds."""

import math
from collections.abc import Iterator
from itertools import chain
from random import Random
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from craftzoo.worlds.crafting import motion
from craftzoo.worlds.crafting.items import NONE, item_id
from craftzoo.worlds.crafting.menu import LEFT, RIGHT, Stack
from craftzoo.worlds.crafting.slots import (
    DEGREES_PER_PIXEL,
    GRID,
    HEIGHT,
    INVENTORY,
    OUTPUT,
    WIDTH,
    Point,
    centre,
    to_screen,
)

if TYPE_CHECKING:
    from craftzoo.worlds.crafting.world import CraftingWorld

PUTTING_BACK = -1
_AFTER_CLICK = 5  # idle steps, and twice as many after the product's return
_NOTHING = Stack(NONE, 0)


class Click(NamedTuple):
    """The next thing to do, and the index of the drag that it serves."""

    slot: int
    button: str
    drag: int


class Follower:
    """Follows whatever the world's instruction is now, and corrects items that are out of place.

    It moves the cursor as in the paper's random drags for an instruction of one drag, and as in
    the paper's recipes for longer ones.

    Args:
        world: Reset before the first action.
        seed: Chooses the paths.
        noise: The share of moves that are replaced by random ones.
    """

    def __init__(self, world: "CraftingWorld", seed: int, noise: float = 0.0) -> None:
        self._world, self._noise = world, noise
        self._random = Random(f"demonstrator {seed}")
        self.skill = ""
        self._click: Click | None = None  # what the path leads to
        self._path: motion.Path = iter(())
        self._rest = 0
        self._sources: dict[str, int] = {}  # the stack that it chose for each item

    @property
    def instruction(self) -> str:
        return self._world.instruction_text

    def carry_on(self) -> bool:
        return self._rest > 0 or self._plan() is not None

    def act(self) -> dict[str, Any]:
        if self._rest:
            self._rest -= 1
            return self._action(motion.STILL)
        click = self._plan()
        if click is None:
            return self._action(motion.STILL)
        if click.drag != PUTTING_BACK:
            self.skill = str(self._world.instruction[click.drag])
        if click != self._click:
            self._click, self._path = click, self._approach(click)
        if (step := next(self._path, None)) is not None:
            if self._random.random() < self._noise:
                step = self._random.uniform(-20, 20), self._random.uniform(-20, 20)
            return self._action(step)
        scorer = self._world.scorer
        self._click, self._rest = None, _AFTER_CLICK * (2 if scorer.crafted else 1)
        return self._action(motion.STILL, click.button)

    def annotations(self) -> dict[str, Any]:
        """The state on the screen, and the click that it calls for."""
        world, click = self._world, self._plan()
        held, stacks = world.menu.held or _NOTHING, [s or _NOTHING for s in world.menu.slots]
        cursor = world.mouse.position
        integers = {
            "aim_slot": click.slot if click else -1,
            "drag": click.drag if click else len(world.instruction),
            "held": item_id(held.item),
            "held_count": held.count,
            "slots": [item_id(stack.item) for stack in stacks],
            "counts": [stack.count for stack in stacks],
            "scale": world.scale,
        }
        points = {"cursor": cursor, "aim": centre(click.slot) if click else cursor}
        return {name: self._shares(point) for name, point in points.items()} | {
            name: np.array(value, np.int16) for name, value in integers.items()
        }

    def _shares(self, point: Point) -> Any:
        x, y = to_screen(*point, self._world.scale)
        return np.array([x / WIDTH, y / HEIGHT], np.float32)

    def _action(self, step: Point, button: str | None = None) -> dict[str, Any]:
        camera = np.array([step[1] * DEGREES_PER_PIXEL, step[0] * DEGREES_PER_PIXEL], np.float32)
        return {**self._world.idle_action, "camera": camera, **({button: 1} if button else {})}

    def _approach(self, click: Click) -> Iterator[Point]:
        mouse, random = self._world.mouse, self._random
        aim = motion.aim_at(click.slot, random)
        fetching = self._world.menu.held is None and click.slot != OUTPUT
        if len(self._world.instruction) == 1:
            lead = motion.jump(mouse, random) if fetching else iter(())
            yield from chain(lead, motion.home_in(mouse, aim, random))
        else:
            lead = motion.hesitate(random) if fetching else iter(())
            yield from chain(lead, motion.glide(mouse, aim, random))
        if mouse.slot != click.slot:  # It was pushed off its path.
            yield from motion.home_in(mouse, aim, random)

    def _plan(self) -> Click | None:
        """The next click, from the state alone. None when all is done, or nothing can be."""
        world = self._world
        menu, scorer, instruction = world.menu, world.scorer, world.instruction
        held = menu.held.item if menu.held else None
        if world.succeeded or not instruction:
            return self._put_back() if held else None
        last = len(instruction) - 1
        if scorer.crafted:
            if held == scorer.product:
                return Click(instruction[last].slot, LEFT, last)
            return self._put_back() if held else self._fetch(str(scorer.product), last)
        for number, (item, slot) in enumerate(instruction):
            if slot in scorer.wanted and menu.item(slot) != item:
                if held == item:
                    return Click(slot, RIGHT, number)
                return self._put_back() if held else self._fetch(item, number)
        if held:
            return self._put_back()
        if strays := scorer.strays():
            return Click(strays[0], LEFT, PUTTING_BACK)
        return Click(OUTPUT, LEFT, last) if scorer.product else None

    def _fetch(self, item: str, drag: int) -> Click | None:
        menu, wanted = self._world.menu, self._world.scorer.wanted
        stacks = {s: t for s in range(OUTPUT) if (t := menu.slots[s]) and t.item == item}
        loose = [slot for slot in stacks if wanted.get(slot) != item]
        if not loose:  # A cell that got a whole stack can spare half of it.
            piles = (slot for slot, stack in stacks.items() if stack.count > 1)
            return next((Click(slot, RIGHT, drag) for slot in piles), None)
        if self._sources.get(item) not in loose:
            cursor = self._world.mouse.position
            self._sources[item] = min(
                loose, key=lambda slot: (slot not in GRID, math.dist(centre(slot), cursor))
            )
        return Click(
            self._sources[item], RIGHT if len(self._world.instruction) == 1 else LEFT, drag
        )

    def _put_back(self) -> Click | None:
        menu, named = self._world.menu, {slot for _, slot in self._world.instruction}
        assert menu.held
        source = self._sources.get(menu.held.item, OUTPUT)
        home = [source] if source in INVENTORY and menu.room(source) else []
        slots = (slot for slot in (*home, *menu.free_slots()) if slot not in named)
        return next((Click(slot, LEFT, PUTTING_BACK) for slot in slots), None)
