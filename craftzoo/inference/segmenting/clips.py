"""A video file for each segment, with exactly its frames and their timing."""

import re
from collections.abc import Mapping, Sequence
from itertools import islice
from pathlib import Path

from craftzoo.corpus.inputs import mark_output
from craftzoo.corpus.loop import Advance, Step
from craftzoo.errors import InputError
from craftzoo.inference.segmenting.results import Recording
from craftzoo.io.files import digest, remove_partial_files, write_text
from craftzoo.io.ownership import is_ours, remove
from craftzoo.recordings.episode import Source
from craftzoo.recordings.video.writing import write_clip
from craftzoo.segmentation.table import Segment

_CLIP_NAME = re.compile(r"\d{6,}-\d{6,}\.mp4")


class ClipWriter(Step[Path]):
    """Writes `folder/NAME/FIRST-LAST.mp4`, in place of the clips of an earlier segmentation."""

    phase = "Writing clips"

    def __init__(self, recordings: Mapping[str, Recording], folder: Path) -> None:
        self._recordings, self._folder = recordings, folder

    def key(self, source: Source) -> str:
        return digest(source.stamp, list(self._clips(source)))

    def load(self, source: Source, key: str) -> Path | None:
        folder, names = self._folder_of(source), (f".done-{key}", *self._clips(source))
        return folder if all((folder / name).exists() for name in names) else None

    def prepare(self, sources: Sequence[Source]) -> None:
        mark_output(self._folder)

    def run(self, source: Source, advance: Advance) -> Path:
        remove_partial_files(folder := self._folder_of(source))
        for path in folder.glob("*"):
            if path.name.startswith(".done-"):
                path.unlink()
            elif _CLIP_NAME.fullmatch(path.name) and is_ours(path):
                remove(path)
        episode = source.open()
        if not episode.has_frames:
            raise InputError(f"{source.location}: it has no video to cut clips from.")
        frames = episode.frames.read()  # Segments follow one another from frame 0.
        for name, segment in self._clips(source).items():
            steps = range(segment.first, segment.last + 1)
            write_clip(folder / name, episode, steps, frames=islice(frames, len(steps)))
        write_text(folder / f".done-{self.key(source)}", "")
        return folder

    def _clips(self, source: Source) -> dict[str, Segment]:
        return {f"{s.first:06}-{s.last:06}.mp4": s for s in self._recordings[source.name].segments}

    def _folder_of(self, source: Source) -> Path:
        """`folder/NAME`, or `folder/NAME.clips` if the user has a video of that name there."""
        folder = self._folder
        for part in re.split(r"[/\\]", source.name):
            if part.strip("."):
                folder /= f"{part}.clips" if (folder / part).is_file() else part
        return folder
