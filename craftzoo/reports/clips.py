"""A segment as a small picture that plays by itself."""

import io

import PIL.Image

from craftzoo.datamodules.clips import clip_steps
from craftzoo.recordings.episode import Episode
from craftzoo.reports.pictures import animation, signal_curves, signals_picture

_MOST_FRAMES = 32  # A longer clip skips frames.
_LONGEST = 8.0  # seconds. A longer clip is played faster.
_PIXEL_ART = 64  # Frames this small are kept exact.


def segment_clip(episode: Episode, first: int, last: int) -> bytes:
    """An animated WebP of these frames and the next. Without a video, a chart of the signals."""
    if not episode.has_frames:
        chart = PIL.Image.fromarray(signals_picture(signal_curves(episode), first, last))
        chart.save(content := io.BytesIO(), "webp", lossless=True)
        return content.getvalue()
    steps = clip_steps(first, last, len(episode), _MOST_FRAMES)
    times = episode.times[steps]
    times = times / max((times[-1] - times[0]) / _LONGEST, 1)
    exact = max(episode.frames.size) <= _PIXEL_ART
    return animation(episode.frames.read(steps), episode.fps, times=times.tolist(), lossless=exact)
