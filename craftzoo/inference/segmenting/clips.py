"""A video file for each segment, with exactly its frames and their timing."""

import re
from collections.abc import Sequence
from itertools import islice
from pathlib import Path

from craftzoo.corpus.inputs import Failure, mark_output
from craftzoo.errors import InputError
from craftzoo.inference.segmenting.results import Recording, failure_of
from craftzoo.io.files import digest, remove_partial_files, write_text
from craftzoo.io.ownership import is_ours, remove
from craftzoo.progress import Progress
from craftzoo.recordings.episode import Source
from craftzoo.recordings.video.writing import write_clip

_CLIP_NAME = re.compile(r"\d{6,}-\d{6,}\.mp4")


def write_clips(
    recordings: Sequence[Recording], sources: Sequence[Source], folder: Path, progress: Progress
) -> list[Failure]:
    """Write `folder/NAME/FIRST-LAST.mp4` for those of `sources` that were segmented."""
    by_name = {recording.file: recording for recording in recordings}
    mark_output(folder)
    failures = []
    for done, source in enumerate(sources, start=1):
        if source.name in by_name:
            try:
                _write_recording(by_name[source.name], source, _folder_of(source.name, folder))
            except InputError as error:
                failures.append(failure_of(source, error))
        progress("Writing clips", done, len(sources))
    return failures


def _folder_of(name: str, folder: Path) -> Path:
    """`folder/NAME`, or `folder/NAME.clips` if the user has a video of that name there."""
    for part in re.split(r"[/\\]", name):
        if part.strip("."):
            folder /= f"{part}.clips" if (folder / part).is_file() else part
    return folder


def _write_recording(recording: Recording, source: Source, folder: Path) -> None:
    """Replace the clips of an earlier segmentation, unless they are the same."""
    clips = {f"{s.first:06}-{s.last:06}.mp4": s for s in recording.segments}
    done = folder / f".done-{digest(source.stamp, list(clips))}"
    if done.exists() and all((folder / name).exists() for name in clips):
        return
    remove_partial_files(folder)
    for path in folder.glob("*"):
        if path.name.startswith(".done-"):
            path.unlink()
        elif _CLIP_NAME.fullmatch(path.name) and is_ours(path):
            remove(path)
    episode = source.open()
    frames = episode.frames.read()  # Segments follow one another from frame 0.
    for name, segment in clips.items():
        steps = range(segment.first, segment.last + 1)
        write_clip(folder / name, episode, steps, frames=islice(frames, len(steps)))
    write_text(done, "")
