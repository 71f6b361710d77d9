"""Every task under every prompt: whether a policy does what it is shown, and not the rest."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from craftzoo.agents.following import following_scores, share_of_reference
from craftzoo.agents.rollout import DemonstratorAgent, Outcome, rollout
from craftzoo.checkpoints.loading import load
from craftzoo.errors import InputError
from craftzoo.files import owning, replacing, write_json, write_text
from craftzoo.pipelines.play import METRICS_NAME, play_matrix
from craftzoo.pipelines.prompts import task_prompts
from craftzoo.progress import Progress, silent
from craftzoo.recordings.resize import Image
from craftzoo.reports import following
from craftzoo.reports.page import REPORT_NAME, render_page
from craftzoo.reports.pictures import animation
from craftzoo.worlds import find_world
from craftzoo.worlds.tasks import Task, load_task, task_names

FORMAT = 1


def matrix(
    tasks: Sequence[str],
    out: Path,
    *,
    checkpoint: str,
    prompts: str | None = None,
    baseline: str | None = None,
    episodes: int = 30,
    seed: int = 0,
    progress: Progress = silent,
) -> dict[str, Any]:
    """Write `metrics.json`, a page, and the first episode of each task beside its prompt.

    Args:
        tasks: Names or YAML files. A world's name stands for all of its shipped tasks.
        out: The folder to write to.
        checkpoint: A policy that takes a video as its goal.
        prompts: A folder from `craftzoo record` that the policy was not trained on. By default,
            the demonstrator is filmed in other worlds.
        baseline: A policy that takes no goal, to play the same worlds.
        episodes: How many for each task and prompt.
        seed: Chooses the worlds, the clips and the sampled actions.
        progress: Told of each task and prompt that is done.
    """
    loaded = _load_tasks(tasks)
    if prompts and not Path(prompts).expanduser().is_dir():
        raise InputError(f"{prompts}: not a folder. Give one from `craftzoo record`.")
    policy, unprompted = load(checkpoint), load(baseline) if baseline else None
    clips = {task.event: task_prompts(task, [prompts] if prompts else [], seed) for task in loaded}
    same: dict[str, Any] = {"episodes": episodes, "seed": seed}
    with owning(out):
        played = play_matrix(policy, loaded, clips, keep=1, progress=progress, **same)
        scripted = [rollout(task, DemonstratorAgent(), **same) for task in loaded]
        reference = np.array([_counts(*pair) for pair in zip(loaded, scripted, strict=True)])
        counts = np.array([[_counts(t, cell) for cell in played[t.name].values()] for t in loaded])
        scores = following_scores(counts, reference)
        rows = [
            {
                "name": task.name,
                "event": task.event,
                "demonstrator": float(reference[row].mean()),
                "by_prompt": dict(zip(clips, counts[row].mean(axis=1).tolist(), strict=True)),
                "success_rate": float((counts[row, row] > 0).mean()),
            }
            for row, task in enumerate(loaded)
        ]
        if unprompted is not None:
            alone = play_matrix(unprompted, loaded, {"": None}, **same)
            free = np.array([_counts(task, alone[task.name][""]) for task in loaded])
            scores["no_prompt"] = share_of_reference(free, reference)
            for entry, task_counts in zip(rows, free, strict=True):
                entry["no_prompt"] = float(task_counts.mean())

        settings = {"checkpoint": checkpoint, "prompts": prompts, "baseline": baseline, **same}
        metrics = {"format": FORMAT, "scores": scores, "tasks": rows, "settings": settings}
        (out / METRICS_NAME).unlink(missing_ok=True)  # It must not stand beside newer films.
        _write_films(out, loaded, clips, played)
        write_json(out / METRICS_NAME, metrics)
        page = render_page("Following prompts", [following.section(metrics, out)])
        write_text(out / REPORT_NAME, page)
    return metrics


def _load_tasks(names: Sequence[str]) -> list[Task]:
    tasks = [
        load_task(found)
        for name in names
        for found in [task for task in task_names() if task.startswith(f"{name}/")] or [name]
    ]
    if len({task.event for task in tasks}) < max(len(tasks), 2):
        raise InputError(
            "A matrix needs two or more tasks, each with an event of its own, not "
            f"{', '.join(task.event for task in tasks)}. For one task, use `craftzoo play`."
        )
    return tasks


def _counts(task: Task, outcomes: Sequence[Outcome]) -> list[float]:
    return [float(outcome.events[task.event]) for outcome in outcomes]


def _write_films(
    out: Path,
    tasks: Sequence[Task],
    clips: Mapping[str, Sequence[Image]],
    played: Mapping[str, Mapping[str, Sequence[Outcome]]],
) -> None:
    for row, task in enumerate(tasks):
        films = clips[task.event][0], played[task.name][task.event][0].frames
        for path, frames in zip(following.film_paths(out, row), films, strict=True):
            assert frames is not None
            with replacing(path) as temporary:
                temporary.write_bytes(animation(frames, find_world(task.world).fps))
