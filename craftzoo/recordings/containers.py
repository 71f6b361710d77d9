"""Whether a video file holds all that its container declares.

FFmpeg reads a Matroska, AVI or fragmented MP4 file up to wherever it was cut, and passes over a
hole in it, without an error. The sizes that the file gives for its own parts show both.
"""

import struct
from pathlib import Path
from typing import BinaryIO

_SEGMENT, _CLUSTER = b"\x18\x53\x80\x67", b"\x1f\x43\xb6\x75"


def structural_fault(path: Path, demuxer: str) -> str | None:
    """What is wrong with a file that FFmpeg's `demuxer` opens, if anything is."""
    size = path.stat().st_size
    walk = _matroska if "matroska" in demuxer else _riff if "avi" in demuxer else _boxes
    with path.open("rb") as file:
        try:
            end = walk(file, size)
        except ValueError as error:
            return str(error)
    return f"it has {size:,} bytes, and declares at least {end:,}" if end > size else None


def _matroska(file: BinaryIO, size: int) -> int:
    """Step from block to block. A file that was written live has no size for the whole."""
    position, end = 0, size
    while position < end:
        file.seek(position)
        head = file.read(12).ljust(12, b"\x80")
        named = 9 - head[0].bit_length()  # Leading zeros give the width of a name or a length.
        if named > 4 or not head[named]:
            raise ValueError(f"it has a hole at byte {position:,}")
        width = 9 - head[named].bit_length()
        unknown = (1 << 7 * width) - 1
        length = int.from_bytes(head[named : named + width]) & unknown
        position += named + width
        if head[:named] not in (_SEGMENT, _CLUSTER):
            position += length
        elif length != unknown and position + length > size:
            return position + length
        elif length != unknown and head[:named] == _SEGMENT:
            end = position + length
    return position


def _riff(file: BinaryIO, size: int) -> int:
    """An AVI file is a chunk for each gigabyte."""
    position = 0
    while len(head := file.read(8)) == 8 and head.startswith(b"RIFF"):
        length = int.from_bytes(head[4:], "little")
        if length == 2**32 - 1:  # It was written live.
            return size
        position = file.seek(position + 8 + length)
    return position


def _boxes(file: BinaryIO, size: int) -> int:
    """Step over MP4 boxes, up to anything that a camera added after them."""
    position = 0
    while position < size:
        file.seek(position)
        length, kind, long_length = struct.unpack(">I4sQ", file.read(16).ljust(16, b"\0"))
        length = long_length if length == 1 else length
        if length < 8 or (position + length > size and kind not in (b"moof", b"mdat")):
            break
        position += length
    return position
