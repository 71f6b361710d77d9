"""Video files. Frame n is the n-th picture that a player shows, however it is reached."""

from collections.abc import Generator, Iterator, Sequence
from contextlib import AbstractContextManager, closing, suppress
from fractions import Fraction
from functools import cached_property
from itertools import chain, dropwhile, islice
from pathlib import Path

import av
import numpy as np
from av.container import InputContainer
from av.video.frame import PictureType
from av.video.reformatter import VideoReformatter
from av.video.stream import VideoStream

from craftzoo.io.files import digest
from craftzoo.recordings.episode import Episode
from craftzoo.recordings.frames import Frames
from craftzoo.recordings.resize import Image, Size
from craftzoo.recordings.video.decoding import DamagedVideoError, Packet, Track, damaged, demux
from craftzoo.recordings.video.members import Member, VideoFile, fingerprint
from craftzoo.recordings.video.orientation import Orientation
from craftzoo.recordings.video.timeline import (
    Timeline,
    Times,
    first_picture,
    indexed_clock,
    read_timeline,
)
from craftzoo.recordings.video.tone_mapping import is_hdr, tone_mapped

SUFFIXES = (
    *(".mp4", ".mkv", ".webm", ".mov", ".avi", ".m4v", ".3gp", ".3g2", ".f4v", ".flv", ".ogv"),
    *(".ts", ".mts", ".m2ts", ".m2t", ".mpg", ".mpeg", ".m2v", ".vob", ".wmv", ".asf", ".mxf"),
)
VERSION = 3  # Raise it when a video can give other frames or times than before.
_SEEK_BEYOND = 64  # frames; over a shorter gap, decoding on is as quick
_TRIED_KEYFRAMES = 3  # If so many in a row are no place to start, the video has none.

Opened = tuple[InputContainer, VideoStream]
Pictures = Generator[tuple[int, av.VideoFrame], None, None]


class VideoFrames(Frames):
    """The frames of a video file, upright and in ordinary range. All have the size of the first.

    Attributes:
        fps: How many there are in a second, on average.
        steady: Whether they are about evenly spaced in time.
    """

    fps: float
    timestamps: Times

    def __init__(self, path: VideoFile) -> None:
        self.path = path.archive if isinstance(path, Member) else path
        self._track = Track.main(path)
        self._fingerprint = digest(VERSION, fingerprint(path))
        first = first_picture(self._track)  # Only a picture tells how it is turned.
        self.fps, self.timestamps = indexed_clock(self._track, first) or self._timeline.clock
        gaps = np.diff(self.timestamps)
        self.steady = bool(np.abs(gaps - np.median(gaps)).max() <= np.median(gaps) / 3)
        self._orientation = Orientation.of(first)
        self._size = (first.height, first.width)
        with self._track.opened() as (_, stream):
            self.pixel_aspect = Fraction(stream.sample_aspect_ratio or 1)
        if self._orientation.transpose:
            self._size, self.pixel_aspect = self._size[::-1], 1 / self.pixel_aspect
        self._false_keyframes: set[int] = set()

    def __len__(self) -> int:
        return len(self.timestamps) - 1

    @property
    def size(self) -> Size:
        return self._size

    @property
    def fingerprint(self) -> str:
        return self._fingerprint

    @cached_property
    def _timeline(self) -> Timeline:
        return read_timeline(self._track, self._fingerprint)

    def _decode(self, steps: Sequence[int]) -> Iterator[Image]:
        if (found := len(self._timeline.order)) != len(self):
            raise damaged(self._track.path, f"{found} of its {len(self)} frames are there")
        converter, done = VideoReformatter(), 0
        start = self._start_for(steps[0], 0)
        while done < len(steps):
            try:
                with closing(self._pictures(start)) as pictures:
                    for position, frame in pictures:
                        if position < steps[done]:
                            continue
                        yield self._image(frame, converter)
                        if (done := done + 1) == len(steps):
                            return
                        if (later := self._start_for(steps[done], position)) > position:
                            start = later
                            break
            except DamagedVideoError:  # Only decoding from the very start can blame the file.
                if not start:
                    raise
                self._false_keyframes.add(start)
                start = self._start_for(steps[done], 0)

    def _start_for(self, step: int, position: int) -> int:
        """The keyframe from which to decode up to `step`, or 0 if seeking would gain nothing."""
        if step - position <= _SEEK_BEYOND:
            return 0
        keyframes = self._timeline.keyframes
        nearest = keyframes[: keyframes.searchsorted(step, "right")][::-1][:_TRIED_KEYFRAMES]
        return next((key for key in nearest.tolist() if key not in self._false_keyframes), 0)

    def _pictures(self, start: int) -> Pictures:
        """Each picture from number `start` on, checked to be the one that the timeline expects."""
        order, file = self._timeline.order, self._track.path
        with self._opened_for(start) as (container, stream):
            if start:
                number = int(order[start])
                frames = self._track.decode(stream, self._seek(container, stream, number), number)
                frames = dropwhile(lambda frame: frame.pts in order[:start][-_SEEK_BEYOND:], frames)
            else:
                frames = self._track.decode(stream, demux(container, stream))
            for position in range(start, len(order)):
                frame = next(frames, None)
                if frame is None:
                    raise damaged(file, f"it ends after {position} of its {len(self)} frames")
                if frame.pts not in (order[position], None):
                    raise damaged(file, f"frame {position} does not decode")
                if position == start > 0 and frame.pict_type != PictureType.I:
                    raise damaged(file, f"frame {position} is no keyframe")
                yield position, frame

    def _opened_for(self, start: int) -> AbstractContextManager[Opened]:
        """The file, for decoding from picture `start`."""
        return self._track.opened()

    def _seek(
        self, container: InputContainer, stream: VideoStream, number: int
    ) -> Iterator[Packet]:
        """The packets from `number` on. Where seeking misses it, they are counted off instead."""
        rows = self._timeline.packets
        place, size = rows["pos"][number], rows["size"][number]
        time = np.fmin(rows["pts"][number], rows["dts"][number])
        found = None
        if not np.isnan(time) and np.count_nonzero(rows["pos"] == place) == 1:
            with suppress(av.FFmpegError):
                container.seek(int(time), stream=stream)
                packets = dropwhile(lambda p: (p.pos or 0) < place, demux(container, stream))
                found = next(packets, None)
        if found is not None and (found.pos, found.size) == (place, size):
            yield from chain([found], packets)
            return
        with self._track.opened() as (again, same):
            yield from islice(demux(again, same), number, None)

    def _image(self, frame: av.VideoFrame, converter: VideoReformatter) -> Image:
        if is_hdr(frame):
            image = tone_mapped(frame, converter)
        else:  # Convert at full size, with the default colour matrix, as OpenCV did for VPT.
            rgb = converter.reformat(frame, format="rgb24", threads=1)
            image = np.asarray(rgb.to_ndarray(), np.uint8)
        return self._orientation.upright(image) if any(self._orientation) else image


def read_video(path: Path) -> Episode:
    """A video alone: every frame is a step, and there are no actions."""
    video = VideoFrames(path)
    return Episode(path.name, video, video.fps)
