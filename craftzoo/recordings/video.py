"""Video files through PyAV. A frame's number is its place in the stream, never time x rate."""

from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from fractions import Fraction
from functools import cached_property
from itertools import chain
from pathlib import Path

import av
import numpy as np
from av.container import InputContainer
from av.video.reformatter import VideoReformatter
from av.video.stream import VideoStream
from numpy.typing import NDArray

from craftzoo.errors import InputError
from craftzoo.files import fingerprint, replacing
from craftzoo.recordings.frames import Frames
from craftzoo.recordings.resize import Image, Size

SUFFIXES = (".mp4", ".mkv", ".webm", ".mov", ".avi")
# A file named .mp4 could be a playlist, which FFmpeg would follow to other files or hosts.
_OPEN_OPTIONS = {"format_whitelist": "mov,matroska,avi", "protocol_whitelist": "file"}
_SEEK_BEYOND = 64  # frames; over a shorter gap, decoding on is as quick


class VideoFrames(Frames):
    """The frames of a video file."""

    def __init__(self, path: Path) -> None:
        self.path = path
        with self._opened() as (container, stream):
            self.fps = float(stream.average_rate or stream.guessed_rate or 20)
            self._size = (stream.height, stream.width)
            self._length = self._count(container, stream)
        self._fingerprint = fingerprint(path)

    def __len__(self) -> int:
        return self._length

    @property
    def size(self) -> Size:
        return self._size

    @property
    def fingerprint(self) -> str:
        return self._fingerprint

    def times(self) -> NDArray[np.float64]:
        """The seconds from the first frame to each, by their timestamps or else by the rate."""
        stamps, _ = self._timeline
        with self._opened() as (_container, stream):
            unit = stream.time_base
        if len(stamps) != len(self) or not unit:
            return np.arange(len(self), dtype=np.float64) / self.fps
        return (np.array(stamps, np.float64) - stamps[0]) * float(unit)

    def _damaged(self, cause: str) -> InputError:
        return InputError(
            f"{self.path}: the video is truncated or damaged ({cause}). Copy or download it again."
        )

    @contextmanager
    def _opened(self) -> Iterator[tuple[InputContainer, VideoStream]]:
        try:
            if self.path.stat().st_size == 0:
                raise self._damaged("the file is empty")
            location = str(self.path.absolute())
            with av.open(location, options=_OPEN_OPTIONS, metadata_errors="ignore") as container:
                if not container.streams.video or not container.streams.video[0].codec_context:
                    raise self._damaged("it has no video stream that can be decoded")
                stream = container.streams.video[0]
                stream.thread_count = 1  # FFmpeg's threads hang in forked workers.
                yield container, stream
        except (FileNotFoundError, PermissionError) as error:
            raise InputError(f"{self.path}: {error.strerror}. Check the path.") from error
        except (av.FFmpegError, OSError) as error:
            raise self._damaged(f"FFmpeg: {error.strerror}") from error

    def _count(self, container: InputContainer, stream: VideoStream) -> int:
        """Count frames without decoding: from an MP4's index, or else packet by packet."""
        index = stream.index_entries
        if "mp4" in container.format.name and 0 < stream.frames == len(index):
            size = self.path.stat().st_size
            whole = sum(entry.pos + entry.size <= size for entry in index)
            if whole < len(index):
                raise self._damaged(f"it ends after {whole} of its {len(index)} frames")
            count = sum(not entry.is_discard for entry in index)
        else:
            count = sum(p.size > 0 and not p.is_discard for p in container.demux(stream))
        if count == 0:
            raise self._damaged("it has no frames")
        return count

    @cached_property
    def _timeline(self) -> tuple[list[int], list[int]]:
        """Each frame's timestamp, and the steps that are keyframes. Empty if unfit for seeking."""
        with self._opened() as (container, stream):
            packets = (p for p in container.demux(stream) if p.size and not p.is_discard)
            stamps = sorted((p.pts, p.is_keyframe) for p in packets if p.pts is not None)
            ordered = "avi" not in container.format.name  # AVI has no presentation times
        times = [time for time, _ in stamps]
        if not ordered or len(set(times)) < max(len(self), len(times)):
            return [], []
        return times, [step for step, (_, is_key) in enumerate(stamps) if is_key]

    def _decode(self, steps: Sequence[int]) -> Iterator[Image]:
        with self._opened() as (container, stream):
            frames, position = container.decode(stream), 0
            converter = VideoReformatter()
            for step in steps:
                if step - position > _SEEK_BEYOND:
                    times, keyframes = self._timeline
                    before = bisect_right(keyframes, step)
                    if before and keyframes[before - 1] > position:
                        position = keyframes[before - 1]
                        frames = _decode_from(container, stream, times[position])
                while position <= step:
                    frame = next(frames, None)
                    if frame is None:
                        raise self._damaged(f"it ends after {position} of its {len(self)} frames")
                    if frame.is_corrupt:
                        raise self._damaged(f"frame {position} does not decode cleanly")
                    position += 1
                assert frame is not None
                # Convert at full size, with the default colour matrix, as OpenCV did for VPT.
                rgb = converter.reformat(frame, format="rgb24", threads=1)
                yield np.asarray(rgb.to_ndarray(), np.uint8)


def _decode_from(
    container: InputContainer, stream: VideoStream, time: int
) -> Iterator[av.VideoFrame]:
    container.seek(time, stream=stream)
    return (f for f in container.decode(stream) if f.pts is not None and f.pts >= time)


def write_video(path: Path, frames: Iterable[Image], fps: float) -> None:
    """Write H.264 that browsers play, with one video frame for each of `frames`."""
    frames = iter(frames)
    first = next(frames)
    with video_writer(path, fps) as add:
        for frame in chain([first], frames):
            add(frame)


@contextmanager
def video_writer(
    path: Path, fps: float, *, exact: bool = False
) -> Iterator[Callable[[Image], None]]:
    """`write_video`, for frames that are handed over one at a time.

    An `exact` video keeps every pixel as it is, and browsers may not play it.
    """
    codec, quality, unit = ("libx264rgb", "0", 1) if exact else ("libx264", "18", 2)
    with replacing(path) as temporary, av.open(str(temporary.absolute()), "w", "mp4") as container:
        rate = Fraction(fps).limit_denominator(1001)
        stream = container.add_stream(codec, rate, {"crf": quality, "preset": "veryfast"})
        assert isinstance(stream, av.VideoStream)
        stream.pix_fmt = "rgb24" if exact else "yuv420p"

        def add(frame: Image) -> None:
            padding = ((0, frame.shape[0] % unit), (0, frame.shape[1] % unit), (0, 0))  # for 4:2:0
            padded = np.pad(frame, padding, mode="edge")
            if not stream.codec_context.is_open:
                stream.height, stream.width, _ = padded.shape
            container.mux(stream.encode(av.VideoFrame.from_ndarray(padded, format="rgb24")))

        yield add
        container.mux(stream.encode())
