"""A recording of a user's own game: a video, and a table of actions (docs/your_game.md)."""

from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from craftzoo.errors import InputError
from craftzoo.recordings.episode import Episode, Events
from craftzoo.recordings.game_file import FIRST, Game, load_game
from craftzoo.recordings.game_table import Table
from craftzoo.recordings.video import VideoFrames, read_video

Indices = NDArray[np.int64]

_FEW = 3  # So many lost frames or spare rows are always borne.
_MOST_LOST, _MOST_SPARE = 0.05, 0.25  # as shares of the frames, and of the rows
_ODD = 4  # times: a gap longer than any other, or rows more than their distinct times
_CROWDED = 0.1  # Rows that pile up in this share of the frames have times in another unit.


def read_game(path: Path, game_file: Path) -> Episode:
    """The video `path` with its table. Without one, it has no actions."""
    game = load_game(game_file)
    tables = game.tables(path)
    if not tables:
        wanted = (game.table or "NAME.csv or NAME.jsonl").replace("NAME", path.stem)
        warning = f"{path}: it has no table of actions. {game_file.name} expects {wanted}."
        plain = read_video(path)
        return replace(plain, warnings=(*plain.warnings, warning))
    if len(tables) > 1:
        raise InputError(
            f"{path}: both {tables[0].name} and {tables[1].name} could be its table. Move one "
            f"away, or choose with `table` in {game_file}."
        )
    video, table = VideoFrames(path), Table(tables[0], game)
    frames = _frames_of_rows(table, game, video)
    inside = np.flatnonzero((frames >= 0) & (frames < len(video)))
    own = np.full(len(video), -1)  # each frame's last row
    np.maximum.at(own, frames[inside], inside)
    warnings = _verdict(table, game, own, len(inside))

    missing = own < 0
    latest = np.maximum(np.maximum.accumulate(own), max(inside[0] - 1, 0))
    unknown = missing & (game.gaps is None)
    resting = missing & ((game.gaps != "repeat") | (np.arange(len(video)) < frames[0]))
    actions = {head: np.array(column, np.int64)[latest] for head, column in table.actions.items()}
    for head, index in game.space.idle.items():
        actions[head][resting] = index
    idle = game.space.is_idle(actions)
    rewards = np.bincount(frames[inside], np.array(table.rewards)[inside], len(video))
    return Episode(
        name=path.name,
        frames=video,
        fps=video.fps,
        action_space=game.space,
        actions=actions,
        idle=unknown if idle is None and unknown.any() else idle,
        gui=np.array(table.menu, np.bool_)[latest] if "menu" in game.columns else None,
        events=_events(table, frames, len(video)),
        rewards=rewards.astype(np.float32) if "rewards" in game.columns else None,
        warnings=warnings,
    )


def _frames_of_rows(table: Table, game: Game, video: VideoFrames) -> Indices:
    """The frame of each sound row. Those outside the video get -1, or its length."""
    clock = np.array(table.clock)
    if game.clock is None:
        _check_count(table, game, len(video))
    elif game.start is None and "frame" in game.columns and clock[0] != 0:
        raise InputError(
            f"{table.path}: its first row has {game.clock} {clock[0]:.15g}. Say in {game.path} "
            f"where the frames count from: `start: 0`, `start: 1` or `start: {FIRST}`."
        )
    elif game.start == FIRST and table.starts_damaged:
        raise InputError(
            f"{table.path}: {table.first_damage} is damaged, and with `start: {FIRST}` all rows "
            "are placed by it. Mend that line."
        )
    clock -= clock[0] if game.start == FIRST else float(game.start or 0)
    if "time" in game.columns:
        if len(clock) > _ODD * (distinct := len(np.unique(clock))):
            raise InputError(
                f"{table.path}: its {len(clock):,} rows have only {distinct:,} different "
                f"{game.clock} value(s), too few to place them. A spreadsheet may have rounded "
                "them: save the table with all their digits."
            )
        times, step = video.times(), 1 / video.fps
        edges = np.concatenate([[times[0] - step], times, [times[-1] + step]])
        clock = np.floor(np.interp(clock * game.seconds, edges, np.arange(len(edges))) - 0.5)
    return clock.clip(-1, len(video)).astype(np.int64)


