"""Playing the crafting world by hand, and by its demonstrator without painting."""

from collections import Counter

from craftzoo.worlds.crafting.menu import LEFT
from craftzoo.worlds.crafting.slots import DEGREES_PER_PIXEL, centre
from craftzoo.worlds.crafting.world import CraftingWorld


def started(seed=0, *, painted=False, **start):
    world = CraftingWorld(start=start)
    if not painted:
        world._painter.paint = lambda menu, mouse: None
    world.reset(seed=seed)
    return world


def slot_of(world, item):
    return next(slot for slot in range(45) if world.menu.item(slot) == item)


def move_to(world, slot):
    (x, y), (to_x, to_y) = world.mouse.position, centre(slot)
    return {"camera": [(to_y - y) * DEGREES_PER_PIXEL, (to_x - x) * DEGREES_PER_PIXEL]}


def click(world, slot, button=LEFT):
    """Move, press, release and rest. Returns the events."""
    actions = [move_to(world, slot), {button: 1}, *[{}] * 5]
    return [event for action in actions for event in world.step(action)[4]["events"]]


def finish(world, act=dict):
    """Act until the episode ends. Returns the events, the steps taken and whether time ran out."""
    events, steps = Counter(), 0
    while steps < 2000:
        _, _, terminated, truncated, info = world.step(act())
        events.update(info["events"])
        steps += 1
        if terminated or truncated:
            return events, steps, truncated
    raise AssertionError("The episode did not end.")
