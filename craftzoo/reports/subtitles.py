"""Words under a video's frames."""

from functools import lru_cache

import numpy as np
from PIL import Image as Picture
from PIL import ImageDraw, ImageFont

from craftzoo.recordings.resize import Image

_LINES, _LINE_HEIGHT, _FONT_SIZE, _MARGIN = 3, 18, 14, 5
_MOST_CHARACTERS = 400


def subtitled(frame: Image, caption: str) -> Image:
    """The frame above a band of three lines. What does not fit in them is left out."""
    return np.concatenate([frame, _band(caption[:_MOST_CHARACTERS], frame.shape[1])])


@lru_cache(maxsize=8)
def _band(caption: str, width: int) -> Image:
    font = ImageFont.load_default(_FONT_SIZE)
    lines: list[str] = []
    for paragraph in caption.splitlines():
        lines.append("")
        for word in paragraph.split():
            if lines[-1] and font.getlength(lines[-1] + word) > width - 2 * _MARGIN:
                lines.append("")
            lines[-1] += f"{word} "
    band = Picture.new("RGB", (width, _LINES * _LINE_HEIGHT + 2 * _MARGIN))
    pen = ImageDraw.Draw(band)
    for number, line in enumerate(lines[:_LINES]):
        pen.text((_MARGIN, _MARGIN + number * _LINE_HEIGHT), line, "white", font)
    return np.asarray(band)
