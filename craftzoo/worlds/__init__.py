"""Gymnasium environments that report events, with their tasks and demonstrators."""

import gymnasium

from craftzoo.errors import InputError
from craftzoo.plugins import find_class
from craftzoo.worlds.world import World

__all__ = ["World"]

# Imported on first use, because each game brings its own libraries.
WORLDS = {
    "crafter": "craftzoo.worlds.crafter.world:CrafterWorld",
    "crafting": "craftzoo.worlds.crafting.world:CraftingWorld",
    "minecraft": "craftzoo.worlds.minecraft.world:MinecraftWorld",
}
REQUIRED_ATTRIBUTES = ("actions", "idle_action", "events", "fps")

gymnasium.register("craftzoo/Crafter-v0", WORLDS["crafter"])
gymnasium.register("craftzoo/Crafting-v0", WORLDS["crafting"])
gymnasium.register("craftzoo/Minecraft-v0", WORLDS["minecraft"], nondeterministic=True)


def find_world(name: str) -> type[World]:
    """The world with a short name such as `crafter`, or a class path such as `mine.Corridor`.

    A class path imports code, so `name` must come from the user's own task file or command.
    """
    world: type[World] = find_class(name, "world", WORLDS, World)
    if missing := [key for key in REQUIRED_ATTRIBUTES if not hasattr(world, key)]:
        raise InputError(
            f"{name} has no class attribute {missing[0]}. Every world must set these: "
            f"{', '.join(REQUIRED_ATTRIBUTES)}."
        )
    if isinstance(world.events, str) or not world.events:
        raise InputError(f'{name}.events must be a tuple of one or more names, such as ("exit",).')
    return world
