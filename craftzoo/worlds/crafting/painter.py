"""The menu as pixels. Slots are painted again only when they change."""

from collections.abc import Mapping
from functools import cache, lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
import PIL.Image
import PIL.ImageDraw
import PIL.ImageFont
from numpy.typing import NDArray

from craftzoo.recordings.contractor.cursor import load_cursor
from craftzoo.recordings.resize import Image
from craftzoo.worlds.crafting.icons import SIDE, draw_icon, read_texture
from craftzoo.worlds.crafting.items import display_name
from craftzoo.worlds.crafting.menu import Menu, Stack
from craftzoo.worlds.crafting.mouse import Mouse
from craftzoo.worlds.crafting.slots import (
    CELL,
    HEIGHT,
    OUTPUT,
    PANEL,
    SLOTS,
    WIDTH,
    centre,
    to_screen,
)

_PANEL, _WELL, _BEVEL, _RIM, _LABEL = ((level,) * 3 for level in (198, 139, 55, 85, 64))
_BACKDROP = (22, 30, 26), (12, 16, 10)  # the darkened world, at the top and at the bottom
_OUTPUT_CELL = 26  # It is drawn larger than the part that takes clicks.
_LETTER = 6  # The width of each letter of the font.
_Texture = tuple[Path, int]  # With its time of change, so that the caches notice an edited file.


class _Sprite(NamedTuple):
    colours: Image
    solid: NDArray[np.bool_]


