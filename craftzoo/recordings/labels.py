"""Actions that a model inferred for a video: `VIDEO.labels.json` beside it."""

import json
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from craftzoo.actions import find_space
from craftzoo.actions.space import Actions, ActionSpace
from craftzoo.errors import InputError, blamed_on
from craftzoo.io.documents import check_format, expecting, read_json
from craftzoo.io.files import write_text
from craftzoo.recordings.episode import Episode
from craftzoo.recordings.frames import PickedFrames
from craftzoo.recordings.idle_runs import check_idle_runs
from craftzoo.recordings.video import VideoFrames

FORMAT = 2  # In format 1, `action_space` is always a name.
SUFFIX = ".labels.json"
_KIND = "craftzoo-labels"


@dataclass(frozen=True, eq=False)
class Labels:
    """An action for each of T steps of a video.

    Attributes:
        key: Stands for the video, the weights and the settings, so that a run can resume.
        labelled_by: As in `Episode`.
        video_frames: The video's length.
        video_bytes: Its file's size, or None if it is in shards.
        fps: Steps in a second.
        frames: The video's frame for each step, `(T,)`, increasing.
    """

    key: str
    labelled_by: dict[str, str]
    video_frames: int
    video_bytes: int | None
    fps: float
    frames: NDArray[np.int64]
    action_space: ActionSpace
    actions: Actions
    warnings: tuple[str, ...] = ()


@dataclass(frozen=True, eq=False)
class Stretched(Episode):
    """A labelled video with all of its frames, so that they keep their numbers.

    Attributes:
        between: The frames that are no step, `(T,)`. Each repeats the action before it.
    """

    between: NDArray[np.bool_] | None = None


def labels_path(video: Path) -> Path:
    return video.with_name(video.name + SUFFIX)


def write_labels(path: Path, labels: Labels) -> None:
    row = {"kind": _KIND, "format": FORMAT} | vars(labels)
    row["action_space"] = labels.action_space.definition
    row["frames"] = None if len(labels.frames) == labels.video_frames else labels.frames.tolist()
    row["actions"] = {head: indices.tolist() for head, indices in labels.actions.items()}
    write_text(path, json.dumps(row) + "\n")


def read_labels(path: Path) -> Labels:
    with expecting(path, "a usable file of labels", "Run `craftzoo label` again."):
        row = read_json(path)
        check_format(row, FORMAT, path, kind=_KIND)
        return _parse(row, path)


def _parse(row: dict[str, Any], path: Path) -> Labels:
    (space, actions), length = stored_actions(row, path), row["video_frames"]
    steps = length if row["frames"] is None else len(row["frames"])
    if any(len(indices) != steps for indices in actions.values()):
        raise ValueError(f"it does not have {steps} actions of each head")
    frames = np.arange(steps) if row["frames"] is None else _indices_below(row["frames"], length)
    if frames[0] != 0 or np.any(np.diff(frames) <= 0) or not 0 < row["fps"] < np.inf:
        raise ValueError("its frames do not increase from 0, or its rate is impossible")
    return Labels(
        key=row["key"],
        labelled_by={name: str(row["labelled_by"][name]) for name in ("checkpoint", "weights")},
        video_frames=length,
        video_bytes=row["video_bytes"],
        fps=float(row["fps"]),
        frames=frames,
        action_space=space,
        actions=actions,
        warnings=tuple(map(str, row["warnings"])),
    )


def stored_actions(row: dict[str, Any], path: Path) -> tuple[ActionSpace, Actions]:
    """The `action_space` and the `actions` that the file `path` holds in `row`."""
    with blamed_on(path):
        space = find_space(row["action_space"])
    stored = row["actions"]
    numbers = {head: np.array(stored[head], np.float32) for head in space.numbers}
    if not all(values.ndim == 1 and np.isfinite(values).all() for values in numbers.values()):
        raise ValueError("it has a continuous action that is not a list of finite numbers")
    return space, {h: _indices_below(stored[h], n) for h, n in space.heads.items()} | numbers


def _indices_below(values: object, limit: int) -> NDArray[np.int64]:
    array = np.asarray(values)
    if array.ndim != 1 or array.dtype.kind != "i" or array.min() < 0 or array.max() >= limit:
        raise ValueError(f"it has a list that is not of whole numbers from 0 to {limit - 1}")
    return array.astype(np.int64)


def read_labelled(path: Path) -> Episode:
    """A video with the labels beside it. Its steps are the frames that were labelled."""
    video, labels = VideoFrames(path), read_labels(labels_path(path))
    if (labels.video_frames, labels.video_bytes) != (len(video), path.stat().st_size):
        raise InputError(
            f"{path}: the video is not the one that {labels_path(path).name} was made for. Run "
            "`craftzoo label` again."
        )
    frames = PickedFrames(video, labels.frames)
    frames.timestamps = video.timestamps[np.append(labels.frames, len(video))]  # to its very end
    episode = Episode(
        name=path.name,
        frames=video if len(frames) == len(video) else frames,
        fps=labels.fps,
        action_space=labels.action_space,
        actions=labels.actions,
        idle=labels.action_space.is_idle(labels.actions),
        warnings=tuple(f"{path}: {warning}" for warning in labels.warnings),
        labelled_by=labels.labelled_by,
    )
    return check_idle_runs(episode, labels_path(path), None)


def stretch(video: Episode, labels: Labels, location: str) -> Stretched:
    """Give `labels` to a recording without actions, and keep every frame of it."""
    every = np.arange(len(video))
    steps = labels.frames.searchsorted(every, side="right") - 1
    actions = {head: indices[steps] for head, indices in labels.actions.items()}
    labelled = replace(
        video,
        fps=labels.fps if len(labels.frames) == len(video) else video.fps,
        action_space=labels.action_space,
        actions=actions,
        idle=labels.action_space.is_idle(actions),
        warnings=(*video.warnings, *(f"{location}: {warning}" for warning in labels.warnings)),
        labelled_by=labels.labelled_by,
    )
    return Stretched(**vars(labelled), between=labels.frames[steps] != every)
