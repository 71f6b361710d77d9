"""Videos as recorders and editors write them. Each frame shows its own number."""

from fractions import Fraction

import av
import numpy as np

from tests.synthetic import number_of, numbered_frames

FPS, GOP = 25, 24
TICK = Fraction(1, 1000)
STILL = np.full((96, 128, 3), 200, np.uint8)


def moving_frames(length, first=0, size=(48, 64)):
    """A pattern that drifts, so that encoders really predict one frame from others."""
    pattern = next(numbered_frames(1, size=size))[8:] // 2
    for step, frame in enumerate(numbered_frames(first + length, size=size)):
        frame[8:] = np.roll(pattern, step, axis=1)
        if step >= first:
            yield frame


def _options(codec, b_frames, open_gop, params):
    common = f"keyint={GOP}:scenecut=0:bframes={b_frames}:b-adapt=0:open-gop={open_gop:d}{params}"
    return {
        "libx264": {"preset": "veryfast", "x264-params": common},
        "libx265": {"preset": "ultrafast", "x265-params": f"{common}:log-level=none:pools=none"},
        "libvpx": {"deadline": "realtime", "speed": "8"},
        "libvpx-vp9": {"deadline": "realtime", "speed": "8"},
        "mpeg4": {"bf": str(b_frames)},
        "mpeg2video": {"bf": str(b_frames)},
    }.get(codec, {}) | {"g": str(GOP)}


def encode(
    path,
    frames=120,
    codec="libx264",
    *,
    container=None,
    b_frames=0,
    open_gop=False,
    times=None,
    params="",
    edit=iter,
    settings=None,
    **muxing,
):
    """Write `frames`, or so many moving ones, at `times` or else at `FPS`.

    `edit` changes the list of packets, and `settings` are attributes of the encoder.
    """
    frames = list(moving_frames(frames) if isinstance(frames, int) else frames)
    path.parent.mkdir(parents=True, exist_ok=True)
    with av.open(str(path), "w", container, container_options=muxing) as file:
        stream = file.add_stream(codec, FPS, _options(codec, b_frames, open_gop, params))
        stream.height, stream.width, _ = frames[0].shape
        stream.pix_fmt, stream.thread_count = "yuvj420p" if codec == "mjpeg" else "yuv420p", 1
        fine = times is not None and path.suffix != ".avi" and codec != "mpeg2video"
        unit = stream.codec_context.time_base = TICK if fine else Fraction(1, FPS)
        for name, value in (settings or {}).items():
            setattr(stream.codec_context, name, value)
        packets = []
        for place, image in enumerate(frames):
            pixels = "rgb24" if image.dtype == np.uint8 else "rgb48le"
            frame = av.VideoFrame.from_ndarray(image, format=pixels)
            frame.pts = place if times is None else round(times[place] / unit)
            frame.time_base = unit
            packets += stream.encode(frame)
        for packet in edit([*packets, *stream.encode()]):
            file.mux(packet)
    return path


def with_sound(path, delay, frames=120, b_frames=0):
    """A video whose first picture comes `delay` seconds after its sound starts."""
    with av.open(str(path), "w") as file:
        video = file.add_stream("libx264", FPS, _options("libx264", b_frames, False, ""))
        video.height, video.width, video.thread_count = 48, 64, 1
        audio, packets = file.add_stream("aac", 48_000, layout="mono"), []
        for place, image in enumerate(moving_frames(frames)):
            frame = av.VideoFrame.from_ndarray(image, format="rgb24")
            frame.pts, frame.time_base = place + round(delay * FPS), Fraction(1, FPS)
            packets += video.encode(frame)
        silence = np.zeros((1, round(48_000 * (delay + frames / FPS))), np.float32)
        sound = av.AudioFrame.from_ndarray(silence, "fltp", "mono")
        sound.sample_rate, sound.pts = 48_000, 0
        packets += [*video.encode(), *audio.encode(sound), *audio.encode()]
        file.mux(sorted(packets, key=lambda packet: packet.dts * packet.time_base))
    return path


def from_keyframe(packets):
    """An editor's trim without re-encoding: all from the second keyframe on."""
    return packets[[place for place, p in enumerate(packets) if p.is_keyframe][1] :]


def hiding(count):
    """An MP4 muxer turns times below zero into an edit list that hides those frames."""

    def edit(packets):
        shift = sorted(packet.pts for packet in packets)[count]
        for packet in packets:
            packet.pts, packet.dts = packet.pts - shift, packet.dts - shift
        return packets

    return edit


def played(path):
    """The pictures and seconds that FFmpeg gives when it decodes from the start."""
    with av.open(str(path)) as file:
        frames = list(file.decode(video=0))
    return np.stack([f.to_ndarray(format="rgb24") for f in frames]), [f.time for f in frames]


def shown(frames):
    return [number_of(frame) for frame in frames]
