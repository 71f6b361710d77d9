"""A recording's frames for the page. They are sent as pictures, so any codec plays exactly."""

import io

import PIL.Image

from craftzoo.errors import InputError
from craftzoo.recordings.episode import Episode

MOST_FRAMES = 64  # in one answer
_LONGEST_SIDE = 854
_PIXEL_ART = 128  # Frames this small are sent without loss.


def pictures(episode: Episode, first: int, count: int) -> bytes:
    """Up to `count` frames from `first` on. Each is its size in four bytes, then its file."""
    if not (0 <= first < len(episode) and 1 <= count <= MOST_FRAMES):
        raise InputError(f"{episode.name} has no {count} frames from frame {first} on.")
    shrink = max(max(episode.frames.size) / _LONGEST_SIDE, 1)
    height, width = (max(round(side / shrink), 1) for side in episode.frames.size)
    kind, parts = "png" if max(height, width) <= _PIXEL_ART else "jpeg", []
    for frame in episode.frames.read(
        range(first, min(first + count, len(episode))), (height, width)
    ):
        PIL.Image.fromarray(frame).save(content := io.BytesIO(), kind, quality=85, compress_level=1)
        parts += [content.tell().to_bytes(4, "big"), content.getvalue()]
    return b"".join(parts)
