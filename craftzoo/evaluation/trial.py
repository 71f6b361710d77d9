"""CraftFactory's protocol for one policy: groups of episodes on each task, and why they failed."""

from collections.abc import Sequence
from functools import partial
from itertools import zip_longest
from pathlib import Path
from statistics import fmean, stdev
from typing import TYPE_CHECKING, Any, cast

import numpy as np
import PIL.Image
import scipy  # Its `stats` takes most of a second, and loads at first use.

from craftzoo.agents.prompts import default_prompts, goal_kind
from craftzoo.agents.rollout import Agent, EpisodeSlot, Outcome, Watcher, rollout
from craftzoo.agents.wrong_instructions import CHANGES, WrongInstructions
from craftzoo.errors import InputError
from craftzoo.evaluation.players import load_policy_for
from craftzoo.evaluation.playing import check_numbers
from craftzoo.evaluation.rates import success_interval
from craftzoo.io.files import owning, replacing, write_json
from craftzoo.io.metrics_file import FORMAT, METRICS_NAME
from craftzoo.io.ownership import remove
from craftzoo.progress import Progress, silent
from craftzoo.recordings.video.writing import video_writer
from craftzoo.reports.success_table import film_paths
from craftzoo.worlds.crafting.scoring import FAILURES, OUT_OF_TIME, PARTIAL, SUCCESS
from craftzoo.worlds.crafting.world import CraftingWorld
from craftzoo.worlds.tasks import Task, load_task

if TYPE_CHECKING:  # A mistake is refused before PyTorch loads.
    from craftzoo.zoo.policy import Policy


def trial(
    tasks: Sequence[str],
    out: str | Path,
    *,
    checkpoint: str,
    model_class: str | type | None = None,
    name: str | None = None,
    control: Sequence[str] = (),
    groups: int = 4,
    episodes: int = 30,
    seed: int = 0,
    temperature: float | None = None,
    device: str = "cpu",
    progress: Progress = silent,
) -> dict[str, Any]:
    """Write `metrics.json` and a video of each task's first episode, and return the metrics.

    Args:
        tasks: Crafting tasks, by name or YAML file.
        out: The folder to write to.
        checkpoint: A policy with Minecraft's actions. It is given each episode's instruction if it
            is a crafting policy or reads text, and the demonstrator's clips if it follows video.
        model_class: The policy's class or class path, if it is a class of your own.
        name: The name of its row in a table. By default, its family or its own class.
        control: Tasks of one drag to play twice more, with a wrong item and with a wrong slot in
            the instruction.
        groups: How many groups of episodes each task gets.
        episodes: How many there are in a group.
        seed: Chooses the worlds and the sampled actions.
        temperature: A crafting policy's sampling temperature. By default, the policy's own.
        device: Where the policy runs.
        progress: Called after each step.
    """
    loaded, out = _load_tasks(tasks, control), Path(out).expanduser()
    check_numbers(episodes=groups * episodes, seed=seed)
    from craftzoo.zoo.crafting import InstructedPolicy

    policy = load_policy_for(loaded, checkpoint, device, model_class=model_class)
    if isinstance(policy, InstructedPolicy):
        temperature = policy.play_temperature if temperature is None else temperature
    elif temperature is not None:
        raise InputError(f"{checkpoint} is not a crafting policy, so it takes no `temperature`.")
    if control and not policy.takes_text:
        raise InputError(f"{checkpoint} reads no instruction, so it cannot be given a `control`.")
    same: dict[str, Any] = {"episodes": groups * episodes, "seed": seed, "progress": progress}
    make_agent = partial(_agent, policy, seed, temperature)
    agents, rows = [make_agent(task) for task in loaded], []
    with owning(out):
        remove(out / METRICS_NAME)  # Old metrics must never lie beside new videos.
        for number, (given, task) in enumerate(zip(tasks, loaded, strict=True)):
            watchers = partial(_watchers, film_paths(out, number))
            outcomes = rollout(task, agents[number], watchers=watchers, **same)
            controls = {}
            for change in CHANGES if given in control else ():
                wrong = rollout(task, make_agent(task, WrongInstructions(change)), **same)
                controls[change] = tally(wrong, groups) | {"p": worse_p(outcomes, wrong)}
            rows.append(
                {
                    "task": task.name,
                    "start": dict(task.start),
                    **tally(outcomes, groups),
                    "by_position": by_position(outcomes),
                    "controls": controls,
                    "filmed": outcomes[0].notes["instruction"],
                }
            )
        metrics = {
            "format": FORMAT,
            "kind": "trial",
            "name": name or (type(policy).__name__ if model_class else policy.family),
            "checkpoint": checkpoint,
            "parameters": sum(weight.numel() for weight in policy.parameters()),
            "temperature": temperature,
            "protocol": {"groups": groups, "episodes": episodes, "seed": seed},
            "tasks": rows,
        }
        write_json(out / METRICS_NAME, metrics)
    return metrics


