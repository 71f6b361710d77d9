"""All of an episode but its frames, as JSON. Samples and a shard's index share this form."""

from base64 import b64decode, b64encode
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from craftzoo.actions import ActionSpace, find_space
from craftzoo.errors import InputError
from craftzoo.recordings.checks import NUMBER_KINDS, check_episode
from craftzoo.recordings.episode import Episode
from craftzoo.recordings.frames import Frames

_ARRAYS = {"camera": np.float64, "idle": np.bool_, "gui": np.bool_, "rewards": np.float32}


def steps_to_json(episode: Episode, steps: range) -> dict[str, Any]:
    def part(array: Any) -> Any:
        return None if array is None else array[steps.start : steps.stop].tolist()

    times, state = episode.times, episode.state
    even = np.array_equal(times, np.arange(len(times)) / episode.fps)
    additions = {  # Left out when empty, so that a recording without them keeps its bytes.
        "times": None if even else times[steps.start : steps.stop + 1].tolist(),
        "labelled_by": dict(episode.labelled_by or {}),
        "instructions": [
            [first, last, text]
            for first, last, text in episode.instructions
            if first < steps.stop and last >= steps.start
        ],
        "annotations": {
            name: _array_to_json(array[steps.start : steps.stop])
            for name, array in episode.annotations.items()
        },
        "state": None if state is None else _array_to_json(state[steps.start : steps.stop]),
        "state_names": episode.state_names,
    }
    return {
        "name": episode.name,
        "first": steps.start,
        "steps": len(steps),
        "fps": float(episode.fps),
        "action_space": episode.action_space and _space_to_json(episode.action_space),
        "actions": {head: part(indices) for head, indices in episode.actions.items()},
        **{name: part(getattr(episode, name)) for name in _ARRAYS},
        "events": [[step, episode.events[step]] for step in steps if step in episode.events],
        **{name: value for name, value in additions.items() if value},
    }


def episode_from_json(row: Mapping[str, Any], frames: Frames) -> Episode:
    arrays: dict[str, Any] = {
        name: np.array(row[name], kind) for name, kind in _ARRAYS.items() if row[name] is not None
    }
    if "times" in row:
        frames.timestamps = np.array(row["times"], np.float64)
    space = row["action_space"] and _space_from_json(row["action_space"])
    episode = Episode(
        name=row["name"],
        frames=frames,
        fps=row["fps"],
        action_space=space,
        actions={head: np.array(a, space.dtype(head)) for head, a in row["actions"].items()},
        events={step: tuple(names) for step, names in row["events"]},
        warnings=tuple(map(str, row["warnings"])),
        labelled_by=row.get("labelled_by"),
        instructions=tuple(
            (first, last, text) for first, last, text in row.get("instructions", ())
        ),
        annotations={
            name: _array_from_json(array) for name, array in row.get("annotations", {}).items()
        },
        state=_array_from_json(row["state"]) if "state" in row else None,
        state_names=tuple(row.get("state_names", ())),
        **arrays,
    )
    return check_episode(episode)


def _space_to_json(space: ActionSpace) -> dict[str, Any]:
    row: dict[str, Any] = {"name": space.name, "heads": dict(space.heads)}
    return row if space.definition == space.name else row | {"game": space.definition}


def _space_from_json(row: Mapping[str, Any]) -> ActionSpace:
    space = find_space(row.get("game", row["name"]))
    if dict(space.heads) != row["heads"]:
        raise InputError(
            f"It was packed when the action space {space.name} had the heads {row['heads']}, not "
            f"{dict(space.heads)}. Pack it again."
        )
    return space


def _array_to_json(array: NDArray[Any]) -> dict[str, Any]:
    """Raw bytes, because wide arrays are slow to read as lists."""
    data = b64encode(array.tobytes()).decode()
    return {"dtype": array.dtype.str, "shape": array.shape, "base64": data}


def _array_from_json(row: Mapping[str, Any]) -> NDArray[Any]:
    kind = np.dtype(row["dtype"])
    if kind.kind not in NUMBER_KINDS:
        raise ValueError(f"an array has the type {kind}")
    flat = np.frombuffer(b64decode(row["base64"]), kind)
    return flat.reshape(row["shape"]).astype(kind.newbyteorder("="))
