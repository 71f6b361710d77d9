"""What a video roughly shows, and which colours move in it. It needs no model."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from craftzoo.inference.features import FeatureFile
from craftzoo.io.files import digest
from craftzoo.recordings.frames import Frames

_COLOURS = 64  # four levels each of red, green and blue
_GRID = 4
_THUMBNAIL = 3 * _GRID**2
_VERSION = 1  # Raise it when the same frames would give other numbers.
_LONGEST_SIDE = 128
_CHANGE = 12  # of 255 levels. Less is a codec's noise.

Floats = NDArray[np.float32]


def thumbnails_and_motion(frames: Frames, cache: Path | None = None) -> tuple[Floats, Floats]:
    """`Signals.thumbnails` and `Signals.motion`. They are kept in the folder `cache`, if given."""
    key = digest("motion", _VERSION, frames.fingerprint)
    file = cache and FeatureFile(cache / f"{key}.f32", (len(frames), _THUMBNAIL + _COLOURS))
    if file and file.is_whole():
        both = file.read(0, len(frames))
    else:
        both = _measure(frames)
        if file:
            with file.writing() as stream:
                stream.write(both.tobytes())
    return both[:, :_THUMBNAIL], both[:, _THUMBNAIL:]


def _measure(frames: Frames) -> Floats:
    shrink = max(max(frames.size) / _LONGEST_SIDE, 1)
    height, width = (_GRID * max(round(side / shrink / _GRID), 1) for side in frames.size)
    both = np.zeros((len(frames), _THUMBNAIL + _COLOURS), np.float32)
    before = None
    for step, frame in enumerate(frames.read(size=(height, width))):
        pixels = frame.reshape(-1, 3).T.astype(np.int16, order="C")
        bands = pixels.reshape(3, _GRID, -1, width).sum(axis=2, dtype=np.int32)
        both[step, :_THUMBNAIL] = bands.reshape(_THUMBNAIL, -1).sum(axis=1) * (_GRID**2 / 255)
        colours = (pixels[0] >> 6) * 16 + (pixels[1] >> 6) * 4 + (pixels[2] >> 6)
        if before is not None:
            changed = np.abs(pixels - before[0]).max(axis=0) > _CHANGE
            moved = np.concatenate([before[1][changed], colours[changed]])
            both[step - 1 : step + 1, _THUMBNAIL:] = np.bincount(moved, minlength=_COLOURS)
        before = pixels, colours
    return both / np.float32(height * width)
