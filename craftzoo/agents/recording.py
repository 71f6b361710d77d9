"""The episodes that `record` makes: free play in a world, or a task done by a script or policy."""

import re
from collections.abc import Callable, Sequence
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, cast

from craftzoo.agents.own_play import AgentEpisodes, noisy
from craftzoo.agents.rollout import Agent
from craftzoo.corpus.packer import SizeChoice
from craftzoo.corpus.shard_folder import ShardFolder
from craftzoo.errors import InputError
from craftzoo.io.files import digest, stamp
from craftzoo.recordings.episode import Episode, Source
from craftzoo.recordings.resize import Size
from craftzoo.segmentation.table import Segment
from craftzoo.worlds import find_world
from craftzoo.worlds.demonstration import Demonstration, demonstrate, record_episode
from craftzoo.worlds.tasks import Task, load_task, task_names
from craftzoo.worlds.world import Style, start_episode, world_seeds


def plan_recording(
    subject: str | Path,
    style: Style,
    make_agent: Callable[[Task, bool], tuple[Agent, dict[str, Any]]] | None,
    *,
    episodes: int,
    seed: int,
    size: SizeChoice,
    workers: int | None,
    corrections: bool = False,
    assist: float = 0.0,
) -> tuple[list[Source], SizeChoice, int | None]:
    """Check the settings of `record`, and list its episodes. Each is played when it is opened.

    `subject` is a world or a task. `make_agent` is `policy_to_record`, if a policy plays in place
    of the demonstrator. Also returns the size to store frames at, and the number of processes.
    """
    seeds, name = world_seeds("record", seed, episodes), str(subject)
    is_task = re.search(r"[/\\]|\.ya?ml$", name, re.IGNORECASE) or name in task_names()
    task = load_task(subject) if is_task else None
    world = task.world_class if task else find_world(name)
    steps = style.steps or (task.steps if task else world.recording_steps)
    style, size = replace(style, steps=steps), size or world.recording_size or "native"
    if world.side_by_side:
        workers = min(workers or world.side_by_side, world.side_by_side)
    play: Callable[..., Demonstration]
    if free_play := None if task or make_agent else world.for_recording(style, seeds[0]):
        settings = _settings(style, name, ("steps", "noise", *world.settings))
        play, first = partial(demonstrate, world_name=name, style=style), free_play[0]
    else:
        settings = _settings(style, name, ("steps", "noise"))
        has_goal = task is not None or len(world.events) == 1
        if corrections and not has_goal:
            raise InputError(
                f"`corrections` need a goal. Give a task in place of the world {name}."
            )
        if corrections or not make_agent:
            world.check_demonstrator()
        chosen = task or Task(name=name, world=name, event=world.events[0], steps=steps)
        chosen = replace(chosen, steps=steps)
        name, settings["task"] = chosen.name, chosen.to_json()
        if make_agent:
            agent, described = make_agent(chosen, task is None)
            settings |= described | ({"corrections": True, "assist": assist} if corrections else {})
            play = AgentEpisodes(
                chosen, agent, seed, episodes, style.noise, corrections, assist, has_goal
            ).open
            workers = 1  # PyTorch uses every core itself, and is not safe to fork.
        else:
            play = partial(_demonstrate_task, task=chosen, noise=style.noise)
        first = chosen.make_world()
    with first:  # Bad settings fail here, and workers inherit what this loads.
        start_episode(first, seeds[0])
    sources, stored = [], None if size == "native" else size
    for number, world_seed in enumerate(seeds):
        episode = f"{re.sub('[/.:]', '-', name)}-{seed}-{number:06d}"
        key = digest(name, world.revision, settings, world_seed)
        # The location names the settings, so that packing never replaces an episode with others.
        location = f"{episode} (settings {digest(key, size)[:8]})"
        opening = partial(play, episode, seed=world_seed, size=stored)
        sources.append(Source(episode, location, key, steps, opening))
    return sources, size, workers


def refuse_other_episodes(
    folder: Path, sources: Sequence[Source], write: Callable[..., object]
) -> None:
    """Refuse a folder that holds anything but some of `sources`. `write` packs them to `out`.

    Episodes that were recorded under other settings are played again and compared. So is the
    first one, to notice a change in the world's own code.
    """
    earlier = (shards := ShardFolder(folder)).entries()
    advice = "Record into another folder, or delete this one first."
    if others := sorted(set(earlier) - {source.name for source in sources}):
        raise InputError(
            f"{folder}: it holds {len(others)} recording(s) that this command does not ask for, "
            f"such as {others[0]}. {advice}"
        )
    locations = {receipt.entry.name: receipt.location for receipt in shards.receipts()}
    for number, source in enumerate(source for source in sources if source.name in earlier):
        if number and locations.get(source.name) == source.location:
            continue
        with TemporaryDirectory() as scratch:
            write([source], out=scratch)
            again = ShardFolder(Path(scratch)).entries()[source.name]
        if again.digest != earlier[source.name].digest:
            raise InputError(f"{folder}: its episodes were recorded with other settings. {advice}")


def true_segments(episode: Episode) -> list[dict[str, Any]]:
    """The `skills` of a recorded episode, as rows of a segment table."""
    rows = []
    for label, first, last in cast(Demonstration, episode).skills:
        results = (episode.events.get(step + 1, ()) for step in range(first, last + 1))
        events = tuple(name for names in results for name in names)
        rows.append(Segment(first, last, events=events, label=label).to_json())
    return rows


def _settings(style: Style, subject: str, used: tuple[str, ...]) -> dict[str, Any]:
    """The values of the `used` settings. Changing any other is an error."""
    values, defaults = asdict(style), asdict(Style())
    if unused := [key for key in values if values[key] != defaults[key] and key not in used]:
        raise InputError(
            f"`{unused[0]}` means nothing in {subject}. Leave it out. The settings that apply "
            f"here are: {', '.join(used)}."
        )
    if style.textures:
        pictures = Path(style.textures).expanduser().rglob("*.png")
        values["textures"] = digest(sorted(stamp(path) for path in pictures if path.exists()))
    return {key: values[key] for key in used}


def _demonstrate_task(
    name: str, task: Task, noise: float, seed: int, size: Size | None
) -> Demonstration:
    with task.make_world() as world:
        start = start_episode(world, seed)
        episode = record_episode(
            name,
            world,
            start,
            world.demonstrator(task.event, seed),
            steps=task.steps,
            size=size,
            ends_on=(task.any_of or [task.event]) if task.ends_on_success else (),
            perturb=noisy(world, noise, seed),
        )
    return episode
