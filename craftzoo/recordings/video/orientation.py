"""Turning frames upright, as a player does by the matrix that a phone stores with its video."""

import struct
from typing import NamedTuple

import av
import numpy as np

from craftzoo.recordings.resize import Image


class Orientation(NamedTuple):
    """What to do to a stored frame, in this order. With none of it, the frame is upright."""

    transpose: bool = False
    mirror: bool = False
    flip: bool = False

    @classmethod
    def of(cls, frame: av.VideoFrame) -> "Orientation":
        """The quarter turn or mirror image nearest to the frame's display matrix."""
        matrix = frame.side_data.get("DISPLAYMATRIX")
        if matrix is None:
            return cls()
        a, b, _, c, d = struct.unpack_from("5i", bytes(matrix))  # (x, y) to (ax + cy, bx + dy)
        return cls(True, c < 0, b < 0) if abs(b) > abs(a) else cls(False, a < 0, d < 0)

    def upright(self, image: Image) -> Image:
        image = image.swapaxes(0, 1) if self.transpose else image
        return np.ascontiguousarray(image[:: -1 if self.flip else 1, :: -1 if self.mirror else 1])
