"""The packets and pictures of a video file, through PyAV."""

from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from itertools import islice
from typing import Any, TypeAlias

import av
from av.container import InputContainer
from av.stream import Disposition
from av.video.stream import VideoStream

from craftzoo.errors import InputError
from craftzoo.limits import FRAME_PIXELS, check_limit
from craftzoo.recordings.video.jpeg import has_hole
from craftzoo.recordings.video.members import Member, VideoFile, size_of

Packet: TypeAlias = "av.Packet[Any]"

# A file named .mp4 could be a playlist, which FFmpeg would follow to other files or hosts.
_CONTAINERS = "mov,matroska,avi,mpegts,mpeg,flv,live_flv,asf,ogg,mxf,ivf,nut,dv"
_RAW_STREAMS = "mpegvideo,m4v,h264,hevc"
_OPEN_OPTIONS = {
    "protocol_whitelist": "file",
    "max_pixels": str(FRAME_PIXELS),
    "analyzeduration": str(3600 * 10**6),  # microseconds, as the picture may start after the sound
}
# PyAV 18 must be told to accept a title that is not UTF-8. Later ones do, and lack the option.
_ANY_TAGS: dict[str, Any] = {"metadata_errors": "ignore"} if av.__version__[:3] == "18." else {}
_SAMPLED_PACKETS = 64  # to tell a moving stream from a still


class DamagedVideoError(InputError):
    """The file does not hold the pictures that it should."""


def damaged(path: VideoFile, cause: str) -> DamagedVideoError:
    return DamagedVideoError(
        f"{path}: the video is truncated or damaged ({cause}). Copy or download it again."
    )


@dataclass(frozen=True)
class Track:
    """One video stream of a file."""

    path: VideoFile
    index: int

    @classmethod
    def main(cls, path: VideoFile) -> "Track":
        """The stream that a player shows: no cover or still, then the default, then the largest."""
        with _opened(path) as container:
            streams = [
                stream
                for stream in container.streams.video
                if stream.codec_context and not stream.disposition & Disposition.attached_pic
            ]
            if not streams:
                raise InputError(
                    f"{path}: the video is truncated, or has no video stream that can be decoded. "
                    "Copy it again, or convert it to H.264."
                )
            sample = islice(container.demux(streams), _SAMPLED_PACKETS if streams[1:] else 0)
            counts = Counter(packet.stream.index for packet in sample if packet.size)

            def rank(stream: VideoStream) -> tuple[bool, bool, int]:
                default = bool(stream.disposition & Disposition.default)
                return counts[stream.index] > 1, default, stream.height * stream.width

            return cls(path, max(streams, key=rank).index)

    @contextmanager
    def opened(self) -> Iterator[tuple[InputContainer, VideoStream]]:
        """The file at its start, with a new decoder. FFmpeg's errors become `InputError`."""
        with _opened(self.path) as container:
            stream = container.streams[self.index]
            assert isinstance(stream, VideoStream)
            if not (pixels := stream.height * stream.width):  # FFmpeg forgets a refused size.
                raise InputError(
                    f"{self.path}: its frames are damaged, or have more than the limit of "
                    f"{FRAME_PIXELS:,} pixels. Copy it again, or make it smaller."
                )
            check_limit("the number of pixels in a frame", pixels, FRAME_PIXELS, self.path)
            options = {"max_pixels": str(FRAME_PIXELS)}  # The size can change at any frame.
            if stream.codec_context.name == "mjpeg":  # It does not flag the frames that it patches.
                options["err_detect"] = "explode"
            stream.codec_context.options = options
            stream.thread_count = 1  # FFmpeg's threads hang in forked workers.
            yield container, stream

    def decode(
        self, stream: VideoStream, packets: Iterable[Packet], first: int = 0
    ) -> Iterator[av.VideoFrame]:
        """The pictures in the order shown. The `pts` of each is the number of its packet.

        Timestamps can repeat or be missing, so only that number tells which picture is which.
        Pictures at the start that depend on earlier ones are passed over, as a player does.

        Args:
            stream: From `opened`.
            packets: Its packets from number `first` on, without the empty ones.
        """
        shown, keyframes = 0, set()
        is_jpeg = stream.codec_context.name == "mjpeg"

        def pictures(packet: "Packet | None") -> Iterator[av.VideoFrame]:
            nonlocal shown
            try:
                frames = stream.decode(packet)
            except av.InvalidDataError as error:
                if shown or packet is None or packet.is_keyframe:
                    raise damaged(self.path, f"frame {shown} does not decode") from error
                return
            if packet and is_jpeg and has_hole(bytes(packet)):
                raise damaged(self.path, f"frame {shown} has a hole")
            for frame in frames:
                if not frame.is_corrupt:
                    shown += 1
                    yield frame
                elif shown or frame.pts in keyframes:
                    raise damaged(self.path, f"frame {shown} does not decode cleanly")

        for number, packet in enumerate(packets, first):
            packet.pts = number
            if packet.is_keyframe:
                keyframes.add(number)
            yield from pictures(packet)
        yield from pictures(None)


def demux(container: InputContainer, stream: VideoStream) -> Iterator[Packet]:
    """The packets of `stream` from where `container` stands, without the empty ones."""
    return (packet for packet in container.demux(stream) if packet.size)


def _formats(path: VideoFile) -> str:
    """What the file may be. FFmpeg would take an AVI that lost its header for a raw stream."""
    with path.open("rb") as file:
        has_start_code = file.read(4).startswith((b"\0\0\1", b"\0\0\0\1"))
    may_be_raw = has_start_code or path.suffix.lower() in (".m4v", ".m2v", ".mpg", ".mpeg")
    return f"{_CONTAINERS},{_RAW_STREAMS}" if may_be_raw else _CONTAINERS


@contextmanager
def _opened(path: VideoFile) -> Iterator[InputContainer]:
    try:
        if size_of(path) == 0:
            raise damaged(path, "the file is empty")
        options = _OPEN_OPTIONS | {"format_whitelist": _formats(path)}
        file = path.open() if isinstance(path, Member) else nullcontext(str(path.absolute()))
        with file as given, av.open(given, "r", options=options, **_ANY_TAGS) as container:
            yield container
    except (FileNotFoundError, PermissionError) as error:
        raise InputError(f"{path}: {error.strerror}. Check the path.") from error
    except av.ArgumentError as error:  # FFmpeg's answer to a format outside the whitelist
        raise InputError(
            f"{path}: it is damaged, or in a format that craftzoo does not read, such as a "
            "playlist or a GIF. Copy it again, or convert it to MP4."
        ) from error
    except (av.FFmpegError, OSError) as error:
        raise damaged(path, f"FFmpeg: {error.strerror}") from error
