"""Gymnasium environments that report events, with their tasks and demonstrators."""

from importlib import import_module

import gymnasium

from craftzoo.errors import InputError
from craftzoo.worlds.world import World

# Imported on first use, because each game brings its own libraries.
WORLDS = {
    "crafter": "craftzoo.worlds.crafter.world:CrafterWorld",
    "crafting": "craftzoo.worlds.crafting.world:CraftingWorld",
    "minecraft": "craftzoo.worlds.minecraft.world:MinecraftWorld",
}

gymnasium.register("craftzoo/Crafter-v0", WORLDS["crafter"])
gymnasium.register("craftzoo/Crafting-v0", WORLDS["crafting"])
gymnasium.register("craftzoo/Minecraft-v0", WORLDS["minecraft"], nondeterministic=True)


def find_world(name: str) -> type[World]:
    """The world that commands and tasks call `name`."""
    if name not in WORLDS:
        raise InputError(f"Unknown world {name!r}. Choose one of: {', '.join(WORLDS)}.")
    module, attribute = WORLDS[name].split(":")
    world: type[World] = getattr(import_module(module), attribute)
    return world
