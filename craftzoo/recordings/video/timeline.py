"""Which pictures a video shows, in what order and when.

Three sources tell, each slower than the one before: an MP4's index, the packets, and the decoder.
"""

from dataclasses import dataclass
from functools import lru_cache
from itertools import islice
from typing import Any, NamedTuple

import av
import numpy as np
from av.container import InputContainer
from av.video.frame import PictureType
from av.video.stream import VideoStream
from numpy.typing import NDArray

from craftzoo.limits import FRAMES, check_limit
from craftzoo.recordings.video.containers import structural_fault
from craftzoo.recordings.video.decoding import Track, damaged, demux
from craftzoo.recordings.video.members import size_of

Times = NDArray[np.float64]

# A missing timestamp is NaN. A `setup` packet changes how all later ones are decoded.
_PACKET = np.dtype(
    [(name, np.float64) for name in ("pts", "dts", "duration", "pos", "size")]
    + [(name, np.bool_) for name in ("key", "discard", "corrupt", "setup")]
)
_ONE_PICTURE_A_PACKET = ("h264", "hevc", "vp9", "av1", "mpeg1video", "mpeg2video", "mpeg4")
_PLACEHOLDER_BYTES = 19  # at most, of an MPEG-4 packet that stands for no picture
_ROUNDING = 0.0011  # seconds. Matroska and FLV round timestamps to milliseconds.
_SPLICE_GAP = 10  # seconds. A longer gap where two MPEG streams were joined is a new clock.
_LONGEST_STILL = 3600  # seconds. Any longer gap in an MPEG stream is a new clock.
_ENCODER_DELAY = 0.1  # seconds by which an encoder may start the sound early
_REORDERED = 32  # packets, at most, between a picture's place in the file and on the screen
_NEARBY = 4  # pictures between a join and the packet that FFmpeg flags for it
_DEFAULT_RATE = 20.0


class Clock(NamedTuple):
    """The frames in a second, on average, and `Frames.timestamps`."""

    fps: float
    times: Times


@dataclass(frozen=True, eq=False)
class Timeline:
    """The T pictures of a video.

    Attributes:
        packets: A row for each packet, in the order of the file.
        order: The number of each picture's packet, `(T,)`.
        keyframes: The pictures at which the file says that decoding can start.
    """

    packets: NDArray[Any]
    order: NDArray[np.int64]
    keyframes: NDArray[np.int64]
    clock: Clock


def indexed_clock(track: Track, first: av.VideoFrame) -> Clock | None:
    """The clock of an untrimmed MP4 of even rate, from its index and its two ends alone."""
    with track.opened() as (container, stream):
        index, unit = stream.index_entries, float(stream.time_base or 0)
        check_limit("the number of frames", len(index), FRAMES, track.path)
        if "mp4" not in container.format.name or not 0 < stream.frames == len(index):
            return None
        size = size_of(track.path)
        whole = sum(entry.pos + entry.size <= size for entry in index)
        if whole < len(index):
            raise damaged(track.path, f"it ends after {whole} of its {len(index)} frames")
        stamps = [entry.timestamp for entry in index if not entry.is_discard]
        is_plain = _has_plain_packets(stream, first, min(entry.size for entry in index))
        if first.pts != 0 or len(stamps) < len(index) or not is_plain:
            return None
        # The index has the times of decoding. Trimming leaves those even, but not those of showing.
        head = [packet.pts or 0 for packet in islice(demux(container, stream), _REORDERED)]
        container.seek(stamps[-1], stream=stream)
        tail = [(packet.pts or 0, packet.duration or 0) for packet in demux(container, stream)]
        last, duration = max(tail, default=(0, 0))
        times = (np.array(stamps, np.float64) - stamps[0]) * unit
        if min(head) < head[0] or abs((last - head[0]) * unit - times[-1]) > _ROUNDING:
            return None
        clock = _clock(times, duration * unit, stream)
        is_even = np.array_equal(clock.times, _even(len(times), clock.fps))
        return _after_sound(clock, head[0] * unit, container) if is_even else None


