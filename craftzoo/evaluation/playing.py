"""Playing one task to a folder of metrics and videos, or many tasks under many prompts."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from craftzoo.agents.prompts import Prompt
from craftzoo.agents.rollout import Agent, EpisodeSlot, Outcome, Watcher, rollout
from craftzoo.errors import InputError
from craftzoo.evaluation.rates import summarise
from craftzoo.evaluation.saving import save_recording, save_video, staged_videos
from craftzoo.io.files import owning, write_json
from craftzoo.io.metrics_file import FORMAT, METRICS_NAME
from craftzoo.io.ownership import remove
from craftzoo.progress import Progress, silent
from craftzoo.worlds.tasks import Task
from craftzoo.worlds.world import world_seeds

if TYPE_CHECKING:  # The demonstrator plays without importing PyTorch.
    from craftzoo.zoo.policy import Policy

VIDEO_FOLDER = "videos"


def check_numbers(*, episodes: int, seed: int, videos: int = 0) -> None:
    """Refuse bad values at once, before a large model is loaded."""
    world_seeds("play", seed, episodes)
    if videos < 0:
        raise InputError(f"`videos` must be 0 or more, not {videos}.")


def play_to_folder(
    task: Task,
    agent: Agent,
    out: str | Path,
    settings: Mapping[str, Any],
    *,
    episodes: int,
    seed: int,
    videos: int,
    record: Path | None = None,
    batch_size: int = 32,
    progress: Progress = silent,
) -> dict[str, Any]:
    """`play` for an agent that is already made. `settings` describe it in `metrics.json`."""
    settings = {"task": task.to_json(), **settings, "episodes": episodes, "seed": seed}
    folder = Path(out).expanduser()
    if not task.world_class.has_frames:
        videos = 0
        if record:
            raise InputError(
                f"{task.name} has no picture to save. Give it one, or use `craftzoo record`."
            )
    with owning(folder), staged_videos(folder / VIDEO_FOLDER) as (staging, publish):

        def watchers(slot: EpisodeSlot) -> list[Watcher]:
            path = staging / f"episode-{slot.number:03d}.mp4"
            found = [save_video(path, slot)] if slot.number < videos else []
            return found + ([save_recording(record, settings, slot)] if record else [])

        outcomes = rollout(
            task,
            agent,
            episodes=episodes,
            seed=seed,
            batch_size=batch_size,
            progress=progress,
            watchers=watchers,
        )
        metrics = {
            "format": FORMAT,
            **summarise(task, outcomes),
            **getattr(agent, "summary", dict)(),
            **({"lost": episodes - len(outcomes)} if len(outcomes) < episodes else {}),
            "settings": settings,
            "outcomes": [_row(task, outcome) for outcome in outcomes],
        }
        remove(folder / METRICS_NAME)  # Old metrics must never lie beside new videos.
        publish()
        write_json(folder / METRICS_NAME, metrics)
    return metrics


def play_matrix(
    policy: "Policy",
    tasks: Sequence[Task],
    prompts: Mapping[str, Sequence[Prompt] | None],
    *,
    guidance: float | None = None,
    episodes: int = 30,
    seed: int = 0,
    keep: int = 0,
    batch_size: int = 32,
    progress: Progress = silent,
) -> dict[str, dict[str, list[Outcome]]]:
    """Play every task under every prompt. Returns the outcomes by task name, then prompt name.

    Within a task, every prompt meets the same starts and the same random draws. Episode n takes
    number `n % len(prompt)` of its prompt's clips or texts, and None is no goal. `guidance` is
    that of `PolicyAgent`, and the other arguments are those of `rollout`.
    """
    from craftzoo.agents.policy import PolicyAgent, check_fit
    from craftzoo.zoo.layers.modes import eval_mode

    for task in tasks:
        check_fit(policy, task)
    matrix: dict[str, dict[str, list[Outcome]]] = {task.name: {} for task in tasks}
    with eval_mode(policy):
        agents = {
            name: PolicyAgent(policy, prompts=prompt, guidance=guidance)
            for name, prompt in prompts.items()
        }
        cells = [(task, name) for task in tasks for name in agents]
        for done, (task, name) in enumerate(cells, start=1):
            matrix[task.name][name] = rollout(
                task, agents[name], episodes=episodes, seed=seed, keep=keep, batch_size=batch_size
            )
            progress("Playing", done, len(cells))
    return matrix


def _row(task: Task, outcome: Outcome) -> dict[str, Any]:
    row = {name: getattr(outcome, name) for name in ("seed", "steps", "events", "success_step")}
    if task.gymnasium:
        row |= {"best_reward": outcome.best_reward, "return": outcome.total_reward}
    return row | ({"notes": outcome.notes} if outcome.notes else {})
