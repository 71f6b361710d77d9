"""Gymnasium environments that report events, with their tasks and demonstrators."""

from pkgutil import resolve_name

import gymnasium

from craftzoo.suggestions import check_keys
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
    check_keys([name], WORLDS, noun="world")
    world: type[World] = resolve_name(WORLDS[name])
    return world
