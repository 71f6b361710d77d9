"""One episode of Crafter. The rules are the game's own classes; the loop around them is ours.

The game picks creatures to remove from a `set`, whose order depends on memory addresses. Here they
are sorted by position first, which is the only change in behaviour.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple

import crafter
import numpy as np
from crafter import constants, engine, objects

from craftzoo.recordings.resize import Image
from craftzoo.worlds.crafter.painter import COLUMNS, ROWS, shared_painter
from craftzoo.worlds.crafter.terrain import CENTRE, MATERIALS, SIDE, generate

Place = tuple[int, int]
MIDDLE = (COLUMNS // 2, ROWS // 2)
CREATURES = ("cow", "zombie", "skeleton")
_ACTIVE_WITHIN = 18  # Creatures further from the player stand still.
_BRIGHT_STEPS = 120  # From dawn until the light is back at dawn's level.


class View(NamedTuple):
    """What the screen shows, in words.

    Attributes:
        tiles: The creature, or else the material, at each `(x, y)` from the player. Y grows
            downwards. Tiles beyond the world's edge are left out.
        facing: The `(x, y)` of the tile that the player faces.
        asleep: Whether the player sleeps.
        inventory: The count of each item.
        events: What the last action achieved.
    """

    tiles: Mapping[Place, str]
    facing: Place
    asleep: bool
    inventory: Mapping[str, int]
    events: tuple[str, ...]


class _Map(engine.World):  # type: ignore[misc]
    """The game's map, with look-ups that avoid NumPy scalars."""

    def __getitem__(self, place: Any) -> tuple[str | None, Any]:
        x, y = place.tolist() if isinstance(place, np.ndarray) else place
        if not (0 <= x < SIDE and 0 <= y < SIDE):
            return None, None
        return MATERIALS[self._mat_map.item(x, y)], self._objects[self._obj_map.item(x, y)]

    def chunk_key(self, place: Any) -> Any:
        return super().chunk_key(place.tolist())


class Game(crafter.Env):  # type: ignore[misc]
    """The episode that `crafter.Env(seed=seed)` starts at its first reset.

    Args:
        seed: Chooses the world.
        daylight: Whether the morning repeats, so that night never falls.
    """

    def __init__(self, seed: int, *, daylight: bool = False) -> None:
        terrain = generate(seed)
        self.map = self._world = _Map((SIDE, SIDE), constants.materials, (12, 12))
        self.map.random.set_state(terrain.random_state)
        self.map._mat_map[:] = terrain.materials
        self.player = self._player = objects.Player(self.map, CENTRE)
        self.map.add(self.player)
        for name, x, y in terrain.creatures:
            self.put(name, (x, y))
        self.events: tuple[str, ...] = ()
        self._daylight, self._steps_taken, self._step = daylight, 0, 0
        self._update_time()

    def put(self, name: str, place: Place) -> None:
        """Put a creature or a material at a place in the world."""
        if name == "cow":
            self.map.add(objects.Cow(self.map, place))
        elif name in CREATURES:
            self.map.add(getattr(objects, name.title())(self.map, place, self.player))
        else:
            self.map[place] = name

    def advance(self, action: int) -> float:
        """Take a step, set `events`, and return the reward."""
        player = self.player
        health, before = player.health, player.achievements.copy()
        self._steps_taken += 1
        self._step = self._steps_taken % _BRIGHT_STEPS if self._daylight else self._steps_taken
        self._update_time()
        player.action = constants.actions[action]
        others = self.map.objects[1:]  # Taken first: what the player places waits for a step.
        player.update()
        x, y = player.pos.tolist()
        for other in others:
            other_x, other_y = other.pos.tolist()
            if abs(other_x - x) + abs(other_y - y) < _ACTIVE_WITHIN:
                other.update()
        if self._steps_taken % 10 == 0:
            for chunk, members in self.map.chunks.items():
                self._balance_chunk(chunk, sorted(members, key=lambda one: one.pos.tolist()))
        self.events = tuple(name for name, n in player.achievements.items() if n > before[name])
        return float((player.health - health) / 10 + any(not before[name] for name in self.events))

    def draw(self) -> Image:
        """The frame. At night this draws random numbers, so call it exactly once a step."""
        materials, things = self._window()
        return shared_painter().paint(
            materials,
            {place: thing.texture for place, thing in things.items()},
            self.player.inventory,
            daylight=self.map.daylight,
            asleep=self.player.sleeping,
            random=self.map.random,
        )

    def look(self) -> View:
        materials, things = self._window()
        tiles = {
            (x - MIDDLE[0], y - MIDDLE[1]): name
            for x, column in enumerate(materials.tolist())
            for y, material in enumerate(column)
            if (name := MATERIALS[material])
        }
        for (x, y), thing in things.items():
            if thing is not self.player:
                tiles[x - MIDDLE[0], y - MIDDLE[1]] = thing.texture
        player = self.player
        return View(tiles, player.facing, player.sleeping, player.inventory.copy(), self.events)

    def _window(self) -> tuple[Image, dict[Place, Any]]:
        """The material ids on screen, and the objects by their place on it."""
        x, y = self.player.pos.tolist()
        left, top = x - MIDDLE[0], y - MIDDLE[1]
        inside = np.s_[max(left, 0) : left + COLUMNS, max(top, 0) : top + ROWS]
        seen, numbers = self.map._mat_map[inside], self.map._obj_map[inside]
        materials = np.zeros((COLUMNS, ROWS), np.uint8)
        materials[max(-left, 0) :, max(-top, 0) :][: seen.shape[0], : seen.shape[1]] = seen
        things = (self.map._objects[number] for number in numbers[numbers > 0].tolist())
        return materials, {(t.pos.item(0) - left, t.pos.item(1) - top): t for t in things}
