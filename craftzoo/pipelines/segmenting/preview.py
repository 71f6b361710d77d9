"""The sample of a corpus that its report shows, with the frames that go with it."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import numpy as np

from craftzoo.pipelines.segmenting.results import Recording, ResultStore, failure_of
from craftzoo.recordings.episode import Source
from craftzoo.reports.pictures import film_strip, thumbnail
from craftzoo.reports.segmentation import Preview

MOST_RECORDINGS = 8
MOST_SEGMENTS = 400
FRAMES_PER_SEGMENT = 5

T = TypeVar("T")


def spread(items: Sequence[T], count: int) -> list[T]:
    """At most `count` of `items`, evenly spaced."""
    places = np.linspace(0, len(items) - 1, min(count, len(items))).round().astype(int)
    return [items[place] for place in places]


def make_previews(
    recordings: Sequence[Recording], sources: Sequence[Source], store: ResultStore
) -> list[Preview]:
    by_name = {source.name: source for source in sources}
    shown = spread(recordings, MOST_RECORDINGS)
    with ThreadPoolExecutor() as threads:
        return list(
            threads.map(
                lambda r: _preview(r, by_name[r.file], store, MOST_SEGMENTS // len(shown)), shown
            )
        )


def _preview(recording: Recording, source: Source, store: ResultStore, most: int) -> Preview:
    shown = spread(recording.segments, most)
    rows = [np.linspace(s.first, s.last, FRAMES_PER_SEGMENT).round().astype(int) for s in shown]
    steps = np.unique(rows).tolist()
    try:
        events, trace = store.load_timeline(source)
        frames = dict(zip(steps, map(thumbnail, source.open().frames.read(steps)), strict=True))
    except Exception as error:
        problem = failure_of(source, error).error
        return Preview(recording.file, recording.frames, recording.segments, problem=problem)
    strips = [
        (segment, film_strip([frames[step] for step in row]))
        for segment, row in zip(shown, rows, strict=True)
    ]
    return Preview(recording.file, recording.frames, recording.segments, events, trace, strips)
