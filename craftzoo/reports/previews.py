"""The report of `segment`: a sample of the recordings, with pictures of their segments."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TypeVar

import numpy as np

from craftzoo.corpus.loop import failure_of
from craftzoo.inference.segmenting.output import Segmentation
from craftzoo.inference.segmenting.results import load_timeline
from craftzoo.recordings.episode import Source
from craftzoo.reports.clips import segment_clip
from craftzoo.reports.page import write_report
from craftzoo.reports.pictures import (
    data_uri,
    film_strip,
    picture_uri,
    signal_curves,
    signals_picture,
    thumbnail,
)
from craftzoo.reports.segmentation import Preview, section
from craftzoo.segmentation.table import CORRECTIONS_NAME, Segment, Table

RECORDINGS_SHOWN, SEGMENTS_SHOWN = 8, 400
FRAMES_PER_SEGMENT = 5
_CLIPS_PLAYED = 6  # of each recording
_CURVES_SIZE = (96, 240)

T = TypeVar("T")


def write_page(folder: Path, result: Segmentation, sources: Sequence[Source]) -> None:
    """Write `report.html` for the run in `folder`."""
    previews = make_previews(result.segments, sources, folder, RECORDINGS_SHOWN, SEGMENTS_SHOWN)
    lengths = [len(found) for recording in result.recordings for found in recording.segments]
    shown = section(result.summary, lengths, previews, errors=[f.error for f in result.failures])
    shown["corrected"] = (folder / CORRECTIONS_NAME).exists()
    write_report(folder, "Skill boundaries", [shown])


def spread(items: Sequence[T], count: int) -> list[T]:
    """At most `count` of `items`, evenly spaced."""
    places = np.linspace(0, len(items) - 1, min(count, len(items))).round().astype(int)
    return [items[place] for place in places]


def make_previews(
    table: Table, sources: Sequence[Source], out: Path, recordings: int, segments: int
) -> list[Preview]:
    """Previews of a run in `out`: at most `recordings` of them, with `segments` in total."""
    shown = spread([source for source in sources if table.get(source.name)], recordings)
    with ThreadPoolExecutor() as threads:
        return list(
            threads.map(lambda s: _preview(s, table[s.name], out, segments // len(shown)), shown)
        )


def _preview(source: Source, segments: Sequence[Segment], out: Path, most: int) -> Preview:
    shown = spread(segments, most)
    rows = [np.linspace(s.first, s.last, FRAMES_PER_SEGMENT).round().astype(int) for s in shown]
    steps = np.unique(rows).tolist()
    try:
        events, trace = load_timeline(out, source.name)
        if not (episode := source.open()).has_frames:
            curves = signal_curves(episode)
            pictures = (signals_picture(curves, s.first, s.last, _CURVES_SIZE) for s in shown)
            strips = list(zip(shown, map(picture_uri, pictures), strict=True))
            return Preview(source.name, segments, events, trace, strips, curves=curves)
        frames = dict(zip(steps, map(thumbnail, episode.frames.read(steps)), strict=True))
        playing = [
            (s, data_uri("image/webp", segment_clip(episode, s.first, s.last)))
            for s in spread(shown, _CLIPS_PLAYED)
        ]
    except Exception as error:
        return Preview(source.name, segments, problem=failure_of(source, error).error)
    strips = [
        (segment, film_strip([frames[step] for step in row]))
        for segment, row in zip(shown, rows, strict=True)
    ]
    return Preview(source.name, segments, events, trace, strips, playing=playing)
