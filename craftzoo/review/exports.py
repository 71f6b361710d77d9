"""The corrected segments in other programs' formats. A name is always plain text in them."""

import re
from collections.abc import Sequence
from html import escape
from pathlib import Path

from craftzoo.corpus.inputs import mark_output
from craftzoo.errors import InputError
from craftzoo.io.files import csv_text, digest
from craftzoo.io.ownership import is_ours, remove
from craftzoo.progress import Progress
from craftzoo.recordings.game.writing import write_state
from craftzoo.recordings.video.writing import write_clip
from craftzoo.review.run import Run
from craftzoo.segmentation.clock import Clock
from craftzoo.segmentation.names import UNNAMED
from craftzoo.segmentation.table import Segment, Table

CLIPS_FOLDER = "exported-clips"


def as_csv(run: Run, table: Table) -> str:
    """`first` and `last` are frames, both included. `start` and `end` are seconds."""
    rows: list[Sequence[object]] = [("file", "first", "last", "start", "end", "label")]
    for file, segments in table.items():
        clock = run.clock(file)
        rows += [(file, s.first, s.last, *_seconds(clock, s), s.label) for s in segments]
    return csv_text(rows)


def as_webvtt(clock: Clock, segments: Sequence[Segment]) -> str:
    """Subtitles that show each segment's name, or its number."""

    def stamp(seconds: float) -> str:
        minutes, milliseconds = divmod(round(seconds * 1000), 60_000)
        return f"{minutes // 60:02}:{minutes % 60:02}:{milliseconds / 1000:06.3f}"

    cues = ["WEBVTT"]
    for number, segment in enumerate(segments, start=1):
        start, end = map(stamp, _seconds(clock, segment))
        text = " ".join((segment.label or "").split()) or f"segment {number}"
        cues.append(f"{number}\n{start} --> {end}\n{escape(text, quote=False)}")
    return "\n\n".join(cues) + "\n"


def write_clips(run: Run, table: Table, progress: Progress) -> str:
    """Write a folder of clips for each name, in place of an earlier export. Says what it did."""
    folder, count, problems = run.folder / CLIPS_FOLDER, 0, []
    mark_output(folder)
    for earlier in filter(is_ours, list(folder.glob("*/*"))):
        remove(earlier)
    for done, (file, segments) in enumerate(table.items()):
        progress("Writing clips", done, len(table))
        try:
            for segment in segments:
                name = f"{_file_name(file)}-{segment.first:06}-{segment.last:06}"
                _write(run, file, segment, folder / _file_name(segment.label or UNNAMED) / name)
                count += 1
        except InputError as error:
            problems.append(str(error))
    failed = f" {len(problems):,} recording(s) failed. {problems[0]}" if problems else ""
    return f"Wrote {count:,} clips to {folder}.{failed}"


def _write(run: Run, file: str, segment: Segment, stem: Path) -> None:
    steps = range(segment.first, segment.last + 1)
    with run.decoding:
        if (episode := run.episode(file)).has_frames:
            write_clip(stem.with_name(f"{stem.name}.mp4"), episode, steps)
        elif episode.state is not None:
            write_state(stem.with_name(f"{stem.name}.jsonl"), episode, steps)
        else:
            raise InputError(f"{file} has neither a video nor state to make clips of.")


def _seconds(clock: Clock, segment: Segment) -> list[float]:
    edges = segment.first, segment.last + 1
    return [round(clock.times[at] if clock.times else at / clock.fps, 6) for at in edges]


def _file_name(text: str) -> str:
    """`text` if it is a plain name. Otherwise its letters, and a digest that keeps it unique."""
    plain = "_".join(re.findall(r"[a-z0-9]+", text.lower()))[:60]
    return (
        plain
        if plain == text.replace(" ", "_") and "_" not in text
        else f"{plain}-{digest(text)[:6]}".lstrip("-")
    )