def _check_count(table: Table, game: Game, frames: int) -> None:
    """Nothing shows where a row is missing, so none may be."""
    if table.length + game.extra_frames == frames:
        return
    damage = f", of which {table.first_damage} is damaged" if table.damaged else ""
    final = " If the last frame has no action, write `extra_frames: 1` there."
    raise InputError(
        f"{table.path}: it has {table.length:,} rows{damage}, and the video {frames:,} frames, so "
        "actions could be paired with the wrong frames. Mend the table, or name a `frame` or "
        f"`time` column in {game.path}." + final * (table.length + 1 == frames)
    )


def _verdict(table: Table, game: Game, own: Indices, inside: int) -> tuple[str, ...]:
    """What was odd in pairing rows with frames. Too much of it is refused."""
    rows, acting = len(table.clock), own[: max(len(own) - game.extra_frames, 0)]
    lost = np.flatnonzero(acting < 0) if game.gaps is None and game.clock else ()
    warnings = [f"{table.path}: no line has {name!r}." for name in sorted(table.unseen)]

    def note(count: int, most: float, problem: str, effect: str, remedy: str = "") -> None:
        if count > most:
            raise InputError(f"{table.path}: {problem}. {remedy}")
        if count:
            warnings.append(f"{table.path}: {problem}. {effect}")

    note(
        table.damaged,
        max(_FEW, _MOST_LOST * table.length),
        f"{table.damaged:,} damaged line(s), the first at {table.first_damage}",
        "Later rows keep their frames.",
        "That is too many to trust. Mend the table.",
    )
    note(
        rows - inside,
        min(max(_FEW, _MOST_SPARE * rows), rows - 1),
        f"{rows - inside:,} of its {rows:,} rows lie outside the video's {len(own):,} frames "
        f"({game.clock} runs from {table.clock[0]:.15g} to {table.clock[-1]:.15g})",
        "They are left out.",
        f"Check that it is this video's table, and `start` and `time_unit` in {game.path}.",
    )
    note(
        len(lost),
        max(_FEW, _MOST_LOST * len(own)),
        f"{len(lost):,} of the video's {len(own):,} frames have no row, the first of them frame "
        f"{min(lost, default=0)}",
        "They count as idle.",
        "Check that it is this video's table. If it leaves rows out on purpose, write "
        f"`gaps: idle` or `gaps: repeat` in {game.path}.",
    )
    shared = inside - int(np.count_nonzero(own >= 0))
    reach = int(np.flatnonzero(own >= 0)[-1]) + 1
    note(
        shared,
        rows / 2 if reach < _CROWDED * len(own) else rows,
        f"{shared:,} row(s) share a frame with a later one",
        "The last one acts.",
        f"None is past frame {reach - 1} of {len(own):,}. Check `time_unit` in {game.path}.",
    )
    return (*warnings, *_odd_gap(table, game, acting))


def _odd_gap(table: Table, game: Game, own: Indices) -> tuple[str, ...]:
    """`gaps` would hide a table that is cut short, or has a hole."""
    edges = np.concatenate([[-1], np.flatnonzero(own >= 0), [len(own)]])
    lengths = np.diff(edges) - 1
    place = int(lengths.argmax())
    usual = np.delete(lengths, place).max(initial=1)
    if game.gaps is None or lengths[place] <= max(_MOST_LOST * len(own), _ODD * usual):
        return ()
    return (
        f"{table.path}: frames {edges[place] + 1} to {edges[place + 1] - 1} have no row, far more "
        f"than anywhere else. `gaps: {game.gaps}` fills them, so check that no rows were lost.",
    )


def _events(table: Table, frames: Indices, length: int) -> Events:
    """A row's events are what its action brought about, so they show at the next frame."""
    found: dict[int, set[str]] = {}
    for row, names in table.events.items():
        if 0 < (step := int(frames[row]) + 1) < length:
            found.setdefault(step, set()).update(names)
    return {step: tuple(sorted(names)) for step, names in found.items()}
