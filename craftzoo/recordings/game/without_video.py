"""A table that is a recording by itself, such as the joint angles of a robot."""

from dataclasses import replace
from functools import lru_cache
from pathlib import Path

import numpy as np

from craftzoo.errors import InputError
from craftzoo.limits import FRAMES, check_limit
from craftzoo.recordings import video
from craftzoo.recordings.episode import Episode
from craftzoo.recordings.frames import NoFrames
from craftzoo.recordings.game.recording import to_episode
from craftzoo.recordings.game.rows import has_any_column
from craftzoo.recordings.game.settings import TABLE_SUFFIXES, Game, find_game, is_game, load_game
from craftzoo.recordings.game.table import Table
from craftzoo.recordings.readers import FileReader
from craftzoo.recordings.sidecars import find_beside


class TableReader(FileReader):
    """A CSV or JSONL file that a `game.yaml` describes, and that belongs to no video."""

    suffixes = TABLE_SUFFIXES

    def recognises(self, path: str) -> bool:
        return super().recognises(path) and self.why_not(Path(path)) is None

    def why_not(self, path: Path) -> str | None:
        if found := find_beside(_as_video(path), video.SUFFIXES):
            return f"it belongs to the video {found.name}. Give that file, or their folder."
        if not ((game_file := find_game(_as_video(path))) and is_game(game_file)):
            return (
                "a table needs a game.yaml beside it, which names its columns. For example: "
                "`{fps: 30, state: [x, y]}`."
            )
        try:
            game = load_game(game_file)
            if game.table:
                return f"{game_file} has `table`, so each table belongs to a video. Give the video."
            if has_any_column(path, game.encoding, [*game.heads, *game.state]):
                return None
            # A folder of recordings may also hold their labels, and the logs of other programs.
            is_other = ".jsonl" in path.name.lower() or has_any_column(path, None, ["file"])
        except (InputError, OSError):
            return None  # That is reported when it is read.
        if is_other or not game.state:
            return f"it has none of the columns that {game_file} names. Check the file."
        return None

    def dependencies(self, path: Path) -> list[Path]:
        return list(filter(None, [find_game(_as_video(path))]))

    def read(self, path: Path) -> Episode:
        if reason := self.why_not(path):
            raise InputError(f"{path}: {reason}")
        game = load_game(*self.dependencies(path))
        if not (game.fps or "time" in game.columns):
            raise InputError(
                f"{path}: it has no video. Put {_as_video(path).name} beside it. If the table is "
                f"the whole recording, give its rate in {game.path}, such as `fps: 30`."
            )
        episode = _read(Table(path, game), game)
        if _has_videos(path.parent.absolute(), path.parent.stat().st_mtime_ns):
            warning = (
                f"{path}: it has no video, unlike others in its folder. Check that none is lost."
            )
            return replace(episode, warnings=(*episode.warnings, warning))
        return episode


@lru_cache(maxsize=16)
def _has_videos(folder: Path, changed: int) -> bool:
    return any(path.name.lower().endswith(video.SUFFIXES) for path in folder.iterdir())


def _read(table: Table, game: Game) -> Episode:
    """Each row is a step, unless a frame column, or a time column and `fps`, place the rows."""
    places, fps, times = np.array(table.clock), game.fps, None
    places -= places[0] if game.clock else 0
    if "time" in game.columns and fps:
        places = np.rint(places * game.seconds * fps)
    elif "time" in game.columns:
        times, places = np.unique(places * game.seconds, return_inverse=True)
        fps = float((len(times) - 1) / times[-1]) if len(times) > 1 else 1.0
    assert fps
    check_limit("the number of steps", float(places[-1]) + 1, FRAMES, table.path)
    steps = NoFrames(int(places[-1]) + 1, str(table.path))
    steps.timestamps = None if times is None else np.append(times, times[-1] + 1 / fps)
    begun = np.zeros(len(places), np.bool_)
    return to_episode(table.path.name, table, game, steps, fps, places.astype(np.int64), begun)


def _as_video(table: Path) -> Path:
    """The name that the table's video would have."""
    is_packed = table.suffix.lower() == ".gz"
    return (table.with_suffix("") if is_packed else table).with_suffix(".mp4")
