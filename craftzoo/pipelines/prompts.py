"""Clips and texts that tell a policy what to do."""

import warnings
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from craftzoo.agents.rollout import DemonstratorAgent, EpisodeSlot, rollout
from craftzoo.datamodules.clips import clip_steps
from craftzoo.datamodules.shards import Shards
from craftzoo.errors import InputError
from craftzoo.pipelines.record import TRUTH_NAME
from craftzoo.recordings.identity import identify
from craftzoo.recordings.reading import read
from craftzoo.recordings.resize import Image
from craftzoo.segmentation.table import check_made_from, read_identities, read_table
from craftzoo.skills.exports import PROMPTS_NAME, exported_prompts
from craftzoo.worlds import find_world
from craftzoo.worlds.tasks import Task
from craftzoo.worlds.world import SEEDS

if TYPE_CHECKING:
    from craftzoo.zoo.policy import Policy

__all__ = ["skill_clips"]

_CLIPS = 8
_MOST_FRAMES = 128  # of a clip. Longer ones are thinned evenly, so that any video fits in memory.


class _NotShown(InputError):
    """Recordings without the skill that was asked for."""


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
            "`craftzoo record` or `craftzoo skills export`."
        )
    table = folder / TRUTH_NAME
    truth, identities, shards = read_table(table), read_identities(table), Shards(folder)
    clips: dict[str, list[Image]] = {}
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
            frames = episode.frames
            steps = clip_steps(segment.first, segment.last, len(frames), _MOST_FRAMES)
            clips[skill].append(frames.stack(steps))
    return clips


def held_out(prompts: str, trained_on: str | Path | None) -> bool | None:
    """Whether no recording of `prompts` has a name in `trained_on`. Unless so, it warns."""
    if trained_on is None:
        warnings.warn(
            f"{prompts}: it is not known whether the policy was trained on these recordings. To "
            "check that, give its shards as --trained_on.",
            stacklevel=1,
        )
        return None
    folder = Path(prompts).expanduser()
    shown = set(read_table(folder if (folder / PROMPTS_NAME).is_file() else folder / TRUTH_NAME))
    if seen := shown.intersection(Shards(trained_on).names):
        warnings.warn(
            f"{prompts}: the prompts are not held out, so the scores may flatter the policy. "
            f"{len(seen):,} of their {len(shown):,} recordings, such as {min(seen)}, are in "
            f"{trained_on}, which it was fitted on. Record prompts with another --seed.",
            stacklevel=1,
        )
    return not seen


def goal_kind(policy: "Policy", asked: str | None, *, clips: bool, texts: bool = False) -> str:
    """`video`, `text` or `none`: as asked, or as the prompts imply, or as the policy prefers."""
    if asked not in (None, "text", "video", "none"):
        raise InputError(f"Unknown goal {asked!r}. Choose text, video or none.")
    given = {kind for kind, there in (("video", clips), ("text", texts), (asked, asked)) if there}
    if len(given) > 1:
        kinds = " and ".join(sorted(map(str, given)))
        raise InputError(f"The options ask for two kinds of goal, {kinds}. Choose one.")
    usual = "text" if policy.takes_text else "video" if policy.takes_goal else "none"
    kind = str(given.pop()) if given else usual
    if kind == "text" and not policy.takes_text:
        raise InputError(f"{type(policy).__name__} reads no text. Use a policy such as STEVE-1.")
    return kind


def policy_prompts(
    policy: "Policy",
    kind: str,
    task: Task,
    paths: Sequence[str | Path],
    seed: int,
    texts: Sequence[str] = (),
) -> Sequence[Image | str]:
    """The prompts of a `goal_kind` for a task: those given, or else the task's own."""
    from craftzoo.agents.policy import task_text

    if kind == "text":
        return list(texts) or [task_text(task)]
    # A policy that reads text sees clips through MineCLIP, which takes consecutive frames.
    return task_prompts(task, paths, seed, thin=not policy.takes_text) if kind == "video" else []


def task_prompts(
    task: Task, paths: Sequence[str | Path], seed: int, *, thin: bool = True
) -> list[Image]:
    """Each video or recording as one clip, and clips of the task from each folder.

    A folder is from `record` or from `skills export`. With no paths, the demonstrator is filmed
    doing the task. A long video is thinned evenly, or without `thin`, cut down to its end.
    """
    if not paths:
        return _film_demonstrator(task, seed)
    clips = []
    for path in (Path(path).expanduser() for path in paths):
        clips += (
            _folder_clips(path, task.event, seed, thin) if path.is_dir() else [_clip(path, thin)]
        )
    return clips


def _clip(path: Path, thin: bool) -> Image:
    frames = read(path).frames
    first, last = 0 if thin else max(len(frames) - _MOST_FRAMES, 0), len(frames) - 1
    return frames.stack(clip_steps(first, last, len(frames), _MOST_FRAMES))


def _folder_clips(folder: Path, event: str, seed: int, thin: bool = True) -> list[Image]:
    if not (folder / PROMPTS_NAME).is_file():
        return skill_clips(folder, [event], seed=seed)[event]
    videos = exported_prompts(folder)
    if event not in videos:
        raise _NotShown(
            f"{folder}: it has no prompts for {event}, only for: {', '.join(videos) or 'none'}. "
            "Export more skills, or give `craftzoo play` the videos of one."
        )
    return [_clip(path, thin) for path in videos[event]]


def event_clips(task: Task, event: str, folders: Sequence[str | Path], seed: int) -> list[Image]:
    """Clips of one step of a long task, without the steps that lead to it. There may be none.

    They come from folders of `record`, or else from the demonstrator, filmed in other worlds.
    """
    clips: list[Image] = []
    for folder in folders:
        if not Path(folder).expanduser().is_dir():
            raise InputError(
                f"{folder}: not a folder. Each goal needs its own clips, so give a folder from "
                "`craftzoo record`."
            )
        with suppress(_NotShown):
            clips += _folder_clips(Path(folder).expanduser(), event, seed)
    if folders or event not in find_world(task.world).events:
        return clips
    step, other_seed = replace(task, event=event, ends_on_success=True), SEEDS - 1 - seed
    for done in rollout(step, _SkillClock(), episodes=_CLIPS, seed=other_seed, keep=_CLIPS):
        if done.success_step and done.frames is not None:
            first, last = min(done.notes["began"], done.steps - 1), done.steps - 1
            clips.append(done.frames[clip_steps(first, last, done.steps + 1, _MOST_FRAMES)])
    return clips


class _SkillClock(DemonstratorAgent):
    """Notes the step at which the demonstrator's last skill `began`."""

    def begin(self, task: Task, seats: Sequence[EpisodeSlot]) -> None:
        super().begin(task, seats)
        self._seats, self._step = seats, 0

    def act(self, rows: Sequence[int], frames: Image) -> Sequence[Any]:
        actions = super().act(rows, frames)
        for row in rows:
            notes, skill = self._seats[row].notes, self._scripts[row].skill
            if notes.get("skill") != skill:
                notes.update(skill=skill, began=self._step)
        self._step += 1
        return actions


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
