"""An OpenAI contractor recording: a video, and a log whose line t belongs to frame t."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from craftzoo.actions.minecraft import MINECRAFT
from craftzoo.actions.space import Actions
from craftzoo.io.files import digest
from craftzoo.recordings.contractor.cursor import draw_cursor
from craftzoo.recordings.contractor.log import Log, read_log
from craftzoo.recordings.contractor.pairing import fitting_lengths, pair
from craftzoo.recordings.episode import Episode
from craftzoo.recordings.frames import Frames
from craftzoo.recordings.idle_runs import check_idle_runs
from craftzoo.recordings.resize import Image, Size
from craftzoo.recordings.sidecars import find_beside
from craftzoo.recordings.video import VideoFrames

TICKS_PER_SECOND = 20.0  # The game's rate. A video's own tag can be wrong.
_LOG_SUFFIXES = (".jsonl", ".jsonl.gz")
_SCREEN_HEIGHT = 720  # Logs give the pointer on a screen this high.


def find_log(video: Path) -> Path | None:
    """`NAME.jsonl` beside the video, or in a folder `jsonl` beside the video's folder."""
    sibling = video.absolute().parent.parent / "jsonl"
    return find_beside(video, _LOG_SUFFIXES) or find_beside(video, _LOG_SUFFIXES, sibling)


def read_contractor(video_path: Path, log_path: Path, cursor: Image) -> Episode:
    """Pair a video with its log, or refuse if nothing shows which line belongs to which frame."""
    video = VideoFrames(video_path)
    log = read_log(log_path, fitting_lengths(video, TICKS_PER_SECOND))
    frames, warnings = pair(video, len(log), TICKS_PER_SECOND, log_path, placed=log.placed)
    length = len(frames)
    episode = Episode(
        name=video_path.name,
        frames=_FramesWithCursor(frames, log, cursor),
        fps=TICKS_PER_SECOND,
        action_space=MINECRAFT,
        actions={head: indices[:length] for head, indices in log.actions.items()},
        camera=log.camera[:length],
        idle=log.idle[:length],
        gui=log.gui[:length],
        events={step: names for step, names in log.events.items() if step < length},
        warnings=log.warnings + warnings,
    )
    return check_idle_runs(episode, log_path, "Leave it out, or cut those steps from both files.")


def with_exact_camera(episode: Episode) -> Episode:
    """The episode with its camera motion binned as it was made, not first cut to whole degrees."""
    if episode.camera is None:
        return episode
    actions: Actions = MINECRAFT.encode(
        MINECRAFT.decode(episode.actions) | {"camera": episode.camera}
    )
    return replace(episode, actions=actions)


class _FramesWithCursor(Frames):
    """Draws the cursor into full-size frames while a menu is open, as the live game does."""

    def __init__(self, video: Frames, log: Log, cursor: Image) -> None:
        self._video, self._cursor = video, cursor
        self.timestamps, self.pixel_aspect = video.timestamps, video.pixel_aspect
        self._gui = log.gui[: len(video)]
        scale = video.size[0] / _SCREEN_HEIGHT
        self._places = (log.pointer[: len(video)] * scale).astype(np.int64)

    def __len__(self) -> int:
        return len(self._gui)

    @property
    def size(self) -> Size:
        return self._video.size

    @property
    def fingerprint(self) -> str:
        drawn = (self._cursor, self._gui, self._places[self._gui])
        return digest(self._video.fingerprint, *(array.tobytes() for array in drawn))

    def _decode(self, steps: Sequence[int]) -> Iterator[Image]:
        for step, frame in zip(steps, self._video.read(steps), strict=True):
            if self._gui[step]:
                x, y = self._places[step].tolist()
                frame = draw_cursor(frame, self._cursor, x, y)
            yield frame
