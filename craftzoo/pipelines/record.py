"""Recording a world's demonstrator or a trained policy, as shards."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from craftzoo.agents.recording import plan_recording, refuse_other_episodes, true_segments
from craftzoo.corpus.inputs import Failure
from craftzoo.corpus.packer import SizeChoice
from craftzoo.corpus.packing import write_shards
from craftzoo.datamodules.shards import Shards
from craftzoo.errors import InputError
from craftzoo.evaluation.players import policy_to_record
from craftzoo.progress import Progress, silent
from craftzoo.recordings.identity import identify
from craftzoo.segmentation.table import SUCCESSES_NAME, TRUTH_NAME, Segment, write_table
from craftzoo.worlds.world import Style

__all__ = ["Recorded", "record"]


@dataclass(frozen=True)
class Recorded:
    """What is now in the folder.

    Attributes:
        truth: The demonstrator's own segments of each recording, labelled with their skills. For
            an agent, they are the stretches in which it reached its goal.
        frames: The length of all recordings together.
        reused: How many of them an earlier run had made.
        failures: The episodes that could not be played.
    """

    truth: dict[str, list[Segment]]
    frames: int
    reused: int
    failures: list[Failure]


def record(
    world: str | Path,
    out: str | Path,
    *,
    episodes: int,
    seed: int = 0,
    checkpoint: str | Path | None = None,
    model_class: str | type | None = None,
    agent: str = "policy",
    corrections: bool = False,
    assist: float = 0.0,
    device: str = "cpu",
    steps: int | None = None,
    noise: float = Style.noise,
    skills: Sequence[str] = Style.skills,
    climb: float = Style.climb,
    varied_starts: float = Style.varied_starts,
    daylight: bool = Style.daylight,
    goals: Sequence[str] = Style.goals,
    split: str = Style.split,
    scale: int = Style.scale,
    textures: str | Path | None = None,
    annotations: bool = Style.annotations,
    size: SizeChoice = None,
    workers: int | None = None,
    progress: Progress = silent,
) -> Recorded:
    """Record a demonstrator or an agent.

    The demonstrator's true segments go to `truth.jsonl`. The stretches in which an agent reached
    its goal go to `successes.jsonl`, a table to fine-tune it on.

    A second call with more `episodes` adds to `out`. One with fewer, or with other settings, is
    refused. The result does not depend on `workers`. The settings from `skills` to `goals` are
    Crafter's, and those from `split` to `annotations` are crafting's.

    Args:
        world: A world, such as `crafter`, `crafting` or `mine.Corridor`. Or a task's name or YAML
            file, to record attempts at that task.
        out: A folder on this machine.
        episodes: How many to record.
        seed: Chooses the worlds. Different seeds share none.
        checkpoint: A policy to record in place of the demonstrator. If it takes a goal, `world`
            must be a task.
        model_class: The policy's class or class path, if it is a class of your own.
        agent: Who plays with the `checkpoint`: `policy`, or `planner`, `flat` or `tokens`. The
            planner's goals are stored as instructions.
        corrections: Whether to store what the demonstrator would have done in each of the agent's
            steps, in place of the agent's action.
        assist: With `corrections`, the share of steps in which the demonstrator's action is also
            played, so that a weak agent gets further.
        device: Where the policy runs, as PyTorch names it.
        steps: The most actions in an episode, which has one more frame than actions. By default,
            the task's limit, or else the world's: 150 in Crafter and 4,000 in crafting.
        noise: The share of actions that are replaced by random ones. In crafting, of moves.
        skills: The skills that the demonstrator picks from. By default, all. It also uses those
            that it needs to survive and to make tools.
        climb: The share of episodes in which it climbs the tool tree from the game's own start.
        varied_starts: The share of the other episodes that begin at a random place with random
            goods, as tasks do. The rest begin as the game does.
        daylight: Whether to keep night from falling.
        goals: Events. If given, each episode draws one, works towards it and stops there, in place
            of free play and climbs. Name one twice to draw it twice as often.
        split: The instructions to draw from. By default, `recipes`.
        scale: The GUI scale, 1 or 2.
        textures: A folder of pictures to use in place of our own icons.
        annotations: False stores only frames, actions and instructions, as CraftFactory allows. It
            leaves out the simulator's labels, the events, the rewards and `truth.jsonl`.
        size: The height and width to store, or `native`. By default 128x128 for crafting.
        workers: Processes to use. By default, one for each core.
        progress: Called after each episode.
    """
    if model_class and not checkpoint:
        raise InputError("`model_class` is the class of a `checkpoint`. Give that too.")
    if (corrections or agent != "policy") and not checkpoint:
        setting = "corrections" if corrections else "agent"
        raise InputError(f"`{setting}` is for an agent's own play. Give its `checkpoint` too.")
    if not 0 <= assist <= corrections:
        raise InputError(
            f"`assist` is {assist}. It is a share from 0 to 1, and needs `corrections`."
        )
    style = Style(
        steps=steps,
        noise=float(noise),
        skills=tuple(dict.fromkeys(skills)),
        climb=float(climb),
        varied_starts=float(varied_starts),
        daylight=daylight,
        goals=tuple(goals),
        split=split,
        scale=scale,
        textures=str(textures or ""),
        annotations=annotations,
    )
    options: dict[str, Any] = {"checkpoint": checkpoint, "model_class": model_class}
    options |= {"agent": agent, "seed": seed, "device": device}
    make_agent = partial(policy_to_record, **options) if checkpoint else None
    sources, size, workers = plan_recording(
        world,
        style,
        make_agent,
        episodes=episodes,
        seed=seed,
        size=size,
        workers=workers,
        corrections=corrections,
        assist=float(assist),
    )
    folder = Path(out).expanduser()
    write = partial(write_shards, out=out, size=size, workers=workers, note=true_segments)
    refuse_other_episodes(folder, sources, write)
    packed = write(sources, progress=progress, phase="Recording")
    truth = {name: list(map(Segment.from_json, rows)) for name, rows in packed.notes.items()}
    if annotations and not corrections and (not checkpoint or any(truth.values())):
        shards = Shards(folder)
        identities = {name: identify(shards.read(name)) for name in truth}
        write_table(folder / (SUCCESSES_NAME if checkpoint else TRUTH_NAME), truth, identities)
    return Recorded(truth, sum(packed.steps.values()), packed.reused, packed.failures)
