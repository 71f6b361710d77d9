"""One recording, and the means to save it again in other forms."""

import json
from fractions import Fraction

import av
import numpy as np

from tests.synthetic import number_of, numbered_frames, play

STEPS = 100
EVENTS = {30: "mine_block:dirt", 70: "craft_item:stick"}


def log_lines(steps=STEPS, ticks=True):
    """The text of each line. Every one turns the camera by an amount of its own."""
    rows = list(play(steps, events=EVENTS))
    for step, row in enumerate(rows):
        row["mouse"]["dy"] = 0.0 if step % 17 == 5 else step + 1.0
        row |= {"tick": step} if ticks else {}
    return [json.dumps(row) + "\n" for row in rows]


def film(
    path, frames=None, *, fps=20, times=None, codec=None, pixels="yuv420p", turn=None, **muxing
):
    """Write a video. `times` are the frames' seconds, and `turn` is for `set_display_rotation`."""
    frames = list(numbered_frames(STEPS) if frames is None else frames)
    codec = codec or {".webm": "libvpx-vp9", ".avi": "mpeg4"}.get(path.suffix, "libx264")
    quick = {
        "libx264": {"preset": "veryfast"},
        "libx264rgb": {"preset": "ultrafast", "crf": "0"},
        "libvpx-vp9": {"deadline": "realtime", "speed": "8"},
    }
    path.parent.mkdir(parents=True, exist_ok=True)
    with av.open(str(path), "w", container_options=muxing) as container:
        stream = container.add_stream(codec, fps, {"g": "25"} | quick.get(codec, {}))
        stream.height, stream.width, _ = frames[0].shape
        stream.pix_fmt, stream.thread_count = pixels, 1
        if times is not None:
            stream.codec_context.time_base = Fraction(1, 6000)
        if turn:
            stream.set_display_rotation(*turn)
        for place, image in enumerate(frames):
            frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(image), format="rgb24")
            if times is not None:
                frame.pts, frame.time_base = round(6000 * times[place]), Fraction(1, 6000)
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


def with_log(video, lines=None):
    video.with_suffix(".jsonl").write_text("".join(lines or log_lines()))
    return video


def numbers(episode):
    """The number that each frame shows."""
    return [number_of(frame) for frame in episode.frames.read(size=(48, 64))]


def steps_of(episode):
    """All that a log says of each step, to compare with `==`."""
    columns = (*episode.actions.values(), episode.camera, episode.idle, episode.gui)
    events = (episode.events.get(step) for step in range(len(episode)))
    return list(zip(*(column.tolist() for column in columns), events, strict=True))
