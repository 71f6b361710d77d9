"""How frames become bytes. They are encoded in short blocks, each of which decodes on its own.

Blocks laid end to end are again a valid Zstandard or H.264 stream, so other tools can read a tar
member without knowing where its blocks begin.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from itertools import chain
from typing import Literal

import av
import numpy as np
import zstandard
from av.video.codeccontext import VideoCodecContext
from av.video.reformatter import VideoReformatter

from craftzoo.limits import FRAME_PIXELS
from craftzoo.recordings.resize import Image, Size

DECODING_ERRORS = (zstandard.ZstdError, av.FFmpegError, EOFError)

# 4:4:4 keeps the colours of small icons, and takes odd sizes. Without B-frames, a read can stop at
# the last frame that it needs. `cpu-independent` gives the same bytes whatever SIMD a core has.
_X264 = {"crf": "16", "preset": "veryfast", "x264-params": "bframes=0:cpu-independent=1"}


@dataclass(frozen=True)
class Encoding:
    """A codec for blocks of frames.

    Attributes:
        extension: Of the tar members that hold the frames.
        block: The frames in a block. A read decodes from the start of one.
        encode: From frames `(H, W, 3)` to a block.
        decode: From a block, its frames' size and increasing places in it, to those frames.
    """

    extension: str
    block: int
    encode: Callable[[Sequence[Image]], bytes]
    decode: Callable[[bytes, Size, Sequence[int]], Iterator[Image]]


def _encode_zstd(frames: Sequence[Image]) -> bytes:
    return zstandard.compress(np.stack(frames).tobytes(), level=3)


def _decode_zstd(block: bytes, size: Size, places: Sequence[int]) -> Iterator[Image]:
    frames = np.empty((places[-1] + 1, *size, 3), np.uint8)
    with zstandard.ZstdDecompressor().stream_reader(block) as stream:
        if stream.readinto(frames.data.cast("B")) < frames.nbytes:
            raise EOFError("a block has too few frames")
    return (frames[place] for place in places)


def _codec(name: str, mode: Literal["r", "w"]) -> VideoCodecContext:
    codec = av.CodecContext.create(name, mode)
    assert isinstance(codec, VideoCodecContext)
    codec.thread_count = 1  # FFmpeg's threads hang in forked workers, and change x264's output.
    return codec


def _encode_h264(frames: Sequence[Image]) -> bytes:
    codec, converter = _codec("libx264", "w"), VideoReformatter()
    codec.height, codec.width, _ = frames[0].shape
    codec.pix_fmt, codec.options = "yuv444p", dict(_X264)
    codec.framerate, codec.time_base = Fraction(20), Fraction(1, 20)  # sets what `crf` means
    packets = []
    for place, image in enumerate(frames):
        rgb = av.VideoFrame.from_ndarray(np.ascontiguousarray(image), format="rgb24")
        frame = converter.reformat(rgb, format="yuv444p", threads=1)
        frame.pts = place
        packets += codec.encode(frame)
    return b"".join(map(bytes, packets + codec.encode()))


def _decode_h264(block: bytes, size: Size, places: Sequence[int]) -> Iterator[Image]:
    codec, converter = _codec("h264", "r"), VideoReformatter()
    codec.options = {"max_pixels": str(FRAME_PIXELS)}
    packets = [*codec.parse(block), *codec.parse(), None]
    frames = enumerate(chain.from_iterable(map(codec.decode, packets)))
    for wanted in places:
        frame = next((frame for place, frame in frames if place == wanted), None)
        if frame is None or (frame.height, frame.width) != size:
            raise EOFError("a block has too few frames of the right size")
        rgb = converter.reformat(frame, format="rgb24", threads=1)
        yield np.asarray(rgb.to_ndarray(), np.uint8)


ENCODINGS = {
    "exact": Encoding("rgb.zst", 16, _encode_zstd, _decode_zstd),
    "compact": Encoding("h264", 32, _encode_h264, _decode_h264),
}
