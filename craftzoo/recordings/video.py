"""Video files through PyAV. A frame's number is its place in the stream, never time x rate."""

from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from fractions import Fraction
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import Any

import av
import numpy as np
from av.container import InputContainer
from av.video.reformatter import VideoReformatter
from av.video.stream import VideoStream
from numpy.typing import NDArray

from craftzoo.errors import InputError
from craftzoo.files import digest, fingerprint, replacing
from craftzoo.limits import FRAME_PIXELS, FRAMES, check_limit
from craftzoo.recordings.containers import structural_fault
from craftzoo.recordings.episode import Episode
from craftzoo.recordings.frames import Frames
from craftzoo.recordings.orientation import Orientation
from craftzoo.recordings.resize import Image, Size

SUFFIXES = (".mp4", ".mkv", ".webm", ".mov", ".avi")
# A file named .mp4 could be a playlist, which FFmpeg would follow to other files or hosts.
_OPEN_OPTIONS = {"format_whitelist": "mov,matroska,avi", "protocol_whitelist": "file"}
# PyAV 18 must be told to accept a title that is not UTF-8. Later ones do, and lack the option.
_ANY_TAGS: dict[str, Any] = {"metadata_errors": "ignore"} if av.__version__[:3] == "18." else {}
_WRONG_TAG = 0.05  # as a share of the measured rate
_MOST_DRIFT = 0.25  # seconds, without a warning
_SEEK_BEYOND = 64  # frames; over a shorter gap, decoding on is as quick


class VideoFrames(Frames):
    """The frames of a video file, upright. All have the size of the first.

    Attributes:
        fps: How many there are in a second, on average.
        steady: Whether they are evenly spaced in time.
        turned: Whether they are stored turned or mirrored.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        with self._opened() as (container, stream):
            self.fps = float(stream.average_rate or stream.guessed_rate or 20)
            self._unit = float(stream.time_base or 0)
            stamps = self._stamps(container, stream)
            self._length = len(stamps)
            first = next(container.decode(stream), None)  # Only a frame tells how it is turned.
            if first is None:
                raise self._damaged("no frame decodes")
            self._orientation = Orientation.of(first)
            self._size = (first.height, first.width)
        self._fingerprint = fingerprint(path)
        if self._orientation.transpose:
            self._size = self._size[::-1]
        self.turned = any(self._orientation)
        if self.turned:
            self._fingerprint = digest(self._fingerprint, self._orientation)
        self._measure_rate(stamps)
        self.timestamps = np.arange(len(self) + 1, dtype=np.float64) / self.fps
        if not self.steady:
            self.timestamps[:-1] = self.times()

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
        if len(stamps) != len(self) or not self._unit:
            return np.arange(len(self), dtype=np.float64) / self.fps
        return (np.array(stamps, np.float64) - stamps[0]) * self._unit

    def _measure_rate(self, stamps: NDArray[np.float64]) -> None:
        """Correct `fps` by the timestamps. If the rate varies, the tag may be its highest."""
        gaps = np.diff(np.sort(stamps)) * self._unit
        usual = float(np.median(gaps)) if len(gaps) else 0.0
        self.steady = not (usual > 0 and np.abs(gaps - usual).max() > usual / 3)
        if not self.steady:
            last = float(np.median(gaps[-5:]))  # about how long the last frame stays
            self.fps = len(self) / (float(self.times()[-1]) + last or 1)
        elif usual > 0 and abs(gaps.mean() * self.fps - 1) > _WRONG_TAG:
            self.fps = 1 / float(gaps.mean())

    def _damaged(self, cause: str) -> InputError:
        return InputError(
            f"{self.path}: the video is truncated or damaged ({cause}). Copy or download it again."
        )

    @contextmanager
    def _opened(self) -> Iterator[tuple[InputContainer, VideoStream]]:
        try:
            if self.path.stat().st_size == 0:
                raise self._damaged("the file is empty")
            bound = {"max_pixels": str(FRAME_PIXELS)}  # The size can change at any frame.
            location, options = str(self.path.absolute()), _OPEN_OPTIONS | bound
            with av.open(location, options=options, **_ANY_TAGS) as container:
                stream = next(iter(container.streams.video), None)
                if stream is None or not stream.codec_context:
                    raise self._damaged("it has no video stream that can be decoded")
                if not (pixels := stream.height * stream.width):  # FFmpeg forgets a refused size.
                    raise InputError(
                        f"{self.path}: its frames are damaged, or have more than the limit of "
                        f"{FRAME_PIXELS:,} pixels. Copy it again, or make it smaller."
                    )
                check_limit("the number of pixels in a frame", pixels, FRAME_PIXELS, self.path)
                stream.codec_context.options = bound
                stream.thread_count = 1  # FFmpeg's threads hang in forked workers.
                yield container, stream
        except (FileNotFoundError, PermissionError) as error:
            raise InputError(f"{self.path}: {error.strerror}. Check the path.") from error
        except (av.FFmpegError, OSError) as error:
            raise self._damaged(f"FFmpeg: {error.strerror}") from error

    def _stamps(self, container: InputContainer, stream: VideoStream) -> NDArray[np.float64]:
        """A time for each frame, without decoding: from an MP4's index, or else from packets."""
        index = stream.index_entries
        check_limit("the number of frames", len(index), FRAMES, self.path)
        stamps: list[int | None]
        if "mp4" in container.format.name and 0 < stream.frames == len(index):
            size = self.path.stat().st_size
            whole = sum(entry.pos + entry.size <= size for entry in index)
            if whole < len(index):
                raise self._damaged(f"it ends after {whole} of its {len(index)} frames")
            stamps = [entry.timestamp for entry in index if not entry.is_discard]
        elif fault := structural_fault(self.path, container.format.name):
            raise self._damaged(fault)
        else:
            stamps = [time for time, _ in self._packets()]
        if not stamps:
            raise self._damaged("it has no frames")
        return np.array(stamps, np.float64)

    def _packets(self) -> list[tuple[int | None, bool]]:
        """Each frame's timestamp and whether it is a keyframe, in the order of the file."""
        with self._opened() as (container, stream):
            timed = "avi" not in container.format.name  # AVI has no presentation times
            packets = (p for p in container.demux(stream) if p.size and not p.is_discard)
            return [(p.pts if timed else None, p.is_keyframe) for p in packets]

    @cached_property
    def _timeline(self) -> tuple[list[int], list[int]]:
        """Each frame's timestamp, and the steps that are keyframes. Empty if unfit for seeking."""
        stamps = sorted((time, is_key) for time, is_key in self._packets() if time is not None)
        times = [time for time, _ in stamps]
        if len(set(times)) < max(len(self), len(times)):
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
                image = np.asarray(rgb.to_ndarray(), np.uint8)
                yield self._orientation.upright(image) if self.turned else image


def read_video(path: Path) -> Episode:
    """A video alone: every frame is a step, and there are no actions."""
    video = VideoFrames(path)
    drift = 0 if video.steady else np.abs(video.times() - np.arange(len(video)) / video.fps).max()
    warning = (
        f"{path}: its frame rate varies. Frame numbers are exact, but seconds are reckoned at the "
        f"mean of {video.fps:.4g} frames a second, and are up to {drift:.1f} s from a player's."
    )
    return Episode(path.name, video, video.fps, warnings=(warning,) * bool(drift > _MOST_DRIFT))


def is_turned(location: str) -> bool:
    """Whether the recording at `location` is a video that is stored turned or mirrored."""
    path = Path(location)
    return path.suffix.lower() in SUFFIXES and VideoFrames(path).turned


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
