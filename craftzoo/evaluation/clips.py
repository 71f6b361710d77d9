"""Reading the clips that prompt a policy from videos, recorded shards or exported skills."""

import warnings
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from craftzoo.agents.prompts import (
    CLIPS,
    MOST_FRAMES,
    Prompt,
    default_prompts,
    demonstrator_clips,
    excerpt,
)
from craftzoo.datamodules.clips import clip_steps
from craftzoo.datamodules.shards import Shards
from craftzoo.errors import InputError
from craftzoo.recordings.episode import Episode
from craftzoo.recordings.identity import identify
from craftzoo.recordings.reading import read
from craftzoo.recordings.resize import Image
from craftzoo.segmentation.table import TRUTH_NAME, check_made_from, read_identities, read_table
from craftzoo.skills.exports import PROMPTS_NAME, exported_prompts, prompts_of_skill
from craftzoo.worlds.tasks import Task

if TYPE_CHECKING:
    from craftzoo.zoo.policy import Policy


class _NotShown(InputError):
    """Recordings without the skill that was asked for."""


def skill_clips(
    recordings: str | Path, skills: Sequence[str], *, count: int = CLIPS, seed: int = 0
) -> dict[str, list[Image | Episode]]:
    """Draw clips of each skill at random from those in which the demonstrator achieved it.

    A clip `(T, H, W, 3)` is a true segment and the frame after it, which shows the result. If the
    recordings have state, it is an `Episode`.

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
            "`craftzoo record` or `craftzoo skills export`."
        )
    table = folder / TRUTH_NAME
    truth, identities, shards = read_table(table), read_identities(table), Shards(folder)
    clips: dict[str, list[Image | Episode]] = {}
    for skill in skills:
        found = [
            (name, segment)
            for name, segments in truth.items()
            for segment in segments
            if segment.label == skill and skill in segment.events
        ]
        if not found:
            raise _NotShown(f"{folder}: no recording shows {skill}. Record more episodes.")
        clips[skill] = []
        for index in np.random.default_rng(seed).permutation(len(found))[:count]:
            name, segment = found[index]
            episode = shards.read(name)
            check_made_from(table, name, identities.get(name), identify(episode), folder)
            steps = clip_steps(segment.first, segment.last, len(episode), MOST_FRAMES)
            clips[skill].append(excerpt(episode, steps))
    return clips


def held_out(prompts: str, trained_on: str | Path | None) -> bool | None:
    """Whether `prompts` shares no recording with `trained_on`. Warns if it does, or might."""
    if trained_on is None:
        warnings.warn(
            f"{prompts}: it is not known whether the policy was trained on these recordings. To "
            "check that, give its shards as `trained_on`.",
            stacklevel=1,
        )
        return None
    folder = Path(prompts).expanduser()
    shown = set(read_table(folder if (folder / PROMPTS_NAME).is_file() else folder / TRUTH_NAME))
    if seen := shown.intersection(Shards(trained_on).names):
        warnings.warn(
            f"{prompts}: the prompts are not held out, so the scores may be too high. "
            f"{len(seen):,} of their {len(shown):,} recordings, such as {min(seen)}, are in "
            f"{trained_on}, which it was fitted on. Record prompts with another `seed`.",
            stacklevel=1,
        )
    return not seen


def policy_prompts(
    policy: "Policy",
    kind: str,
    task: Task,
    paths: Sequence[str | Path],
    seed: int,
    texts: Sequence[str] = (),
) -> Sequence[Prompt]:
    """The `texts` or the clips in `paths`. If there are none, the task's `default_prompts`.

    A video or recording is one clip. A folder from `record` or `skills export` gives its clips of
    the task's event, and one skill's folder in an export gives all of its own.
    """
    # A policy that reads text sees clips through MineCLIP, which takes consecutive frames.
    thin, given = not policy.takes_text, list[Prompt](texts)
    for path in (Path(path).expanduser() for path in paths):
        given += (
            _folder_clips(path, task.event, seed, thin) if path.is_dir() else [_clip(path, thin)]
        )
    return given or default_prompts(task, kind, seed)


def _clip(path: Path, thin: bool) -> Prompt:
    """A long video is subsampled evenly. Without `thin`, only its end is kept."""
    length = len(episode := read(path))
    first = 0 if thin else max(length - MOST_FRAMES, 0)
    return excerpt(episode, clip_steps(first, length - 1, length, MOST_FRAMES))


def _folder_clips(folder: Path, event: str, seed: int, thin: bool = True) -> Sequence[Prompt]:
    if (folder.parent / PROMPTS_NAME).is_file():
        return [_clip(path, thin) for path in prompts_of_skill(folder)]
    if not (folder / PROMPTS_NAME).is_file():
        return skill_clips(folder, [event], seed=seed)[event]
    videos = exported_prompts(folder)
    if event not in videos:
        raise _NotShown(
            f"{folder}: it has no prompts for {event}, only for: {', '.join(videos) or 'none'}. "
            "Export more skills, or give `craftzoo play` the folder of one."
        )
    return [_clip(path, thin) for path in videos[event]]


def event_clips(
    task: Task, event: str, folders: Sequence[str | Path], seed: int
) -> Sequence[Prompt]:
    """Clips of one step of a long task, without the steps that lead to it. There may be none.

    They come from folders of `record`, or else from the demonstrator in other worlds.
    """
    clips: list[Prompt] = []
    for folder in folders:
        if not Path(folder).expanduser().is_dir():
            raise InputError(
                f"{folder}: not a folder. Each goal needs its own clips, so give a folder from "
                "`craftzoo record`."
            )
        with suppress(_NotShown):
            clips += _folder_clips(Path(folder).expanduser(), event, seed)
    if folders or event not in task.world_class.events:
        return clips
    return demonstrator_clips(replace(task, event=event), seed, last_skill=True)
