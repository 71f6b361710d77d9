"""CraftFactory's protocol for one policy: groups of episodes on each task, and why they failed."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from statistics import fmean, stdev
from typing import Any

import numpy as np
import PIL.Image
from scipy import stats

from craftzoo.agents.instructed import InstructedAgent
from craftzoo.agents.misleading import CHANGES, Misleading
from craftzoo.agents.rollout import EpisodeSlot, Outcome, Watcher, rollout
from craftzoo.agents.scores import success_interval
from craftzoo.checkpoints.loading import load_policy
from craftzoo.errors import InputError
from craftzoo.inference.devices import find_device
from craftzoo.io.files import owning, replacing, write_json
from craftzoo.io.metrics_file import FORMAT, METRICS_NAME
from craftzoo.io.ownership import remove
from craftzoo.progress import Progress, silent
from craftzoo.recordings.video_writing import video_writer
from craftzoo.reports.success_table import film_paths
from craftzoo.worlds.crafting.judge import FAILURES, OUT_OF_TIME, PARTIAL, SUCCESS
from craftzoo.worlds.tasks import Task, load_task
from craftzoo.worlds.world import world_seeds
from craftzoo.zoo.crafting import InstructedPolicy


def trial(
    tasks: Sequence[str],
    out: Path,
    *,
    checkpoint: str,
    name: str | None = None,
    control: Sequence[str] = (),
    groups: int = 4,
    episodes: int = 30,
    seed: int = 0,
    temperature: float | None = None,
    device: str = "cpu",
    progress: Progress = silent,
) -> dict[str, Any]:
    """Write `metrics.json` and a film of each task's first episode, and return the metrics.

    Args:
        tasks: Crafting tasks, by name or YAML file.
        out: The folder to write to.
        checkpoint: A policy that follows drags.
        name: Its row in a table. By default, its family.
        control: Those of the tasks to play again with another item, and another slot, instructed.
        groups: How many groups of episodes each task gets.
        episodes: How many there are in a group.
        seed: Chooses the worlds and the sampled actions.
        temperature: Of the sampling. By default, the policy's own.
        device: Where the policy runs.
        progress: Told of each step.
    """
    loaded = _load_tasks(tasks, control)
    world_seeds("play", seed, groups * episodes)  # Refuses a bad seed before a model is read.
    policy = load_policy(checkpoint).to(find_device(device))
    if not isinstance(policy, InstructedPolicy):
        raise InputError(
            f"{checkpoint} is a {type(policy).__name__}, which follows no drags. Give a policy "
            "from a config of crafting/."
        )
    same: dict[str, Any] = {"episodes": groups * episodes, "seed": seed, "progress": progress}
    rows = []
    agent = InstructedAgent(policy, temperature=temperature)
    with owning(out):
        remove(out / METRICS_NAME)  # It must not stand beside newer films.
        for number, (given, task) in enumerate(zip(tasks, loaded, strict=True)):
            films = partial(_films, film_paths(out, number))
            outcomes = rollout(task, agent, watchers=films, **same)
            controls = {}
            for change in CHANGES if given in control else ():
                told = InstructedAgent(policy, temperature=temperature, instruct=Misleading(change))
                misled = rollout(task, told, **same)
                controls[change] = tally(misled, groups) | {"p": worse_p(outcomes, misled)}
            rows.append(
                {
                    "task": task.name,
                    "start": dict(task.start),
                    **tally(outcomes, groups),
                    "controls": controls,
                    "filmed": outcomes[0].notes["instruction"],
                }
            )
        metrics = {
            "format": FORMAT,
            "kind": "trial",
            "name": name or policy.family,
            "checkpoint": checkpoint,
            "parameters": sum(weight.numel() for weight in policy.parameters()),
            "temperature": policy.play_temperature if temperature is None else temperature,
            "protocol": {"groups": groups, "episodes": episodes, "seed": seed},
            "tasks": rows,
        }
        write_json(out / METRICS_NAME, metrics)
    return metrics


def tally(outcomes: Sequence[Outcome], groups: int) -> dict[str, Any]:
    """The success rate with its spread, the failures by cause, and each episode's verdict."""
    verdicts = [_verdict(outcome) for outcome in outcomes]
    won, size = [verdict == SUCCESS for verdict in verdicts], len(verdicts) // groups
    rates = [fmean(won[start : start + size]) for start in range(0, len(won), size)]
    return {
        "success_rate": fmean(won),
        "success_interval": success_interval(sum(won), len(won)),
        "group_rates": rates,
        "deviation": stdev(rates) if groups > 1 else None,
        "failures": {cause: verdicts.count(cause) for cause in FAILURES},
        "partial": {event: fmean(o.events[event] > 0 for o in outcomes) for event in PARTIAL},
        "verdicts": verdicts,
    }


def worse_p(right: Sequence[Outcome], wrong: Sequence[Outcome]) -> float:
    """The chance of losing so many of the same worlds by luck: McNemar's exact test, one-sided."""
    pairs = [(a.events[SUCCESS], b.events[SUCCESS]) for a, b in zip(right, wrong, strict=True)]
    lost, gained = sum(a > b for a, b in pairs), sum(a < b for a, b in pairs)
    return float(stats.binom.sf(lost - 1, lost + gained, 0.5))


def _verdict(outcome: Outcome) -> str:
    """A task that allows fewer steps than the world does ends before the world has judged it."""
    return next((name for name in (SUCCESS, *FAILURES) if outcome.events[name]), OUT_OF_TIME)


def _load_tasks(names: Sequence[str], control: Sequence[str]) -> list[Task]:
    tasks = [load_task(name) for name in names]
    if other := [task.name for task in tasks if (task.world, task.event) != ("crafting", SUCCESS)]:
        raise InputError(f"{other[0]} is not a crafting task. Score it with `craftzoo play`.")
    if len({task.name for task in tasks}) < len(tasks):
        raise InputError("Two of the tasks have the same name. Leave one out, or rename it.")
    if spare := [name for name in control if name not in names]:
        raise InputError(f"--control {spare[0]} is not among the tasks. Add it to them.")
    for task in (task for name, task in zip(names, tasks, strict=True) if name in control):
        with task.make_world() as world:  # Better refused now than after the task has been played.
            world.reset(seed=0)
            Misleading(CHANGES[0])(EpisodeSlot(0, 0, world))
    return tasks


def _films(paths: tuple[Path, Path], seat: EpisodeSlot) -> list[Watcher]:
    return [_film(*paths, seat)] if seat.number == 0 else []


def _film(video: Path, still: Path, seat: EpisodeSlot) -> Watcher:
    """At half size, so that a page can hold one for every model and task."""
    seat.notes["instruction"] = seat.info["instruction"]
    with video_writer(video, seat.world.fps) as add:
        while True:
            moment = yield
            picture = PIL.Image.fromarray(moment.frame).reduce(2)
            add(np.asarray(picture))
            if moment.action is None:
                break
    with replacing(still) as temporary:
        picture.save(temporary, "png")
