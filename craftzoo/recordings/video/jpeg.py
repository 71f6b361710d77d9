"""Finding a hole in a frame of Motion JPEG, which has no checksum."""

import av
import numpy as np

_SCAN, _END = b"\xff\xda", b"\xff\xd9"
_HOLE = bytes(8)


def has_hole(picture: bytes) -> bool:
    """Whether zeros have replaced part of a JPEG picture's data.

    Zeros are valid codes, and a plain area can consist of them. But in place of other data they
    fill the picture early, so that the decoder has no use for the last bytes.
    """
    if picture.count(_SCAN) != 1:
        return False
    head, _, scan = picture.partition(_SCAN)
    scan, end, _ = scan.partition(_END)
    if not end and scan.endswith(b"\0\0"):
        return True
    scan = scan.rstrip(b"\0\xff")  # Cameras pad their frames.
    if _HOLE not in scan:
        return False
    decoder = av.CodecContext.create("mjpeg", "r")
    decoder.options, decoder.thread_count = {"err_detect": "explode"}, 1
    try:
        shorter = decoder.decode(av.Packet(head + _SCAN + scan[: -len(_HOLE)] + _END))
        whole = decoder.decode(av.Packet(picture))
    except av.FFmpegError:
        return False
    pixels = [frame.to_ndarray(format="rgb24", threads=1) for frame in (*shorter, *whole)]
    return len(pixels) == 2 and np.array_equal(pixels[0], pixels[1])
