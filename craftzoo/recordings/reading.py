"""Opening one recording, whatever its format, and the readers of Crafter episodes and videos."""

import os
from codecs import BOM_UTF16_BE, BOM_UTF16_LE
from contextlib import suppress
from pathlib import Path

from craftzoo.errors import InputError
from craftzoo.io.urls import without_secrets
from craftzoo.plugins import find_class
from craftzoo.recordings import crafter, video
from craftzoo.recordings.contractor.cursor import load_cursor
from craftzoo.recordings.contractor.recording import find_log, read_contractor
from craftzoo.recordings.datasets.hub import is_hub_id
from craftzoo.recordings.episode import Episode
from craftzoo.recordings.game.recording import read_game
from craftzoo.recordings.game.settings import find_game, game_files
from craftzoo.recordings.labels import labels_path, read_labelled
from craftzoo.recordings.played import play_log_path, read_played
from craftzoo.recordings.readers import (
    READERS,
    FileReader,
    ReadOptions,
    RecordingReader,
    all_readers,
    reader_of,
    unrecognised,
)
from craftzoo.suggestions import check_keys, suggestion


def read(
    path: str | Path,
    *,
    name: str | None = None,
    reader: str | type[RecordingReader] | None = None,
    cursor: str | Path | None = None,
    camera: str | None = None,
) -> Episode:
    """Open a recording. Its frames are decoded only when they are asked for.

    Args:
        path: A video, a table, a dataset or its id, a Crafter `.npz`, a folder or URL of shards, or
            anything that an installed reader recognises. A video's log, table or labels are found
            by name. Without any of them, the episode has no actions.
        name: Which recording to open, if `path` holds several.
        reader: The reader to use, as a class, a short name or `module.Class`. By default it is the
            first that recognises `path`.
        cursor: A PNG to draw as the mouse cursor in menus, in place of our own arrow.
        camera: Which video to read, in a dataset that has several for each episode.

    Raises:
        InputError: The recording is missing or damaged, or its log does not match it.
    """
    if isinstance(path, os.PathLike) and is_hub_id(str(path)):  # Only a string can be an id.
        path = path.absolute()
    path, options = os.path.expanduser(path), ReadOptions(cursor, camera)  # noqa: PTH111
    if isinstance(reader, str):
        reader = find_class(reader, "reader", READERS, RecordingReader)
    chosen = reader(options) if reader else reader_of(path, all_readers(options))
    if chosen is None:
        raise unrecognised(path, all_readers(options))
    sources, shown = {source.name: source for source in chosen.sources(path)}, without_secrets(path)
    if name is None and len(sources) != 1:
        raise InputError(
            f"{shown}: it holds {len(sources):,} recordings. Choose one with `name`. "
            + suggestion("", sources)
        )
    name = next(iter(sources)) if name is None else name
    check_keys([name], sources, shown, noun="recording")
    return sources[name].open()


class CrafterReader(FileReader):
    """An episode of Crafter, as `crafter.Recorder` writes it."""

    suffixes = (".npz",)

    def read(self, path: Path) -> Episode:
        return crafter.read_crafter(path)


class VideoReader(FileReader):
    """A video, with the actions of its labels, rollout log, table or contractor log."""

    suffixes = video.SUFFIXES
    version = 1 + video.VERSION

    def __init__(self, options: ReadOptions | None = None) -> None:
        super().__init__(options)
        self._cursor = load_cursor(self.options.cursor)

    def recognises(self, path: str) -> bool:
        """TypeScript shares its suffixes with MPEG transport streams, which are never text."""
        if path.lower().endswith((".ts", ".mts")) and os.path.isfile(path):  # noqa: PTH113
            with suppress(OSError), Path(path).open("rb") as file:
                start = file.read(4096)
                return b"\0" in start and not start.startswith((BOM_UTF16_LE, BOM_UTF16_BE))
        return super().recognises(path)

    def dependencies(self, path: Path) -> list[Path]:
        cursor = [Path(self.options.cursor)] if self.options.cursor else []
        return [*companions(path), *cursor]

    def read(self, path: Path) -> Episode:
        found = _our_own(path)
        if labels_path(path) in found:
            return read_labelled(path)
        if play_log_path(path) in found:
            return read_played(path)
        if game := find_game(path):
            return read_game(path, game)
        if log := find_log(path):
            return read_contractor(path, log, self._cursor)
        return video.read_video(path)


def companions(path: Path) -> list[Path]:
    """The files that give the video `path` its actions, or describe them."""
    logs = game_files(path) or [log for log in [find_log(path)] if log]
    return [*logs, *_our_own(path)]


def _our_own(path: Path) -> list[Path]:
    """`Path.is_file` would raise where the video's name leaves no room for their suffixes."""
    return list(filter(os.path.isfile, (labels_path(path), play_log_path(path))))


def has_actions(path: Path) -> bool:
    """Whether a file gives the video `path` its actions. A game's description alone does not."""
    return bool(set(companions(path)) - {find_game(path)})
