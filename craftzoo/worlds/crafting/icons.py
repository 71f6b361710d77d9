"""Pictures of items: our own, drawn from `icons.yaml`, or those in a user's texture folder."""

import hashlib
from collections.abc import Iterator, Mapping
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import Any

import numpy as np
import PIL.Image
import PIL.ImageDraw
import yaml

from craftzoo.errors import InputError
from craftzoo.recordings.resize import Image
from craftzoo.worlds.crafting.items import vocabulary

SIDE = 16
_SHADES = {"main": 1.0, "light": 1.22, "dark": 0.68}
_GRAIN = 0.12  # the range of a pixel's own brightness
_TINT = 0.2  # the share of a colour that is the item's own, where its name says more than we know
_LARGEST_TEXTURE = 4096 * 4096


def draw_icon(item: str) -> Image:
    """`(16, 16, 4)`: the shape of the item's family, in the colour of its material."""
    shapes, colours = _art()
    family = _longest(item, shapes, ending=True) or _longest(item, shapes) or "cube"
    material = _longest(item, colours)
    noise = np.frombuffer(hashlib.shake_128(item.encode()).digest(3 + SIDE * SIDE), np.uint8)
    own = 50 + 0.7 * noise[:3]
    main = own if material is None else _rgb(colours[material])
    if set(item.split("_")) - {*family.split("_"), *(material or "").split("_")}:
        main = (1 - _TINT) * main + _TINT * own
    picture = PIL.Image.new("RGBA", (SIDE, SIDE))
    for stroke in _flat(shapes[family]):
        paint, figure, *numbers = stroke.split()
        colour = main * _SHADES[paint] if paint in _SHADES else _rgb(colours[paint])
        _stroke(PIL.ImageDraw.Draw(picture), figure, list(map(int, numbers)), colour)
    pixels = np.array(picture)
    solid = np.pad(pixels[..., 3] > 0, 1)
    shaded_edge = ~(solid[2:, 1:-1] & solid[1:-1, 2:])
    brightness = 1 + _GRAIN * (noise[3:].reshape(SIDE, SIDE) / 255 - 0.5) - 0.25 * shaded_edge
    pixels[..., :3] = np.clip(pixels[..., :3] * brightness[..., None], 0, 255)
    return pixels


@cache
def _art() -> tuple[dict[str, Any], dict[str, str]]:
    text = files(__package__).joinpath("icons.yaml").read_text(encoding="utf-8")
    art = yaml.load(text, yaml.BaseLoader)  # All is text, so that 724728 stays a colour.
    shapes, colours = (
        {word: value for words, value in art[table].items() for word in words.split()}
        for table in ("shapes", "colours")
    )
    return shapes, colours


def _longest(item: str, table: Mapping[str, Any], *, ending: bool = False) -> str | None:
    test = f"_{item}_".endswith if ending else f"_{item}_".__contains__
    return max((word for word in table if test(f"_{word}_")), key=len, default=None)


def _rgb(code: str) -> Any:
    return np.array(list(bytes.fromhex(code)), np.float64)


def _flat(strokes: list[Any]) -> Iterator[str]:
    for stroke in strokes:
        yield from [stroke] if isinstance(stroke, str) else stroke


def _stroke(pen: PIL.ImageDraw.ImageDraw, figure: str, points: list[int], colour: Any) -> None:
    fill = tuple(min(int(level), 255) for level in colour)
    if figure in ("line", "bar"):
        pen.line(points, fill, width=1 if figure == "line" else 2)
    elif figure == "poly":
        pen.polygon(points, fill)
    elif figure == "oval":
        pen.ellipse(points, fill)
    else:
        pen.rectangle(points, fill)


def find_textures(folder: str | Path) -> dict[str, Path]:
    """Each item's `NAME.png`, at any depth. In a resource pack, `item/` goes before `block/`."""
    root, names = Path(folder).expanduser(), set(vocabulary())
    paths = sorted(root.rglob("*.png"), key=lambda path: (path.parent.name == "item", path))
    if textures := {path.stem: path for path in paths if path.stem in names}:
        return textures
    cause = "no picture here is named for an item" if root.is_dir() else "no such folder"
    raise InputError(f"{folder}: {cause}. Give a folder with files such as stick.png.")


def read_texture(path: Path, side: int) -> Image:
    """`(side, side, 4)`. Of an animation, which is a tall strip, the first frame."""
    try:
        with PIL.Image.open(path, formats=["PNG"]) as picture:
            width, height = picture.size
            if width * height > _LARGEST_TEXTURE:
                raise ValueError(f"{width}x{height} pixels are too many")
            square = picture.convert("RGBA").crop((0, 0, width, min(width, height)))
    except (OSError, ValueError, SyntaxError, PIL.Image.DecompressionBombError) as error:
        raise InputError(
            f"{path}: cannot be read as a texture ({error}). Replace it with a PNG, or remove it."
        ) from error
    filters = PIL.Image.Resampling
    return np.array(square.resize((side, side), filters.BOX if width > side else filters.NEAREST))
