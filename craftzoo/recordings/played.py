"""A saved rollout: a video, and `VIDEO.play.json` with its actions."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from craftzoo.io.documents import check_format, expecting, read_json
from craftzoo.io.files import write_text
from craftzoo.recordings.episode import Episode
from craftzoo.recordings.idle_runs import check_idle_runs
from craftzoo.recordings.labels import stored_actions
from craftzoo.recordings.video import VideoFrames

FORMAT = 1
SUFFIX = ".play.json"
_KIND = "craftzoo-play"


def play_log_path(video: Path) -> Path:
    return video.with_name(video.name + SUFFIX)


def write_play_log(video: Path, fields: Mapping[str, Any]) -> None:
    """`fields` are those of the format, as JSON values."""
    write_text(play_log_path(video), json.dumps({"kind": _KIND, "format": FORMAT, **fields}) + "\n")


def read_played(path: Path) -> Episode:
    """The frames are as the policy saw them, so no cursor is drawn in."""
    video, log = VideoFrames(path), play_log_path(path)
    remedy = "Copy the pair again, or delete the log to use the video alone."
    with expecting(log, f"a usable log of {path.name}", remedy):
        row = read_json(log)
        check_format(row, FORMAT, log, kind=_KIND)
        episode = _parse(row, video)
    return check_idle_runs(episode, log, None)


def _parse(row: dict[str, Any], video: VideoFrames) -> Episode:
    def column(name: str, values: object, kind: type, *shape: int) -> NDArray[Any]:
        array: NDArray[Any] = np.array(values, kind)
        if array.shape != (len(video), *shape) or not np.isfinite(array).all():
            raise ValueError(f"`{name}` does not fit the video's {len(video)} frames")
        return array

    space, stored = stored_actions(row, play_log_path(video.path))
    actions = {head: column(head, a, space.dtype(head)) for head, a in stored.items()}
    columns = tuple(map(str, row.get("state_names", ())))
    events = dict(row["events"])
    for step, names in events.items():
        named = isinstance(names, list) and all(isinstance(name, str) for name in names)
        if not named or not 0 <= int(step) < len(video):
            raise ValueError("its events are not lists of names at steps of the video")
    if not 0 < row["fps"] < np.inf:
        raise ValueError("its rate is impossible")
    return Episode(
        name=video.path.name,
        frames=video,
        fps=float(row["fps"]),
        action_space=space,
        actions=actions,
        camera=None if row["camera"] is None else column("camera", row["camera"], np.float64, 2),
        idle=column("idle", row["idle"], np.bool_),
        gui=None if row["gui"] is None else column("gui", row["gui"], np.bool_),
        events={int(step): tuple(sorted(names)) for step, names in events.items()},
        rewards=column("rewards", row["rewards"], np.float32),
        state=column("state", row["state"], np.float32, len(columns)) if columns else None,
        state_names=columns,
    )
