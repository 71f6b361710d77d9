"""Pictures as data URIs, so that a page is one file."""

import base64
import io
from collections.abc import Iterable, Sequence

import numpy as np
import PIL.Image
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from craftzoo.recordings.resize import Image

BLUE, ORANGE, GREEN, GREY, INK = "#0072b2", "#d55e00", "#009e73", "#8a8f98", "#22262b"
_THUMBNAIL = (160, 160)
_GUTTER = 2


def data_uri(kind: str, content: bytes) -> str:
    return f"data:{kind};base64,{base64.b64encode(content).decode()}"


def thumbnail(frame: Image) -> Image:
    picture = PIL.Image.fromarray(frame)
    picture.thumbnail(_THUMBNAIL)
    return np.asarray(picture)


def film_strip(frames: Sequence[Image]) -> str:
    """`frames` side by side. Small ones are pixel art, which JPEG would smear."""
    padded = [np.pad(f, ((0, 0), (0, _GUTTER), (0, 0)), constant_values=255) for f in frames]
    strip = PIL.Image.fromarray(np.concatenate(padded, axis=1)[:, :-_GUTTER])
    kind = "png" if max(frames[0].shape) <= 64 else "jpeg"
    content = io.BytesIO()
    strip.save(content, kind, quality=75)
    return data_uri(f"image/{kind}", content.getvalue())


def animation(
    frames: Iterable[Image], fps: float, *, times: Sequence[float] = (), lossless: bool = True
) -> bytes:
    """Frames `(H, W, 3)` as a WebP that loops, with a pause on the last.

    If the frames' `times` are given, in seconds, they are used in place of `fps`.
    """
    first, *rest = (PIL.Image.fromarray(thumbnail(frame)) for frame in frames)
    seconds = np.diff(times).tolist() if times else [1 / fps] * len(rest)
    durations = [round(1000 * gap) for gap in seconds] + [1000]
    content = io.BytesIO()
    first.save(
        content, "webp", save_all=True, append_images=rest, duration=durations, lossless=lossless
    )
    return content.getvalue()


def new_chart(width: float, height: float) -> tuple[Figure, Axes]:
    """A figure in the reports' style, measured in inches. Users' text stays out of charts."""
    figure = Figure((width, height), layout="constrained")
    axes = figure.add_subplot()
    axes.spines[["top", "right"]].set_visible(False)
    axes.spines[["left", "bottom"]].set_color(GREY)
    axes.tick_params(color=GREY, labelsize=9)
    return figure, axes


def chart_uri(figure: Figure) -> str:
    """A PNG, whose size does not grow with the points that it shows."""
    content = io.BytesIO()
    figure.savefig(content, format="png", dpi=150)
    return data_uri("image/png", content.getvalue())
