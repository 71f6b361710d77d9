"""Opening one recording, whatever its format."""

import os
from codecs import BOM_UTF16_BE, BOM_UTF16_LE
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from stat import S_ISREG

from craftzoo.errors import InputError
from craftzoo.recordings import crafter, video
from craftzoo.recordings.contractor.cursor import load_cursor
from craftzoo.recordings.contractor.recording import find_log, read_contractor
from craftzoo.recordings.episode import Episode
from craftzoo.recordings.game.recording import read_game
from craftzoo.recordings.game.settings import find_game, game_files
from craftzoo.recordings.labels import labels_path, read_labelled
from craftzoo.recordings.played import play_log_path, read_played

SUFFIXES = video.SUFFIXES + crafter.SUFFIXES
VERSION = 1 + video.VERSION
"""Raise it when a file can read otherwise than before, so that no kept result is taken on trust."""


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
    check_recording(path, SUFFIXES)
    if path.suffix.lower() in crafter.SUFFIXES:
        return crafter.read_crafter(path)
    found = _our_own(path)
    if labels_path(path) in found:
        return read_labelled(path)
    if play_log_path(path) in found:
        return read_played(path)
    if game := find_game(path):
        return read_game(path, game)
    if log := find_log(path):
        return read_contractor(path, log, load_cursor(cursor))
    return video.read_video(path)


def check_recording(path: Path, suffixes: Sequence[str]) -> None:
    """Refuse a path that is not a file with one of `suffixes`."""
    try:
        is_file = S_ISREG(path.stat().st_mode)
        if path.is_dir():
            os.scandir(path).close()  # A search lists a folder that it may not enter.
    except FileNotFoundError:
        cause = "This link leads nowhere" if path.is_symlink() else "No such file or folder"
        raise InputError(f"{path}: {cause}. Check the path.") from None
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}. Check the path.") from error
    if not is_file or path.suffix.lower() not in suffixes:
        kind = "recording" if crafter.SUFFIXES[0] in suffixes else "video"
        raise InputError(f"{path}: not a {kind}. Give a file ending in {', '.join(suffixes)}.")
    if path.name.startswith("._"):
        raise InputError(
            f"{path}: this is macOS's note on {path.name[2:]}. Give that file instead."
        )


def companions(path: Path) -> list[Path]:
    """The other files on which `read` of the video `path` depends."""
    logs = game_files(path) or [log for log in [find_log(path)] if log]
    return [*logs, *_our_own(path)]


def _our_own(path: Path) -> list[Path]:
    """`Path.is_file` would raise where the video's name leaves no room for their suffixes."""
    return list(filter(os.path.isfile, (labels_path(path), play_log_path(path))))


def has_actions(path: Path) -> bool:
    """Whether a file gives the video `path` its actions. A game's description alone does not."""
    return bool(set(companions(path)) - {find_game(path)})


def is_recording(path: Path) -> bool:
    """Whether a file that a search of a folder finds is meant as a recording.

    TypeScript shares its suffixes with MPEG transport streams, which are never text.
    """
    suffix = path.suffix.lower()
    if suffix in (".ts", ".mts") and os.path.isfile(path):  # noqa: PTH113
        with suppress(OSError), path.open("rb") as file:
            start = file.read(4096)
            return b"\0" in start and not start.startswith((BOM_UTF16_LE, BOM_UTF16_BE))
    return suffix in SUFFIXES
