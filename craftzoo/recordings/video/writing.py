"""Writing frames as H.264 in an MP4 file."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from fractions import Fraction
from itertools import chain, count
from pathlib import Path

import av
import numpy as np
from numpy.typing import NDArray

from craftzoo.io.files import replacing
from craftzoo.recordings.episode import Episode
from craftzoo.recordings.resize import Image

_TICK = Fraction(1, 90_000)  # seconds, where the rate varies


def write_video(path: Path, frames: Iterable[Image], fps: float) -> None:
    """Write H.264 that browsers play, with one video frame for each of `frames`."""
    frames = iter(frames)
    first = next(frames)
    with video_writer(path, fps) as add:
        for frame in chain([first], frames):
            add(frame)


def write_clip(
    path: Path,
    episode: Episode,
    steps: range,
    *,
    frames: Iterable[Image] | None = None,
    exact: bool = False,
) -> None:
    """Write consecutive `steps` of a recording, with its timing and the shape of its pixels.

    Give their `frames` if they are being read already. `exact` is as for `video_writer`.
    """
    times = episode.times[steps.start : steps.stop + 1]
    even = np.allclose(np.diff(times), 1 / episode.fps)
    aspect = episode.frames.pixel_aspect
    with video_writer(
        path, episode.fps, exact=exact, times=None if even else times, pixel_aspect=aspect
    ) as add:
        for frame in episode.frames.read(steps) if frames is None else frames:
            add(frame)


@contextmanager
def video_writer(
    path: Path,
    fps: float,
    *,
    exact: bool = False,
    times: NDArray[np.float64] | None = None,
    pixel_aspect: Fraction = Fraction(1),
) -> Iterator[Callable[[Image], None]]:
    """`write_video`, for frames that are handed over one at a time.

    An `exact` video keeps every pixel as it is, and browsers may not play it. Where the rate
    varies, `times` has the second of each frame and last the end.
    """
    codec, quality, unit = ("libx264rgb", "0", 1) if exact else ("libx264", "18", 2)
    # With AVX-512, x264 otherwise gives other bytes for the same frames from run to run.
    options = {"crf": quality, "preset": "veryfast", "x264-params": "cpu-independent=1"}
    ticks, numbers = None if times is None else _ticks(times), count()
    if ticks:
        options["bf"] = "0"  # With B-frames, an MP4 cannot say how long the last frame stays.
    with replacing(path) as temporary, av.open(str(temporary.absolute()), "w", "mp4") as container:
        rate = max(Fraction(fps).limit_denominator(1001), Fraction(1, 1001))
        stream = container.add_stream(codec, rate, options)
        assert isinstance(stream, av.VideoStream)
        stream.pix_fmt = "rgb24" if exact else "yuv420p"
        if pixel_aspect != 1:
            stream.codec_context.sample_aspect_ratio = pixel_aspect
        if ticks:
            stream.codec_context.time_base = _TICK

        def encode(frame: av.VideoFrame | None) -> None:
            for packet in stream.encode(frame):
                if ticks:
                    packet.duration = ticks[-1] - ticks[-2]  # It counts only for the last frame.
                container.mux(packet)

        def add(image: Image) -> None:
            padding = ((0, image.shape[0] % unit), (0, image.shape[1] % unit), (0, 0))  # for 4:2:0
            frame = av.VideoFrame.from_ndarray(np.pad(image, padding, mode="edge"), format="rgb24")
            if not stream.codec_context.is_open:
                stream.height, stream.width = frame.height, frame.width
            if ticks:
                frame.pts, frame.time_base = ticks[next(numbers)], _TICK
            encode(frame)

        yield add
        encode(None)


def _ticks(times: NDArray[np.float64]) -> list[int]:
    """`times` in ticks from 0. An MP4 needs them to differ, so a repeated one moves by a tick."""
    every = np.arange(len(times))
    ticks = np.rint((times - times[0]) / float(_TICK)).astype(np.int64)
    return list(map(int, np.maximum.accumulate(ticks - every) + every))
