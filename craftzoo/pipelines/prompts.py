"""Clips that tell a policy what to do."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from craftzoo.agents.rollout import DemonstratorAgent, rollout
from craftzoo.datamodules.clips import clip_steps
from craftzoo.datamodules.shards import Shards
from craftzoo.errors import InputError
from craftzoo.pipelines.record import TRUTH_NAME
from craftzoo.recordings.reading import read
from craftzoo.recordings.resize import Image
from craftzoo.segmentation.table import read_table
from craftzoo.worlds.tasks import Task
from craftzoo.worlds.world import SEEDS

__all__ = ["skill_clips"]

_CLIPS = 8
_MOST_FRAMES = 128  # of a clip. Longer ones are thinned evenly, so that any video fits in memory.


def skill_clips(
    recordings: str | Path, skills: Sequence[str], *, count: int = _CLIPS, seed: int = 0
) -> dict[str, list[Image]]:
    """Draw clips of each skill at random from those in which the demonstrator achieved it.

    A clip `(T, H, W, 3)` is a true segment and the frame after it, which shows the result.

    Args:
        recordings: A folder from `craftzoo record` that the policy was not trained on.
        skills: Labels in its `truth.jsonl`.
        count: The most clips of each skill.
        seed: Chooses the clips. Those of one skill do not depend on the other skills asked for.
    """
    folder = Path(recordings).expanduser()
    if not (folder / TRUTH_NAME).is_file():
        raise InputError(
            f"{folder}: it has no {TRUTH_NAME} to find clips by. Give a folder from "
            "`craftzoo record`, or a video."
        )
    truth, shards = read_table(folder / TRUTH_NAME), Shards(folder)
    clips: dict[str, list[Image]] = {}
    for skill in skills:
        found = [
            (name, segment)
            for name, segments in truth.items()
            for segment in segments
            if segment.label == skill and skill in segment.events
        ]
        if not found:
            raise InputError(f"{folder}: no recording shows {skill}. Record more episodes.")
        clips[skill] = []
        for index in np.random.default_rng(seed).permutation(len(found))[:count]:
            name, segment = found[index]
            frames = shards.read(name).frames
            steps = clip_steps(segment.first, segment.last, len(frames), _MOST_FRAMES)
            clips[skill].append(frames.stack(steps))
    return clips


def task_prompts(task: Task, paths: Sequence[str | Path], seed: int) -> list[Image]:
    """Each video or recording as one clip, and clips of the task from each folder of `record`.

    With no paths, the demonstrator is filmed doing the task.
    """
    if not paths:
        return _film_demonstrator(task, seed)
    clips = []
    for path in (Path(path).expanduser() for path in paths):
        if path.is_dir():
            clips += skill_clips(path, [task.event], seed=seed)[task.event]
        else:
            frames = read(path).frames
            clips.append(frames.stack(clip_steps(0, len(frames) - 1, len(frames), _MOST_FRAMES)))
    return clips


def _film_demonstrator(task: Task, seed: int) -> list[Image]:
    """Clips up to its first success, in worlds that are neither recorded nor played with `seed`."""
    other_seed = SEEDS - 1 - seed
    clips = [
        outcome.frames[clip_steps(0, outcome.success_step - 1, outcome.steps + 1, _MOST_FRAMES)]
        for outcome in rollout(
            task, DemonstratorAgent(), episodes=_CLIPS, seed=other_seed, keep=_CLIPS
        )
        if outcome.success_step and outcome.frames is not None
    ]
    if not clips:
        raise InputError(
            f"The demonstrator failed {task.name} in all of {_CLIPS} worlds, so there is no clip "
            "to show the policy. Give a prompt."
        )
    return clips
