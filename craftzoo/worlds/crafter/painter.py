"""Crafter's frames, byte for byte, from tables that its own drawing code fills once.

By day, lighting depends on a pixel's colour alone, so it is applied to the palette and not to the
frame. At night it adds noise from the world's generator, and runs over the frame as in the game.
"""

from collections.abc import Mapping
from functools import cache, lru_cache
from types import SimpleNamespace
from typing import Any

import numpy as np
from crafter import constants, engine
from numpy.typing import NDArray

from craftzoo.recordings.resize import Image
from craftzoo.worlds.crafter.terrain import MATERIALS

SIZE = 64
COLUMNS, ROWS = 9, 7
_UNIT = 7  # pixels in a tile's side
_WAYS = ("left", "right", "up", "down")
_SPRITES = (
    None,
    *("cow", "zombie", "skeleton", "plant", "plant-ripe", "player-sleep"),
    *(f"{name}-{way}" for name in ("player", "arrow") for way in _WAYS),
)
_SPRITE_IDS = {name: number for number, name in enumerate(_SPRITES)}


class Painter:
    """Draws frames. Inside, arrays are indexed `[x, y]`, as the game's are."""

    def __init__(self) -> None:
        textures = engine.Textures(constants.root / "assets")
        tiles = np.array([[_tile(textures, m, sprite) for sprite in _SPRITES] for m in MATERIALS])
        self._palette, indices = np.unique(tiles.reshape(-1, 3), axis=0, return_inverse=True)
        self._tiles = indices.reshape(tiles.shape[:-1])
        self._world = SimpleNamespace(area=(0, 0), random=None)
        self._lighting = engine.LocalView(self._world, textures, (COLUMNS, ROWS))
        self._items = engine.ItemView(textures, (COLUMNS, 2))
        self._lit_palette = lru_cache(maxsize=1024)(self._light_palette)
        self._strip = lru_cache(maxsize=1024)(self._draw_strip)
        self._slot = cache(self._draw_slot)

    def paint(
        self,
        materials: NDArray[np.uint8],
        sprites: Mapping[tuple[int, int], str],
        inventory: Mapping[str, int],
        *,
        daylight: float,
        asleep: bool,
        random: np.random.RandomState,
    ) -> Image:
        """Draw the `(COLUMNS, ROWS)` tiles in view, with the inventory below them."""
        tiles = self._tiles[materials, 0]
        for place, sprite in sprites.items():
            tiles[place] = self._tiles[materials[place], _SPRITE_IDS[sprite]]
        indices = tiles.transpose(0, 2, 1, 3).reshape(COLUMNS * _UNIT, ROWS * _UNIT)
        if daylight < 0.5:
            self._world.random = random
            view = self._light(self._palette.take(indices, axis=0), daylight, asleep).swapaxes(0, 1)
        else:
            view = self._lit_palette(daylight, asleep).take(indices.T, axis=0)
        frame = self._strip(tuple(inventory.items())).copy()
        frame[: ROWS * _UNIT, : COLUMNS * _UNIT] = view
        return frame

    def _light(self, canvas: Image, daylight: float, asleep: bool) -> Image:
        lit = self._lighting._light(canvas, daylight)
        return np.asarray(self._lighting._sleep(lit) if asleep else lit).astype(np.uint8)

    def _light_palette(self, daylight: float, asleep: bool) -> Image:
        return np.asarray(self._light(self._palette[None], daylight, asleep)[0])

    def _draw_strip(self, inventory: tuple[tuple[str, int], ...]) -> Image:
        """A frame that is black but for the inventory. No item reaches into another's slot."""
        frame = np.zeros((SIZE, SIZE, 3), np.uint8)
        for index, (item, count) in enumerate(inventory):
            row, column = divmod(index, COLUMNS)
            top, left = (ROWS + row) * _UNIT, column * _UNIT
            frame[top : top + _UNIT, left : left + _UNIT] = self._slot(index, item, count)
        return frame

    def _draw_slot(self, index: int, item: str, count: int) -> Image:
        only_this = dict.fromkeys(constants.items, 0) | {item: count}
        strip = np.asarray(self._items(only_this, (_UNIT, _UNIT))).swapaxes(0, 1)
        top, left = (_UNIT * place for place in divmod(index, COLUMNS))
        return strip[top : top + _UNIT, left : left + _UNIT]


def _tile(textures: Any, material: str | None, sprite: str | None) -> Image:
    canvas = np.full((_UNIT, _UNIT, 3), 127, np.uint8)  # grey beyond the world's edge
    if material:
        engine._draw(canvas, (0, 0), textures.get(material, (_UNIT, _UNIT)))
    if sprite:
        engine._draw_alpha(canvas, (0, 0), textures.get(sprite, (_UNIT, _UNIT)))
    return canvas


@cache
def shared_painter() -> Painter:
    return Painter()
