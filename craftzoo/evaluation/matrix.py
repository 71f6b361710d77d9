"""Every task under every prompt: whether a policy does what it is shown, and not the rest."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from craftzoo.agents.prompts import Prompt, goal_kind
from craftzoo.agents.rollout import DemonstratorAgent, Outcome, rollout
from craftzoo.errors import InputError, blamed_on
from craftzoo.evaluation.clips import held_out, policy_prompts
from craftzoo.evaluation.following import following_scores, right_and_wrong, share_of_reference
from craftzoo.evaluation.players import load_policy_for
from craftzoo.evaluation.playing import check_numbers, play_matrix
from craftzoo.io.files import owning, write_bytes, write_json
from craftzoo.io.metrics_file import FORMAT, METRICS_NAME
from craftzoo.io.ownership import remove
from craftzoo.progress import Progress, silent
from craftzoo.recordings.episode import Episode
from craftzoo.reports import following
from craftzoo.reports.page import write_report
from craftzoo.reports.pictures import animation
from craftzoo.worlds.tasks import Task, load_task, task_names

if TYPE_CHECKING:  # A mistake is refused before PyTorch loads.
    from craftzoo.zoo.policy import Policy


def matrix(
    tasks: Sequence[str],
    out: str | Path,
    *,
    checkpoint: str,
    model_class: str | type | None = None,
    model_file: str | None = None,
    prompts: str | None = None,
    trained_on: str | Path | None = None,
    goal: str | None = None,
    guidance: float | None = None,
    sweep: Sequence[float] = (),
    mineclip: str | None = None,
    prior: str | None = None,
    baseline: str | None = None,
    baseline_class: str | type | None = None,
    wrong_prompts: str = "all",
    episodes: int = 30,
    seed: int = 0,
    device: str = "cpu",
    progress: Progress = silent,
) -> dict[str, Any]:
    """Write `metrics.json`, a page, and the first episode of each task beside its prompt.

    Args:
        tasks: Names or YAML files. A world's name stands for its shipped atomic tasks.
        out: The folder to write to.
        checkpoint: A policy that takes video or text as its goal.
        model_class: The policy's class or class path, if it is a class of your own.
        model_file: OpenAI's `.model` file, if its name differs from that of the weights.
        prompts: A folder from `craftzoo record` that the policy was not trained on, or from
            `craftzoo skills export`. By default, clips of the demonstrator in other worlds.
        trained_on: The shards that the policy was fitted on, to check the `prompts` against.
        goal: `text` or `video`. By default, text if the policy reads it and there are no `prompts`.
        guidance: The scale of classifier-free guidance. By default, the policy's own.
        sweep: More scales, at which each task is played under its own prompt alone.
        mineclip: STEVE-1's MineCLIP, if its checkpoint holds none.
        prior: STEVE-1's prior, if its checkpoint holds none.
        baseline: A policy that takes no goal, to play the same worlds. By default, the policy
            itself with no goal, if it can play that way.
        baseline_class: As `model_class`, for the baseline.
        wrong_prompts: `all` plays every wrong prompt in every world. `mixed` plays only one of them
            in each world, which is as quick as playing the right prompt.
        episodes: How many for each task and prompt.
        seed: Chooses the worlds, the clips and the sampled actions.
        device: Where the policies run, as PyTorch names it.
        progress: Called after each task and prompt.
    """
    loaded, out = check_tasks(tasks, prompts), Path(out).expanduser()
    check_numbers(episodes=episodes, seed=seed)
    if trained_on and not prompts:
        raise InputError("`trained_on` only serves to check `prompts`. Give both or neither.")
    from craftzoo.agents.policy import check_prompted, guidance_of

    files = {"model_file": model_file, "mineclip": mineclip, "prior": prior}
    policy = load_policy_for(loaded, checkpoint, device, model_class=model_class, **files)
    with blamed_on(checkpoint):
        check_prompted(policy, prompted=True)
        goal, paths = goal_kind(policy, goal, clips=bool(prompts)), [prompts] if prompts else []
        guidance, *scales = (guidance_of(policy, scale) for scale in (guidance, *sweep))
    unprompted = None if policy.guidance is None else policy
    if baseline:
        unprompted = load_policy_for(loaded, baseline, device, model_class=baseline_class)
    if unprompted is not None and unprompted.takes_goal and unprompted.guidance is None:
        raise InputError(f"{baseline}: it needs a goal, so it cannot be `baseline`. Give a VPT.")
    clips = {task.event: policy_prompts(policy, goal, task, paths, seed) for task in loaded}
    checked = {"held_out": held_out(prompts, trained_on)} if prompts else {}
    same: dict[str, Any] = {"episodes": episodes, "seed": seed}
    with owning(out):
        scripted = [rollout(task, DemonstratorAgent(), **same) for task in loaded]
        reference = np.array([_counts(*pair) for pair in zip(loaded, scripted, strict=True)])
        play = _play_mixed if wrong_prompts == "mixed" else play_matrix
        played = play(policy, loaded, clips, guidance=guidance, keep=1, progress=progress, **same)
        counts = np.array(
            [_by_world(t, played[t.name], s) for t, s in zip(loaded, scripted, strict=True)]
        )
        scores = following_scores(counts, reference)
        right, wrong = right_and_wrong(counts)
        rows = [
            {
                "name": task.name,
                "event": task.event,
                "text": clips[task.event][0] if goal == "text" else None,
                "demonstrator": float(reference[row].mean()),
                "by_prompt": {
                    name: float(np.mean(_counts(task, cell))) if cell else None
                    for name, cell in played[task.name].items()
                },
                "success_rate": float((right[row] > 0).mean()),
                "by_world": {
                    "right_prompt": right[row].tolist(),
                    "wrong_prompts": wrong[row].tolist(),
                    "demonstrator": reference[row].tolist(),
                },
            }
            for row, task in enumerate(loaded)
        ]
        if unprompted is not None:
            free = np.array([_own_counts(unprompted, t, None, None, same) for t in loaded])
            scores["no_prompt"] = share_of_reference(free, reference)
            for entry, task_counts in zip(rows, free, strict=True):
                entry["no_prompt"] = float(task_counts.mean())
        swept = []
        for done, scale in enumerate(scales, start=1):
            own = np.array([_own_counts(policy, t, clips[t.event], scale, same) for t in loaded])
            score = share_of_reference(own, reference)
            swept.append({"guidance": scale, **score, "counts": own.mean(axis=1).tolist()})
            progress("Guidance", done, len(scales))

        settings = {"checkpoint": checkpoint, "prompts": prompts, "baseline": baseline, **same}
        settings |= {"goal": goal, "guidance": guidance, "wrong_prompts": wrong_prompts, **checked}
        metrics = {"format": FORMAT, "scores": scores, "tasks": rows, "sweep": swept}
        metrics["settings"] = settings
        remove(out / METRICS_NAME)  # Old metrics must never lie beside new videos.
        _write_videos(out, loaded, clips, played)
        write_json(out / METRICS_NAME, metrics)
        write_report(out, "Following prompts", [following.section(metrics, out)])
    return metrics


def check_tasks(names: Sequence[str], prompts: str | None) -> list[Task]:
    """The tasks of a matrix, if they suit one and the folder of their `prompts` is there."""
    if prompts and not Path(prompts).expanduser().is_dir():
        raise InputError(f"{prompts}: not a folder. Give one from `craftzoo record`.")
    tasks = []
    for name in names:
        shipped = [load_task(task) for task in task_names() if task.startswith(f"{name}/")]
        tasks += [task for task in shipped if task.is_atomic] or [load_task(name)]
    if len({task.event for task in tasks}) < max(len(tasks), 2):
        raise InputError(
            "A matrix needs two or more tasks, each with an event of its own, not "
            f"{', '.join(task.event for task in tasks)}. For one task, use `craftzoo play`, and "
            "for crafting tasks `craftzoo trial`."
        )
    return tasks


def _counts(task: Task, outcomes: Sequence[Outcome]) -> list[float]:
    return [float(outcome.events[task.event]) for outcome in outcomes]


def _by_world(
    task: Task, cells: Mapping[str, Sequence[Outcome]], worlds: Sequence[Outcome]
) -> list[list[float]]:
    """Each prompt's count in each of the `worlds`, and NaN where it was not played."""
    counts = [{o.seed: o.events[task.event] for o in cell} for cell in cells.values()]
    return [[float(played.get(world.seed, np.nan)) for world in worlds] for played in counts]


