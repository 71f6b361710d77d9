"""Choosing a policy's kind of goal, and making prompts for it from a task alone."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from craftzoo.agents.rollout import DemonstratorAgent, EpisodeSlot, rollout
from craftzoo.datamodules.clips import clip_steps
from craftzoo.errors import InputError
from craftzoo.recordings.episode import Episode
from craftzoo.recordings.resize import Image
from craftzoo.segmentation.words.captions import plain_words
from craftzoo.worlds.tasks import Task
from craftzoo.worlds.world import SEEDS

if TYPE_CHECKING:  # The demonstrator plays without importing PyTorch.
    from craftzoo.zoo.policy import Policy

Prompt = Image | Episode | str
"""A clip `(T, H, W, 3)` or a short episode that shows what to do, or text that says it."""

CLIPS = 8
MOST_FRAMES = 128  # Longer clips are subsampled evenly, so that any video fits in memory.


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


def excerpt(episode: Episode, steps: Sequence[int]) -> Image | Episode:
    """Some steps of a recording as a prompt: its frames, or an episode if it has state too."""
    if episode.state is None:
        return episode.frames.stack(steps)
    frames: Any = episode.frames.stack(steps) if episode.has_frames else None
    state = episode.state[list(steps)]
    return Episode(episode.name, frames, episode.fps, state=state, state_names=episode.state_names)


def task_text(task: Task) -> str:
    """What a model that reads text is told by default."""
    return task.text or plain_words(task.event)


def default_prompts(task: Task, kind: str, seed: int) -> Sequence[Prompt]:
    """The task's text, clips of its demonstrator, or nothing, according to the `goal_kind`."""
    if kind != "video":
        return [task_text(task)] if kind == "text" else []
    if not task.world_class.has_demonstrator():
        raise InputError(
            f"The policy follows a clip, and {task.name} has no demonstrator to make one. Give it "
            "a prompt: a recording, or a skill's folder from `craftzoo skills export`."
        )
    if clips := demonstrator_clips(task, seed):
        return clips
    raise InputError(
        f"The demonstrator failed {task.name} in all of {CLIPS} worlds, so there is no clip "
        "to show the policy. Give a prompt."
    )


def demonstrator_clips(task: Task, seed: int, *, last_skill: bool = False) -> list[Image]:
    """Clips that end at the demonstrator's first success, from worlds that `seed` never plays.

    With `last_skill`, a clip leaves out the skills that came before the successful one.
    """
    task.world_class.check_demonstrator()
    agent = _SkillTimer() if last_skill else DemonstratorAgent()
    task, clips = replace(task, ends_on_success=True), []
    for outcome in rollout(task, agent, episodes=CLIPS, seed=SEEDS - 1 - seed, keep=CLIPS):
        if outcome.success_step and outcome.frames is not None:
            first, last = outcome.notes.get("began", 0), outcome.steps - 1
            clips.append(outcome.frames[clip_steps(first, last, outcome.steps + 1, MOST_FRAMES)])
    return clips


class _SkillTimer(DemonstratorAgent):
    """Notes the step at which the demonstrator's latest skill `began`."""

    def begin(self, task: Task, slots: Sequence[EpisodeSlot]) -> None:
        super().begin(task, slots)
        self._slots, self._step = slots, 0

    def act(self, rows: Sequence[int], frames: Image) -> Sequence[Any]:
        actions = super().act(rows, frames)
        for row in rows:
            notes, skill = self._slots[row].notes, self._scripts[row].skill
            if notes.get("skill") != skill:
                notes.update(skill=skill, began=self._step)
        self._step += 1
        return actions
