"""Playing tasks: one, to a folder of metrics and videos, or many under many prompts."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

from craftzoo.agents.rollout import Agent, EpisodeSlot, Outcome, Watcher, rollout
from craftzoo.agents.scores import summarise
from craftzoo.errors import InputError
from craftzoo.evaluation.playing import filming
from craftzoo.evaluation.playing.players import Request, make_agent
from craftzoo.io.files import owning, write_json
from craftzoo.io.metrics_file import FORMAT, METRICS_NAME
from craftzoo.io.ownership import remove
from craftzoo.progress import Progress, silent
from craftzoo.recordings.resize import Image
from craftzoo.worlds.tasks import Task, load_task
from craftzoo.worlds.world import world_seeds

if TYPE_CHECKING:  # The demonstrator plays without waiting for PyTorch.
    from craftzoo.zoo.policy import Policy

__all__ = ["play", "play_matrix"]

VIDEO_FOLDER = "videos"


def play(
    task: str | Path,
    out: str | Path,
    *,
    checkpoint: str | Path | None = None,
    model_file: str | Path | None = None,
    agent: str = "policy",
    prompts: Sequence[str | Path] = (),
    texts: Sequence[str] = (),
    goal: str | None = None,
    guidance: float | None = None,
    mineclip: str | Path | None = None,
    prior: str | Path | None = None,
    episodes: int = 30,
    seed: int = 0,
    videos: int = 4,
    record: str | Path | None = None,
    batch_size: int = 32,
    device: str = "cpu",
    progress: Progress = silent,
    **options: Any,
) -> dict[str, Any]:
    """Play a task, write `metrics.json` and videos to `out`, and return the metrics.

    Args:
        task: A task's name, or its YAML file.
        out: A folder. The results of an earlier run in it are replaced.
        checkpoint: The policy, in any form that `craftzoo.load` takes.
        model_file: OpenAI's `.model` file, if it has another stem than the weights.
        agent: `policy`, the world's `demonstrator`, or an agent for long tasks (docs/agents.md).
        prompts: Videos or recordings that show what to do, or folders from `craftzoo record`, from
            which clips of the task's event are drawn. Episodes take the clips in turn. By default,
            a policy that takes a goal is shown the demonstrator doing the task in other worlds.
        texts: Instructions, which episodes take in turn. By default, a policy that reads text is
            given the task's own in place of clips.
        goal: `text`, `video` or `none`, to overrule those defaults.
        guidance: The scale of classifier-free guidance. By default, the policy's own.
        mineclip: STEVE-1's MineCLIP, if its checkpoint holds none.
        prior: The same for its prior.
        episodes: How many to play.
        seed: Chooses the worlds, the clips and the sampled actions.
        videos: How many episodes to save as video, counted from the first.
        record: A folder in which every episode is saved as a recording, with its actions.
        batch_size: How many worlds run side by side.
        device: Where the policy runs, as PyTorch names it.
        progress: Told of each step.
        **options: Those of the agent alone, named as the command's flags are.
    """
    loaded, folder = load_task(task), Path(out).expanduser()
    check_numbers(episodes=episodes, seed=seed, videos=videos)
    kept = Path(record).expanduser() if record else None
    if kept and kept.is_file():
        raise InputError(f"{record}: this is a file. Give a folder to record to.")
    options |= {"checkpoint": checkpoint, "prompts": prompts or None, "texts": texts or None}
    options |= {"goal": goal, "guidance": guidance, "mineclip": mineclip, "prior": prior}
    options["model_file"] = model_file
    given = {name: value for name, value in options.items() if value is not None}
    player, told = make_agent(agent, Request(task=loaded, seed=seed, device=device, options=given))
    settings = {
        "agent": agent,
        "checkpoint": checkpoint and str(checkpoint),
        **({"model_file": str(model_file)} if model_file else {}),
        "prompts": [str(path) for path in prompts],
        **told,
    }
    return play_out(
        loaded,
        player,
        folder,
        settings,
        episodes=episodes,
        seed=seed,
        videos=videos,
        record=kept,
        batch_size=batch_size,
        progress=progress,
    )


def check_numbers(*, episodes: int, seed: int, videos: int) -> None:
    """Refuse now what `play_out` would only come to after a large model has been read."""
    world_seeds("play", seed, episodes)
    if videos < 0:
        raise InputError(f"`videos` must be 0 or more, not {videos}.")


def play_out(
    task: Task,
    player: Agent,
    folder: Path,
    settings: Mapping[str, Any],
    *,
    episodes: int,
    seed: int,
    videos: int,
    record: Path | None = None,
    batch_size: int = 32,
    progress: Progress = silent,
) -> dict[str, Any]:
    """`play`, for an agent that is made already. `settings` say which it is."""
    told = {"task": asdict(task), **settings, "episodes": episodes, "seed": seed}
    with owning(folder), filming.studio(folder / VIDEO_FOLDER) as (studio, publish):

        def watchers(seat: EpisodeSlot) -> list[Watcher]:
            path = studio / f"episode-{seat.number:03d}.mp4"
            found = [filming.film(path, seat)] if seat.number < videos else []
            return found + ([filming.record(record, told, seat)] if record else [])

        outcomes = rollout(
            task,
            player,
            episodes=episodes,
            seed=seed,
            batch_size=batch_size,
            progress=progress,
            watchers=watchers,
        )
        metrics = {
            "format": FORMAT,
            **summarise(task, outcomes),
            **getattr(player, "summary", dict)(),
            **({"lost": episodes - len(outcomes)} if len(outcomes) < episodes else {}),
            "settings": told,
            "outcomes": [_row(outcome) for outcome in outcomes],
        }
        remove(folder / METRICS_NAME)  # It must not stand beside newer videos.
        publish()
        write_json(folder / METRICS_NAME, metrics)
    return metrics


def play_matrix(
    policy: "Policy",
    tasks: Sequence[Task],
    prompts: Mapping[str, Sequence[Image | str] | None],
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


def _row(outcome: Outcome) -> dict[str, Any]:
    row = {name: getattr(outcome, name) for name in ("seed", "steps", "events", "success_step")}
    return row | ({"notes": outcome.notes} if outcome.notes else {})