@lru_cache(maxsize=16)
def read_timeline(track: Track, fingerprint: str) -> Timeline:
    """From the packets where they tell, and else by decoding. Kept while `fingerprint` holds."""
    first = first_picture(track)
    with track.opened() as (container, stream):
        packets = _list_packets(track, container, stream)
        before = packets[: first.pts]  # Only what precedes the first keyframe may fail to decode.
        lost = np.logical_or.accumulate(before["key"]) & ~before["discard"]
        if first.pict_type == PictureType.I and lost.any():
            raise damaged(track.path, "its first keyframe does not decode")
        if container.format.name == "avi":  # It has no times of showing, only FFmpeg's guesses.
            packets["pts"] = np.nan if stream.codec_context.has_b_frames else packets["dts"]
        order = _order_by_packets(packets, stream, first)
        if order is None:
            order, stamps = _order_by_decoding(track, packets)
        else:
            stamps = packets["pts"][order]
        unit = float(stream.time_base or 0)
        restarts = container.format.name in ("mpegts", "mpeg", "ogg")
        longest = _longest_gaps(packets["corrupt"][order]) if restarts else np.inf
        times = _mended(stamps * unit, _rates(stream)[0], longest)
        has_durations = "mp4" in container.format.name and order[-1] == order.max()
        clock = _clock(times, packets["duration"][order[-1]] * unit * has_durations, stream)
        start = np.fmax(packets["pts"][order[0]], packets["dts"][order[0]])
        clock = _after_sound(clock, start * unit, container)
    keyframes = np.flatnonzero(packets["key"][order] & ~packets["setup"].any())
    return Timeline(packets, order, keyframes, clock)


def first_picture(track: Track) -> av.VideoFrame:
    with track.opened() as (container, stream):
        first = next(track.decode(stream, demux(container, stream)), None)
    if first is None:
        raise damaged(track.path, "no frame decodes")
    return first


def _list_packets(track: Track, container: InputContainer, stream: VideoStream) -> NDArray[Any]:
    index = stream.index_entries
    indexed = len(index) if container.format.name.startswith(("avi", "mov")) else 0
    rows = (
        (p.pts, p.dts, p.duration or 0, p.pos, p.size, p.is_keyframe, p.is_discard, p.is_corrupt,
         p.has_sidedata("palette") or p.has_sidedata("new_extradata"))
        for p in islice(demux(container, stream), FRAMES + 1)
    )  # fmt: skip
    packets = np.fromiter(rows, _PACKET)
    check_limit("the number of frames", len(packets), FRAMES, track.path)
    if fault := structural_fault(track.path, container.format.name, stream, len(packets)):
        raise damaged(track.path, fault)
    if len(packets) < indexed:
        raise damaged(track.path, f"{len(packets)} of the {indexed} frames in its index are there")
    lists_keyframes = len(index) and container.format.name != "mpeg"  # That lists every packet.
    if lists_keyframes and index[0].timestamp in (packets["pts"][0], packets["dts"][0]):
        packets["key"][0] |= index[0].is_keyframe  # FFmpeg takes the flag off a damaged packet.
    if packets["corrupt"][-1]:
        raise damaged(track.path, "it ends in the middle of a frame")
    return packets


def _has_plain_packets(stream: VideoStream, first: av.VideoFrame, smallest: int) -> bool:
    """Whether each packet is one picture. Others hold a field, a hidden picture, or none."""
    codec = stream.codec_context.codec
    if codec.intra_only:
        return True
    if codec.canonical_name == "mpeg4" and smallest <= _PLACEHOLDER_BYTES:
        return False
    return codec.canonical_name in _ONE_PICTURE_A_PACKET and not first.interlaced_frame