def _play_mixed(
    policy: "Policy",
    tasks: Sequence[Task],
    prompts: Mapping[str, Sequence[Prompt]],
    *,
    guidance: float | None,
    episodes: int,
    seed: int,
    keep: int,
    progress: Progress,
) -> dict[str, dict[str, list[Outcome]]]:
    """As `play_matrix`, but the wrong prompts share out the worlds."""
    played = {}
    same: dict[str, Any] = {"guidance": guidance, "episodes": episodes, "seed": seed, "keep": keep}
    for done, task in enumerate(tasks, start=1):
        others = [name for name in prompts if name != task.event]
        turns = [prompts[others[n % len(others)]] for n in range(episodes)]
        mixed = [clips[n % len(clips)] for n, clips in enumerate(turns)]
        both = {"right": prompts[task.event], "wrong": mixed}
        right, wrong = play_matrix(policy, [task], both, **same)[task.name].values()
        played[task.name] = {
            name: wrong[others.index(name) :: len(others)] if name in others else right
            for name in prompts
        }
        progress("Playing", done, len(tasks))
    return played


def _own_counts(
    policy: "Policy",
    task: Task,
    prompts: Sequence[Prompt] | None,
    guidance: float | None,
    same: Mapping[str, Any],
) -> list[float]:
    from craftzoo.agents.policy import PolicyAgent

    agent = PolicyAgent(policy, prompts=prompts, guidance=guidance)
    return _counts(task, rollout(task, agent, **same))


def _write_videos(
    out: Path,
    tasks: Sequence[Task],
    clips: Mapping[str, Sequence[Prompt]],
    played: Mapping[str, Mapping[str, Sequence[Outcome]]],
) -> None:
    for row, task in enumerate(tasks):
        videos = clips[task.event][0], played[task.name][task.event][0].frames
        for path, frames in zip(following.film_paths(out, row), videos, strict=True):
            assert frames is not None
            frames = frames.frames[:] if isinstance(frames, Episode) else frames
            if isinstance(frames, str):
                remove(path)
            else:
                write_bytes(path, animation(frames, task.world_class.fps))
