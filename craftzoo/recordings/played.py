"""A saved rollout: a video, and `VIDEO.play.json` with its actions (docs/minecraft.md)."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from craftzoo.actions import find_space
from craftzoo.errors import InputError
from craftzoo.files import write_text
from craftzoo.recordings.episode import Episode
from craftzoo.recordings.labels import indices_below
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
    try:
        row = json.loads(log.read_bytes())
        if row["kind"] != _KIND:
            raise ValueError(f"its kind is {row['kind']!r}")
        if row["format"] > FORMAT:
            raise InputError(
                f"The log has format {row['format']}, and this craftzoo reads up to {FORMAT}. "
                "Upgrade craftzoo."
            )
        return _parse(row, video)
    except InputError as error:
        raise InputError(f"{log}: {error}") from error
    except (OSError, ValueError, TypeError, KeyError, OverflowError, RecursionError) as error:
        cause = f"it has no {error}" if isinstance(error, KeyError) else error
        raise InputError(
            f"{log}: not a usable log of {path.name} ({cause}). Copy the pair again, or delete the "
            "log to use the video alone."
        ) from error


def _parse(row: dict[str, Any], video: VideoFrames) -> Episode:
    def column(name: str, values: object, kind: type, *shape: int) -> NDArray[Any]:
        array: NDArray[Any] = np.array(values, kind)
        if array.shape != (len(video), *shape) or not np.isfinite(array).all():
            raise ValueError(f"`{name}` does not fit the video's {len(video)} frames")
        return array

    space = find_space(row["action_space"])
    actions = {
        head: column(head, indices_below(row["actions"][head], choices), np.int64)
        for head, choices in space.heads.items()
    }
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
    )
