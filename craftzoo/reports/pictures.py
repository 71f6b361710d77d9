"""Pictures as data URIs, so that a page is one file."""

import base64
import io
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np
import PIL.Image
import PIL.ImageDraw
from numpy.typing import NDArray

from craftzoo.recordings.episode import Episode
from craftzoo.recordings.resize import Image, Size

if TYPE_CHECKING:  # Matplotlib takes half a second to load, so it waits for the first chart.
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

BLUE, ORANGE, GREEN, GREY, INK = "#0072b2", "#d55e00", "#009e73", "#8a8f98", "#22262b"
_THUMBNAIL = (160, 160)
_GUTTER = 2
_LINE_COLOURS = (BLUE, ORANGE, GREEN, "#cc79a7", "#e69f00", "#56b4e9", INK, GREY)
_PAPER = "#f3f4f6"
_OVERSAMPLING = 2  # Pillow does not smooth its lines.


def data_uri(kind: str, content: bytes) -> str:
    return f"data:{kind};base64,{base64.b64encode(content).decode()}"


def thumbnail(frame: Image) -> Image:
    picture = PIL.Image.fromarray(frame)
    picture.thumbnail(_THUMBNAIL)
    return np.asarray(picture)


def picture_uri(picture: Image, kind: str = "png") -> str:
    content = io.BytesIO()
    PIL.Image.fromarray(picture).save(content, kind, quality=75)
    return data_uri(f"image/{kind}", content.getvalue())


def film_strip(frames: Sequence[Image]) -> str:
    """`frames` side by side. Small ones are pixel art, which JPEG would smear."""
    padded = [np.pad(f, ((0, 0), (0, _GUTTER), (0, 0)), constant_values=255) for f in frames]
    kind = "png" if max(frames[0].shape) <= 64 else "jpeg"
    return picture_uri(np.concatenate(padded, axis=1)[:, :-_GUTTER], kind)


def signal_curves(episode: Episode) -> dict[str, NDArray[np.float64]]:
    """Up to eight of a recording's state columns and action heads, by name, each `(T,)`.

    They are scaled from 0 to 1 over the whole recording, so that its segments can be compared.
    Those that never change are left out.
    """
    columns = () if episode.state is None else episode.state.T
    named = [*zip(episode.state_names, columns, strict=False), *episode.actions.items()]
    varying = [(name, values.astype(np.float64)) for name, values in named if np.ptp(values) > 0]
    shown = varying[: len(_LINE_COLOURS)]
    return {name: (values - values.min()) / np.ptp(values) for name, values in shown}


def curve_colours(names: Iterable[str]) -> dict[str, str]:
    """The colour in which `signals_picture` draws each of the `signal_curves`."""
    return dict(zip(names, _LINE_COLOURS, strict=False))


def signals_picture(
    curves: Mapping[str, NDArray[np.float64]], first: int, last: int, size: Size = _THUMBNAIL
) -> Image:
    """The `signal_curves` from frame `first` to `last` as a picture `(H, W, 3)`."""
    height, width = (_OVERSAMPLING * side for side in size)
    picture = PIL.Image.new("RGB", (width, height), _PAPER)
    steps = np.linspace(first, last, np.clip(last - first + 1, 2, width)).round().astype(int)
    x = np.linspace(0, width - 1, len(steps))
    for name, colour in curve_colours(curves).items():
        y = height * (0.95 - 0.9 * curves[name][steps])
        points = np.column_stack([x, y]).ravel().tolist()
        PIL.ImageDraw.Draw(picture).line(points, colour, _OVERSAMPLING + 1, joint="curve")
    return np.asarray(picture.reduce(_OVERSAMPLING))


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


def new_chart(width: float, height: float) -> tuple["Figure", "Axes"]:
    """A figure in the reports' style, measured in inches. Users' text stays out of charts."""
    from matplotlib.figure import Figure

    figure = Figure((width, height), layout="constrained")
    axes = figure.add_subplot()
    axes.spines[["top", "right"]].set_visible(False)
    axes.spines[["left", "bottom"]].set_color(GREY)
    axes.tick_params(color=GREY, labelsize=9)
    return figure, axes


def chart_uri(figure: "Figure") -> str:
    """A PNG, whose size does not grow with the points that it shows."""
    content = io.BytesIO()
    figure.savefig(content, format="png", dpi=150)
    return data_uri("image/png", content.getvalue())