class Painter:
    """Paints one world's frames.

    Args:
        scale: The GUI scale, which enlarges the cursor too.
        textures: Files to use in place of our own icons, by item.
    """

    def __init__(self, scale: int, textures: Mapping[str, Path]) -> None:
        self._scale = scale
        self._textures = {item: (path, path.stat().st_mtime_ns) for item, path in textures.items()}
        self._board = _empty_screen(scale).copy()  # the panel and its slots
        self._painted: list[Stack | None] = [None] * SLOTS

    def paint(self, menu: Menu, mouse: Mouse) -> Image:
        """A new `(360, 640, 3)` frame."""
        if menu.slots != self._painted:
            self._paint_slots(menu.slots)
        frame, scale, slot = self._board.copy(), self._scale, mouse.slot
        x, y = map(int, mouse.position)
        if slot is not None:
            well = frame[self._well(slot, SIDE)]
            well[...] = well // 2 + 128
        if menu.held:
            self._stamp(frame, self._stack(menu.held), x - SIDE // 2, y - SIDE // 2)
        elif slot is not None and (item := menu.item(slot)):
            tooltip = _tooltip(display_name(item), scale)
            width = tooltip.colours.shape[1] // scale
            fits = to_screen(x + 8 + width, y, scale)[0] <= WIDTH
            self._stamp(frame, tooltip, x + 8 if fits else x - 12 - width, y - 16)
        _stamp(frame, _cursor(scale), *map(int, to_screen(*mouse.position, scale)))
        return frame

    def _paint_slots(self, slots: list[Stack | None]) -> None:
        for slot, stack in enumerate(slots):
            if stack != self._painted[slot]:
                area = self._well(slot, SIDE + 1)
                self._board[area] = _empty_screen(self._scale)[area]
                if stack:
                    _stamp(self._board, self._stack(stack), area[1].start, area[0].start)
        self._painted = list(slots)

    def _well(self, slot: int, side: int) -> tuple[slice, slice]:
        x, y = centre(slot)
        left, top = map(int, to_screen(x - SIDE // 2, y - SIDE // 2, self._scale))
        return slice(top, top + side * self._scale), slice(left, left + side * self._scale)

    def _stack(self, stack: Stack) -> _Sprite:
        return _stack(stack, self._scale, self._textures.get(stack.item))

    def _stamp(self, frame: Image, sprite: _Sprite, x: int, y: int) -> None:
        _stamp(frame, sprite, *map(int, to_screen(x, y, self._scale)))


def _stamp(frame: Image, sprite: _Sprite, x: int, y: int) -> None:
    """Draw from the screen's (x, y), as far as the sprite is in the frame."""
    height, width, _ = sprite.colours.shape
    top, left = max(y, 0), max(x, 0)
    under = frame[top : max(y + height, 0), left : max(x + width, 0)]
    seen = np.s_[top - y : top - y + under.shape[0], left - x : left - x + under.shape[1]]
    np.copyto(under, sprite.colours[seen], where=sprite.solid[seen])


def _sprite(rgba: Image) -> _Sprite:
    return _Sprite(rgba[..., :3].copy(), (rgba[..., 3:] >= 128).repeat(3, axis=2))


def _enlarged(picture: PIL.Image.Image | Image, scale: int) -> Image:
    return np.asarray(picture, np.uint8).repeat(scale, axis=0).repeat(scale, axis=1)


@cache
def _font() -> PIL.ImageFont.ImageFont:
    return PIL.ImageFont.load_default_imagefont()  # a bitmap, so the same on every machine


def _write(pen: PIL.ImageDraw.ImageDraw, x: int, y: int, text: str) -> None:
    """White, with a shadow."""
    pen.text((x + 1, y + 1), text, (62, 62, 62), _font())
    pen.text((x, y), text, "white", _font())


@cache
def _cursor(scale: int) -> _Sprite:
    return _sprite(_enlarged(load_cursor(), scale))


@cache
def _icon(item: str, scale: int, texture: _Texture | None) -> Image:
    return read_texture(texture[0], SIDE * scale) if texture else _enlarged(draw_icon(item), scale)


@lru_cache(maxsize=1024)
def _stack(stack: Stack, scale: int, texture: _Texture | None) -> _Sprite:
    """The icon and its count, whose shadow reaches one pixel past the well."""
    label = PIL.Image.new("RGBA", (SIDE + 1, SIDE + 1))
    if stack.count > 1:
        digits = str(stack.count)
        _write(PIL.ImageDraw.Draw(label), SIDE - _LETTER * len(digits), 7, digits)
    count = _enlarged(label, scale)
    icon = np.pad(_icon(stack.item, scale, texture), ((0, scale), (0, scale), (0, 0)))
    return _sprite(np.where(count[..., 3:] > 0, count, icon))


@lru_cache(maxsize=256)
def _tooltip(name: str, scale: int) -> _Sprite:
    width = _LETTER * len(name) + 8
    picture = PIL.Image.new("RGBA", (width, 16), (23, 8, 23))
    pen = PIL.ImageDraw.Draw(picture)
    pen.rectangle((1, 1, width - 2, 14), outline=(44, 8, 99))
    _write(pen, 4, 2, name)
    return _sprite(_enlarged(picture, scale))


@cache
def _empty_screen(scale: int) -> Image:
    shades = np.linspace(*_BACKDROP, HEIGHT).astype(np.uint8)
    screen = shades[:, None].repeat(WIDTH, axis=1)
    left, top, width, height = PANEL
    panel = _enlarged(_panel().crop((left, top, left + width, top + height)), scale)
    _stamp(screen, _sprite(panel), *map(int, to_screen(left, top, scale)))
    return screen


def _panel() -> PIL.Image.Image:
    picture = PIL.Image.new("RGBA", (WIDTH, HEIGHT))
    pen = PIL.ImageDraw.Draw(picture)
    left, top, width, height = PANEL
    right, bottom = left + width - 1, top + height - 1
    pen.rounded_rectangle((left, top, right, bottom), 3, _RIM, "black")
    pen.rounded_rectangle((left + 1, top + 1, right - 3, bottom - 3), 2, "white")
    pen.rectangle((left + 3, top + 3, right - 3, bottom - 3), _PANEL)
    for slot in range(SLOTS):
        (x, y), half = centre(slot), (_OUTPUT_CELL if slot == OUTPUT else CELL) // 2
        pen.rectangle((x - half, y - half, x + half - 1, y + half - 1), _WELL)
        pen.rectangle((x - half, y - half, x + half - 2, y + half - 2), _BEVEL)
        pen.rectangle((x - half + 1, y - half + 1, x + half - 1, y + half - 1), "white")
        pen.rectangle((x - half + 1, y - half + 1, x + half - 2, y + half - 2), _WELL)
    pen.text((left + 29, top + 4), "Crafting", _LABEL, _font())
    pen.text((left + 8, top + 71), "Inventory", _LABEL, _font())
    pen.rectangle((322, 139, 336, 141), _WELL)  # the arrow
    pen.polygon((336, 133, 343, 140, 336, 147), _WELL)
    pen.rounded_rectangle((237, 131, 256, 148), 2, _PANEL, "black")  # the recipe book's button
    pen.rectangle((242, 135, 251, 144), (58, 132, 60), (24, 64, 28))
    return picture
