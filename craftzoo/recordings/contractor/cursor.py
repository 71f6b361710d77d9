"""The mouse cursor, which the game draws in menus and the contractor videos lack."""

from pathlib import Path

import numpy as np
import PIL.Image

from craftzoo.errors import InputError
from craftzoo.recordings.resize import Image

_SIDE = 16
_PALETTE = {"#": (0, 0, 0, 255), "o": (255, 255, 255, 255), ".": (0, 0, 0, 0)}
_ARROW = """
#..........
##.........
#o#........
#oo#.......
#ooo#......
#oooo#.....
#ooooo#....
#oooooo#...
#ooooooo#..
#oooooooo#.
#ooooo#####
#oo#oo#....
#o#.#oo#...
##..#oo#...
#....#oo#..
......##...
"""


def load_cursor(path: str | Path | None = None) -> Image:
    """Our own arrow, or the top-left 16x16 pixels of the picture at `path`, as RGBA."""
    if path is None:
        return np.array([[_PALETTE[mark] for mark in row] for row in _ARROW.split()], np.uint8)
    try:
        with PIL.Image.open(path, formats=["PNG"]) as picture:
            return np.array(picture.convert("RGBA"))[:_SIDE, :_SIDE]
    except (OSError, PIL.Image.DecompressionBombError) as error:
        raise InputError(
            f"{path}: cannot be read as a cursor ({error}). Give a PNG with transparency."
        ) from error


def draw_cursor(frame: Image, cursor: Image, x: int, y: int) -> Image:
    """A copy of `frame` with the cursor's top-left corner at (x, y), which may be off screen."""
    top, left = max(y, 0), max(x, 0)
    bottom = min(y + cursor.shape[0], frame.shape[0])
    right = min(x + cursor.shape[1], frame.shape[1])
    if top >= bottom or left >= right:
        return frame
    visible = cursor[top - y : bottom - y, left - x : right - x]
    alpha = visible[..., 3:] / 255
    drawn = frame.copy()
    under = drawn[top:bottom, left:right]
    under[...] = under * (1 - alpha) + visible[..., :3] * alpha
    return drawn
