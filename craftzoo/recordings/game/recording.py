"""A recording of a user's own game: a video, and a table of actions and state."""

from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from craftzoo.actions.heads import Number
from craftzoo.actions.space import Actions
from craftzoo.errors import InputError
from craftzoo.recordings.episode import Episode, Events
from craftzoo.recordings.frames import Frames
from craftzoo.recordings.game.settings import FIRST, Game, load_game
from craftzoo.recordings.game.table import Table
from craftzoo.recordings.idle_runs import check_idle_runs
from craftzoo.recordings.video import VideoFrames, read_video
from craftzoo.recordings.video.timeline import Times

Indices = NDArray[np.int64]
Mask = NDArray[np.bool_]

_FEW = 3  # This many lost frames or spare rows are always accepted.
_MOST_LOST, _MOST_SPARE = 0.05, 0.25  # as shares of the frames, and of the rows
_ODD = 4  # times: a gap longer than any other, or rows more than their distinct times
_CROWDED = 0.1  # Rows that pile up in this share of the frames have times in another unit.
_ROUNDED = 0.0009  # seconds. A frame's time in whole milliseconds can lie this far before it.
_SHIFTS = np.linspace(-1, 0.5, 31)  # in frames: a row may be one late, or half of one early
_MOST_LATE = 0.25  # If more of the rows than this seem late, they belong to the later frames.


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
    frames, mid_frame = _frames_of_rows(table, game, video)
    return to_episode(path.name, table, game, video, video.fps, frames, mid_frame)


def to_episode(
    name: str, table: Table, game: Game, video: Frames, fps: float, frames: Indices, mid_frame: Mask
) -> Episode:
    """Give each frame of `video` its rows. `frames` and `mid_frame` say where each row falls."""
    inside = np.flatnonzero((frames >= 0) & (frames < len(video)))
    own = np.full(len(video), -1)  # each frame's last row
    np.maximum.at(own, frames[inside], inside)
    warnings = _verdict(table, game, own, len(inside))

    missing = own < 0
    latest = np.maximum(np.maximum.accumulate(own), max(inside[0] - 1, 0))
    unknown = missing & (game.gaps is None)
    resting = missing & ((game.gaps != "repeat") | (np.arange(len(video)) < frames[0]))
    actions = {head: table.column(head)[latest] for head in table.actions}
    for head, indices in _merged(table, game, frames, inside, mid_frame).items():
        actions[head][~missing] = indices
    for head, index in game.idle.items():
        actions[head][resting] = index
    idle = game.space.is_idle(actions) if game.space else None
    shown = np.where(missing, latest, frames.searchsorted(np.arange(len(video))))  # first rows
    rewards = np.bincount(frames[inside], np.array(table.rewards)[inside], len(video))
    episode = Episode(
        name=name,
        frames=video,
        fps=fps,
        action_space=game.space,
        actions=actions,
        idle=unknown if idle is None and unknown.any() else idle,
        gui=np.array(table.menu, np.bool_)[latest] if "menu" in game.columns else None,
        events=_events(table, frames, len(video)),
        rewards=rewards.astype(np.float32) if "rewards" in game.columns else None,
        warnings=warnings,
        state=np.reshape(table.state, (-1, len(game.state)))[shown] if game.state else None,
        state_names=game.state,
    )
    remedy = (
        f"Check the logger. If the game goes on by itself, raise `longest_idle` in {game.path}."
    )
    return check_idle_runs(episode, table.path, remedy, game.longest_idle)


def _merged(table: Table, game: Game, frames: Indices, inside: Indices, mid_frame: Mask) -> Actions:
    """One action for each frame that has rows, from the rows that are `inside` the video.

    Motion adds up, and a continuous position is the last row's. Any other head takes the row that
    shows a press: one that is not idle, then one that differs from what was held as the frame came
    up, then the last. With `gaps: repeat`, a press also counts for the frame in the middle of which
    it is released.
    """
    _, firsts, counts = np.unique(frames[inside], return_index=True, return_counts=True)
    before, several = np.maximum(inside[firsts] - 1, 0), counts > 1
    still_held = mid_frame[inside[firsts]] & (game.gaps == "repeat")
    merged = {}
    for head, kind in game.heads.items():
        indices, idle = table.column(head), game.idle.get(head)
        rank = 2 * (indices[inside] != idle) + (indices[inside] != indices[before].repeat(counts))
        chosen = indices[np.maximum.reduceat(rank * len(indices) + inside, firsts) % len(indices)]
        if isinstance(kind, Number):
            chosen = indices[inside[firsts + counts - 1]]
        elif not game.is_motion(head):
            chosen = np.where(still_held & (chosen == idle), indices[before], chosen)
        if head in table.motions:
            numbers = np.array(table.motions[head])[inside].clip(-1e300, 1e300)
            sums = np.add.reduceat(numbers, firsts)[several].tolist()
            # Rounded, as ten times 0.05 would fall just short of an edge at 0.5.
            summed = [kind.index(round(total, 12)) for total in sums]
            if game.is_motion(head) is None and summed != chosen[several].tolist():
                raise InputError(
                    f"{table.path}: several rows fall on one frame, and {head!r} could be motion, "
                    f"which adds up, or a position, which does not. In {game.path}, write "
                    f"`positions: [{head}]` for a stick or pointer, or `positions: []` for motion."
                )
            chosen[several] = summed
        merged[head] = chosen
    return merged