def _agent(
    policy: "Policy",
    seed: int,
    temperature: float | None,
    task: Task,
    instruct: WrongInstructions | None = None,
) -> Agent:
    from craftzoo.agents.instructed import InstructedAgent, TextInstructedAgent
    from craftzoo.agents.policy import PolicyAgent
    from craftzoo.zoo.crafting import InstructedPolicy

    if isinstance(policy, InstructedPolicy):
        return InstructedAgent(policy, temperature=temperature, instruct=instruct)
    if policy.takes_text:
        return TextInstructedAgent(policy, instruct=instruct)
    prompts = default_prompts(task, goal_kind(policy, None, clips=False), seed)
    return PolicyAgent(policy, prompts=prompts)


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


def by_position(outcomes: Sequence[Outcome]) -> list[float]:
    """For the first drag, the second and so on: the share that are done when their episode ends."""
    lists = [outcome.notes["drags_done"] for outcome in outcomes]
    return [fmean(done for done in drags if done is not None) for drags in zip_longest(*lists)]


def worse_p(right: Sequence[Outcome], wrong: Sequence[Outcome]) -> float:
    """The chance of losing so many of the same worlds by luck: McNemar's exact test, one-sided."""
    pairs = [(a.events[SUCCESS], b.events[SUCCESS]) for a, b in zip(right, wrong, strict=True)]
    lost, gained = sum(a > b for a, b in pairs), sum(a < b for a, b in pairs)
    return float(scipy.stats.binom.sf(lost - 1, lost + gained, 0.5))


def _verdict(outcome: Outcome) -> str:
    """If the task's step limit came before the world's verdict, the episode is out of time."""
    return next((name for name in (SUCCESS, *FAILURES) if outcome.events[name]), OUT_OF_TIME)


def _load_tasks(names: Sequence[str], control: Sequence[str]) -> list[Task]:
    tasks = [load_task(name) for name in names]
    for task in tasks:
        if not issubclass(task.world_class, CraftingWorld) or task.event != SUCCESS:
            raise InputError(f"{task.name} is not a crafting task. Score it with `craftzoo play`.")
    if len({task.name for task in tasks}) < len(tasks):
        raise InputError("Two of the tasks have the same name. Leave one out, or rename it.")
    if spare := [name for name in control if name not in names]:
        raise InputError(
            f"`control` names {spare[0]}, which is not among the tasks. Add it to them."
        )
    for task in (task for name, task in zip(names, tasks, strict=True) if name in control):
        with task.make_world() as world:  # Refuse a task of several drags before any is played.
            world.reset(seed=0)
            WrongInstructions(CHANGES[0])(EpisodeSlot(0, 0, world))
    return tasks


def _watchers(paths: tuple[Path, Path], slot: EpisodeSlot) -> list[Watcher]:
    return [_note_drags(slot), *([_save_video(*paths, slot)] if slot.number == 0 else [])]


def _note_drags(slot: EpisodeSlot) -> Watcher:
    while (yield).action is not None:
        pass
    slot.notes["drags_done"] = cast(CraftingWorld, slot.world).scorer.drags_done()


def _save_video(video: Path, still: Path, slot: EpisodeSlot) -> Watcher:
    """Write the video and its last frame at half size, so that a page can hold many of them."""
    slot.notes["instruction"] = slot.info["instruction"]
    with video_writer(video, slot.world.fps) as add:
        while True:
            transition = yield
            picture = PIL.Image.fromarray(transition.frame).reduce(2)
            add(np.asarray(picture))
            if transition.action is None:
                break
    with replacing(still) as temporary:
        picture.save(temporary, "png")
