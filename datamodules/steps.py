"""All of an episode but its frames, as JSON. Samples and a shard's index share this form."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from craftzoo.actions import find_space
from craftzoo.errors import InputError
from craftzoo.recordings.episode import Episode
from craftzoo.recordings.frames import Frames

_ARRAYS = {"camera": np.float64, "idle": np.bool_, "gui": np.bool_, "rewards": np.float32}


def check_steps(episode: Episode) -> None:
    """Refuse an episode whose parts do not line up, which training would meet much later."""
    heads = episode.action_space.heads if episode.action_space else {}
    faults = ["no frames"] if len(episode) == 0 else []
    if heads.keys() != episode.actions.keys():
        faults.append(f"the heads {list(episode.actions)} in place of {list(heads)}")
    for name, array in (*episode.actions.items(), *((n, getattr(episode, n)) for n in _ARRAYS)):
        if array is not None and len(array) != len(episode):
            faults.append(f"{len(episode)} frames and {len(array)} steps of {name}")
    for head, indices in episode.actions.items():
        if head in heads and np.any((indices < 0) | (indices >= heads[head])):
            faults.append(f"an action of head {head} outside 0 to {heads[head] - 1}")
    if faults:
        raise InputError(f"{episode.name}: the recording has {faults[0]}. Mend it or leave it out.")


def steps_to_json(episode: Episode, steps: range) -> dict[str, Any]:
    def part(array: Any) -> Any:
        return None if array is None else array[steps.start : steps.stop].tolist()

    space = episode.action_space
    return {
        "name": episode.name,
        "first": steps.start,
        "steps": len(steps),
        "fps": float(episode.fps),
        "action_space": space and {"name": space.name, "heads": dict(space.heads)},
        "actions": {head: part(indices) for head, indices in episode.actions.items()},
        **{name: part(getattr(episode, name)) for name in _ARRAYS},
        "events": [[step, episode.events[step]] for step in steps if step in episode.events],
        **({"labelled_by": dict(episode.labelled_by)} if episode.labelled_by else {}),
    }


def episode_from_json(row: Mapping[str, Any], frames: Frames) -> Episode:
    space = row["action_space"] and find_space(row["action_space"]["name"])
    if space and dict(space.heads) != row["action_space"]["heads"]:
        raise InputError(
            f"It was packed when the action space {space.name} had the heads "
            f"{row['action_space']['heads']}, not {dict(space.heads)}. Pack it again."
        )
    arrays: dict[str, Any] = {
        name: np.array(row[name], kind) for name, kind in _ARRAYS.items() if row[name] is not None
    }
    return Episode(
        name=row["name"],
        frames=frames,
        fps=row["fps"],
        action_space=space,
        actions={head: np.array(indices, np.int64) for head, indices in row["actions"].items()},
        events={step: tuple(names) for step, names in row["events"]},
        warnings=tuple(row["warnings"]),
        labelled_by=row.get("labelled_by"),
        **arrays,
    )