def _order_by_packets(
    packets: NDArray[Any], stream: VideoStream, first: av.VideoFrame
) -> NDArray[np.int64] | None:
    """The packets that are shown, sorted by time. None if that may not be the decoder's order."""
    shown = np.flatnonzero(~packets["discard"])
    stamps = packets["pts"][shown]
    is_plain = _has_plain_packets(stream, first, packets["size"].min())
    if not is_plain or np.isnan(stamps).any() or first.pts not in shown:
        return None
    reordered = bool((np.diff(stamps) < 0).any())
    if reordered != stream.codec_context.has_b_frames or (np.diff(packets["dts"][shown]) < 0).any():
        return None
    if reordered and len(np.unique(stamps)) < len(stamps):
        return None
    order = shown[np.argsort(stamps, kind="stable")]
    return order[np.argmax(order == first.pts) :]


def _order_by_decoding(track: Track, packets: NDArray[Any]) -> tuple[NDArray[np.int64], Times]:
    """The pictures' packets, and their times of showing or else of decoding, as a player has it."""
    with track.opened() as (container, stream):
        rows = [(frame.pts, frame.dts) for frame in track.decode(stream, demux(container, stream))]
    numbers, decoded = np.array(rows, np.float64).T
    order = np.nan_to_num(numbers, nan=len(packets) - 1).astype(np.int64)
    shown = packets["pts"][order]
    return order, max(shown, decoded, key=lambda stamps: np.count_nonzero(np.diff(stamps) > 0))


def _longest_gaps(flagged: NDArray[np.bool_]) -> Times:
    """The longest that each picture of an MPEG stream but the last can stay on the screen.

    A recorder writes no frames while the screen is still. The clock also jumps where two files
    were joined, but there FFmpeg has `flagged` a packet nearby, as their numbering breaks.
    """
    is_join = np.convolve(flagged, np.ones(2 * _NEARBY + 1))[_NEARBY : -_NEARBY - 1] > 0
    return np.where(is_join, float(_SPLICE_GAP), _LONGEST_STILL)


def _after_sound(clock: Clock, start: float, container: InputContainer) -> Clock:
    """A player counts from the start of the sound, if the first picture's `start` is later."""
    sounds = [
        float(sound.start_time * sound.time_base)
        for sound in container.streams.audio
        if sound.start_time is not None and sound.time_base
    ]
    delay = round(start - min(sounds, default=start), 6)
    return (
        Clock(clock.fps, clock.times + delay) if _ENCODER_DELAY < delay < _LONGEST_STILL else clock
    )


def _mended(times: Times, fps: float, longest: Times | float) -> Times:
    """Seconds from 0. Missing times are filled in, and a clock that restarts is continued."""
    every, known = np.arange(len(times)), np.flatnonzero(~np.isnan(times))
    if len(known) < 2:
        return every / fps
    gaps = np.diff(np.interp(every, known, times[known], np.nan, np.nan))
    valid = (gaps >= 0) & (gaps <= longest)
    if not gaps[valid].any():
        return every / fps
    if valid.all() and len(known) == len(times):
        return np.asarray(times - times[0])
    latest_valid = np.maximum.accumulate(np.where(valid, every[:-1], valid.argmax()))
    guesses = np.where(np.isnan(gaps), gaps[latest_valid], np.median(gaps[valid]))
    return np.concatenate([[0], np.where(valid, gaps, guesses).cumsum()])


def _clock(times: Times, last_duration: float, stream: VideoStream) -> Clock:
    """Add the end to `times`. Those that are even but for rounding are made exactly even."""
    rates = _rates(stream)
    recent = np.diff(np.unique(times))[-5:]
    last = float(np.median(recent)) if len(recent) else last_duration or 1 / rates[0]
    if last_duration > 2 * last:  # The recording ends on a still screen.
        last = last_duration
    else:
        for fps in rates:
            even = _even(len(times), fps)
            if np.abs(times - even[:-1]).max() <= _ROUNDING:
                return Clock(fps, even)
    end = float(times[-1] + last)
    return Clock(len(times) / end, np.append(times, end))


def _rates(stream: VideoStream) -> list[float]:
    """What the file says of its rate, which may be its highest or plain wrong."""
    tags = (stream.average_rate, stream.guessed_rate, _DEFAULT_RATE)
    return [float(rate) for rate in tags if rate and rate > 0]


def _even(length: int, fps: float) -> Times:
    return np.arange(length + 1, dtype=np.float64) / fps
