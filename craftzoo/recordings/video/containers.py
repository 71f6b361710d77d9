"""Whether a video file holds all that its container declares.

FFmpeg reads a Matroska, AVI, FLV or fragmented MP4 file up to wherever it was cut, and passes over
a hole in it, without an error. The sizes that the file gives for its own parts show both.
"""

import re
import struct
from collections.abc import Callable
from functools import partial
from typing import BinaryIO

from av.video.stream import VideoStream

from craftzoo.recordings.video.members import VideoFile, size_of

_SEGMENT, _CLUSTER = b"\x18\x53\x80\x67", b"\x1f\x43\xb6\x75"


def structural_fault(
    path: VideoFile, demuxer: str, stream: VideoStream, packets: int
) -> str | None:
    """What is wrong with a file in whose `stream` FFmpeg's `demuxer` found so many `packets`."""
    walks: dict[str, Callable[[BinaryIO, int], int]] = {
        "matroska": _matroska,
        "avi": partial(_riff, stream=stream, packets=packets),
        "mov": _boxes,
        "flv": _flv,
        "asf": _asf,
        "mpegts": _transport_stream,
    }
    walk, size = walks.get(demuxer.partition(",")[0]), size_of(path)
    with path.open("rb") as file:
        try:
            end = walk(file, size) if walk else size  # The others declare no sizes.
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


def _riff(file: BinaryIO, size: int, stream: VideoStream, packets: int) -> int:
    """Step from chunk to chunk. An AVI file has a RIFF list of them for each gigabyte."""
    names = (b"%02ddc" % stream.index, b"%02ddb" % stream.index)
    numbers = b"|".join(b"%02d" % other.index for other in stream.container.streams)
    known = re.compile(rb"(%b)\w\w|[A-Za-z][\w ]{3}" % numbers)  # a stream's data, or a header
    position = end = frames = 0
    while position < size:
        file.seek(position)
        name, length = struct.unpack("<4sI", file.read(8).ljust(8, b"\0"))
        if name == b"RIFF":
            end = size if length in (0, 2**32 - 1) else position + 8 + length  # written live
        elif position >= end:
            break
        elif not known.fullmatch(name) or (name != b"LIST" and position + length > end):
            if packets == stream.frames:  # No frame is lost: some cameras pad their files.
                break
            raise ValueError(f"it has a hole at byte {position:,}")
        frames += name in names and length > 0  # An empty chunk stands for a dropped frame.
        position += 12 if name in (b"RIFF", b"LIST") else 8 + length + length % 2
    if packets < frames and end <= size:
        raise ValueError(f"{packets} of its {frames} frames can be read")
    return max(end, position - 1)  # The last byte of padding may be missing.


def _flv(file: BinaryIO, size: int) -> int:
    """Step from tag to tag. Each is sound, video or a script, and is followed by its size."""
    position = int.from_bytes(file.read(9)[5:]) + 4
    while position < size:
        file.seek(position)
        head = file.read(4)
        if head[0] & 31 not in (8, 9, 18):
            raise ValueError(f"it has a hole at byte {position:,}")
        position += 11 + int.from_bytes(head[1:]) + 4
    return position - 4


def _asf(file: BinaryIO, size: int) -> int:
    """The data follow the header, and each gives its size after a name of 16 bytes."""
    position = 0
    for _ in ("header", "data"):
        file.seek(min(position, size) + 16)
        position += int.from_bytes(file.read(8), "little")
    return position


def _transport_stream(file: BinaryIO, size: int) -> int:
    """Its packets have one length, and start with the same byte. Cameras put 4 more before it."""
    head = file.read(2**14)
    layouts = ((start, length) for start in range(len(head)) for length in (188, 192, 204))
    position, length = next(
        ((s, n) for s, n in layouts if head[s : s + 8 * n : n] == b"G" * 8), (size, 188)
    )
    file.seek(position)
    while starts := file.read(length * 2**14)[::length]:
        if rest := starts.lstrip(b"G"):
            raise ValueError(
                f"it has a hole at byte {position + length * (len(starts) - len(rest)):,}"
            )
        position += length * len(starts)
    return position - length + 188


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
