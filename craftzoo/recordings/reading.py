"""Opening one recording, whatever its format."""

from pathlib import Path

from craftzoo.errors import InputError
from craftzoo.recordings import crafter, video
from craftzoo.recordings.contractor import find_log, read_contractor
from craftzoo.recordings.cursor import load_cursor
from craftzoo.recordings.episode import Episode
from craftzoo.recordings.labels import labels_path, read_labelled
from craftzoo.recordings.played import play_log_path, read_played

SUFFIXES = video.SUFFIXES + crafter.SUFFIXES


def read(path: str | Path, *, cursor: str | Path | None = None) -> Episode:
    """Open a recording. Its frames are decoded only when they are asked for.

    Args:
        path: A Crafter `.npz`, or a video. A video's log, or its labels, are found by name;
            without either, the episode has no actions.
        cursor: A PNG to draw as the mouse cursor in menus, in place of our own arrow.

    Raises:
        InputError: The recording is missing or damaged, or its log does not match it.
    """
    path = Path(path).expanduser()
    if not path.exists():
        raise InputError(f"{path}: No such file or folder. Check the path.")
    if path.suffix.lower() not in SUFFIXES:
        raise InputError(f"{path}: not a recording. Give a file ending in {', '.join(SUFFIXES)}.")
    if path.suffix.lower() in crafter.SUFFIXES:
        return crafter.read_crafter(path)
    if labels_path(path).is_file():
        return read_labelled(path)
    if play_log_path(path).is_file():
        return read_played(path)
    if log := find_log(path):
        return read_contractor(path, log, load_cursor(cursor))
    frames = video.VideoFrames(path)
    return Episode(path.name, frames, frames.fps)
