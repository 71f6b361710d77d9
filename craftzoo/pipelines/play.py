"""Playing tasks: one, to a folder of metrics and videos, or many under many prompts."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from craftzoo.errors import InputError
from craftzoo.evaluation.players import make_player
from craftzoo.evaluation.playing import check_numbers, play_matrix, play_to_folder
from craftzoo.progress import Progress, silent
from craftzoo.worlds.tasks import load_task

__all__ = ["play", "play_matrix"]


def play(
    task: str | Path,
    out: str | Path,
    *,
    checkpoint: str | Path | None = None,
    model_class: str | type | None = None,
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
        model_class: The policy's class or class path, if it is a class of your own.
        model_file: OpenAI's `.model` file, if its name differs from that of the weights.
        agent: `policy`, the world's `demonstrator`, or for long tasks `planner`, `flat` or
            `tokens`.
        prompts: Videos or recordings that show what to do, or folders from `craftzoo record`, from
            which clips of the task's event are drawn. Episodes take the clips in turn. By default,
            a policy that takes a goal is shown the demonstrator doing the task in other worlds.
        texts: Instructions, which episodes take in turn. By default, a policy that reads text is
            given the task's own in place of clips.
        goal: `text`, `video` or `none`, to overrule those defaults.
        guidance: The scale of classifier-free guidance. By default, the policy's own.
        mineclip: STEVE-1's MineCLIP, if its checkpoint holds none.
        prior: STEVE-1's prior, if its checkpoint holds none.
        episodes: How many to play.
        seed: Chooses the worlds, the clips and the sampled actions.
        videos: How many episodes to save as video, counted from the first.
        record: A folder in which every episode is saved as a recording, with its actions.
        batch_size: How many worlds run side by side.
        device: Where the policy runs, as PyTorch names it.
        progress: Called after each step.
        **options: `memory` and `language_model` for the planner. `horizon`, `until_event` and
            `temperature` for the tokens agent.
    """
    loaded, kept = load_task(task), Path(record).expanduser() if record else None
    check_numbers(episodes=episodes, seed=seed, videos=videos)
    if kept and kept.is_file():
        raise InputError(f"{record}: this is a file. Give a folder to record to.")
    options |= {"checkpoint": checkpoint, "model_class": model_class, "model_file": model_file}
    options |= {"prompts": prompts or None, "texts": texts or None, "goal": goal}
    options |= {"guidance": guidance, "mineclip": mineclip, "prior": prior}
    player, defaults = make_player(agent, loaded, seed=seed, device=device, **options)
    settings = {
        "agent": agent,
        "checkpoint": checkpoint and str(checkpoint),
        **({"model_file": str(model_file)} if model_file else {}),
        "prompts": [str(path) for path in prompts],
        **defaults,
    }
    return play_to_folder(
        loaded,
        player,
        out,
        settings,
        episodes=episodes,
        seed=seed,
        videos=videos,
        record=kept,
        batch_size=batch_size,
        progress=progress,
    )