def _frames_of_rows(table: Table, game: Game, video: VideoFrames) -> tuple[Indices, Mask]:
    """The frame of each intact row, and whether the row came after that frame had begun.

    A row outside the video gets -1, or the video's length.
    """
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
    mid_frame = np.zeros(len(clock), np.bool_)
    if "time" in game.columns:
        distinct = np.unique(clock * game.seconds)
        if len(clock) > _ODD * len(distinct) and not any(np.diff(distinct) < 0.9 / video.fps):
            raise InputError(
                f"{table.path}: its {len(clock):,} rows have only {len(distinct):,} different "
                f"{game.clock} value(s), too few to place them. A spreadsheet may have rounded "
                "them: save the table with all their digits."
            )
        # `start` is the time of the first frame. Without it, times are those that a player shows.
        origin = 0 if game.start is None else video.timestamps[0]
        clock, mid_frame = _frames_at(origin + clock * game.seconds, video.timestamps)
    frames = clock.clip(-1, len(video)).astype(np.int64)
    spare = len(video) - 1 - frames[-1]
    if game.start == FIRST and game.gaps is None and spare > game.extra_frames:
        raise InputError(
            f"{table.path}: with `start: {FIRST}` its rows end {spare:,} frame(s) before the video "
            f"does, so its first rows may be lost. In {game.path}, give the {game.clock} of the "
            f"first frame as `start`, or write `extra_frames: {spare}` if the two begin together."
        )
    return frames, mid_frame


def _frames_at(seconds: Times, timestamps: Times) -> tuple[Indices, Mask]:
    """The frame that was on the screen at each time, and whether it had begun before that time.

    A logger that writes one row for each frame may stamp some rows a little early or late, so that
    two share a frame. If moving all times by less than a frame parts most of those, they are moved,
    in the way that begins at frame 0 and changes the frames of the fewest rows.
    """
    length = len(timestamps) - 1

    def placed(shift: float) -> Indices:
        return timestamps.searchsorted(seconds + _ROUNDED + shift, "right").astype(np.int64) - 1

    def shared(frames: Indices) -> int:
        return int(np.count_nonzero(np.diff(frames[(frames >= 0) & (frames < length)]) == 0))

    shown, few = placed(0), max(_FEW, _MOST_LOST * length)
    if abs(len(seconds) - length) <= few:
        better = (
            frames
            for frames in map(placed, _SHIFTS * np.median(np.diff(timestamps)))
            if 2 * shared(frames) < shared(shown) and np.mean(frames < shown) <= _MOST_LATE
        )
        best = min(
            better,
            key=lambda frames: (shared(frames), frames[0] != 0, np.count_nonzero(frames != shown)),
            default=shown,
        )
        if shared(best) <= few:
            return best, np.zeros(len(seconds), np.bool_)
    return shown, seconds - timestamps[shown] > _ROUNDED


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
        "They count as idle." if game.idle else "They repeat the row before.",
        "Check that it is this video's table. If it leaves rows out on purpose, write "
        f"`gaps: idle` or `gaps: repeat` in {game.path}.",
    )
    shared = inside - int(np.count_nonzero(own >= 0))
    reach = int(np.flatnonzero(own >= 0)[-1]) + 1
    if reach < _CROWDED * len(own) and shared > rows / 2:
        raise InputError(
            f"{table.path}: {shared:,} row(s) share a frame with a later one. None is past frame "
            f"{reach - 1} of {len(own):,}. Check `time_unit` in {game.path}."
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
