"""Demonstrations from an embedded world, as shards (docs/crafter.md, docs/crafting.md)."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from craftzoo.corpus.inputs import Failure
from craftzoo.corpus.packer import Packer, SizeChoice
from craftzoo.datamodules.manifest import Entry
from craftzoo.datamodules.shards import Shards
from craftzoo.errors import InputError
from craftzoo.io.files import digest, stamp
from craftzoo.pipelines.pack import write_shards
from craftzoo.progress import Progress, silent
from craftzoo.recordings.episode import Episode, Source
from craftzoo.recordings.identity import identify
from craftzoo.segmentation.table import Segment, write_table
from craftzoo.worlds import find_world
from craftzoo.worlds.demonstration import Demonstration, demonstrate
from craftzoo.worlds.world import Style, world_seeds

__all__ = ["Recorded", "record"]

TRUTH_NAME = "truth.jsonl"


@dataclass(frozen=True)
class Recorded:
    """What is now in the folder.

    Attributes:
        truth: The demonstrator's own segments of each recording, labelled with their skills.
        frames: The length of all recordings together.
        reused: How many of them an earlier run had made.
        failures: The episodes that could not be played.
    """

    truth: dict[str, list[Segment]]
    frames: int
    reused: int
    failures: list[Failure]


def record(
    world: str,
    out: str | Path,
    *,
    episodes: int,
    seed: int = 0,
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
    size: SizeChoice = None,
    workers: int | None = None,
    progress: Progress = silent,
) -> Recorded:
    """Record a world's demonstrator, and write its true segments to `truth.jsonl` by the shards.

    A second call with more `episodes` adds to `out`. One with fewer, or with other settings, is
    refused. The result does not depend on `workers`. The settings from `skills` to `goals` are
    Crafter's, and those from `split` to `textures` are crafting's.

    Args:
        world: The world's name, `crafter` or `crafting`.
        out: A folder on this machine.
        episodes: How many to record.
        seed: Chooses the worlds. Different seeds share none.
        steps: The most actions in an episode. It has one frame more. By default 150 in Crafter,
            and in crafting as many as the instructions take.
        noise: The share of actions that are replaced by random ones. In crafting, of moves.
        skills: Those that the demonstrator picks from. By default, all. It also uses what it needs
            to survive and to climb.
        climb: The share of episodes in which it climbs the tool tree from the game's own start.
        varied_starts: The share of the other episodes that begin at a random place with random
            goods, as tasks do. The rest begin as the game does.
        daylight: Whether to keep night from falling.
        goals: Events. If given, each episode draws one, works towards it and stops there, in place
            of free play and climbs. Name one twice to draw it twice as often.
        split: The instructions to draw from. By default, `recipes`.
        scale: The GUI scale, 1 or 2.
        textures: A folder of pictures to use in place of our own icons.
        size: The height and width to store, or `native`. By default 128x128 for crafting.
        workers: Processes to use. By default, one for each core.
        progress: Told of each episode that is done.
    """
    kind = find_world(world)
    style = Style(
        steps=kind.recording_steps if steps is None else steps,
        noise=float(noise),
        skills=tuple(dict.fromkeys(skills)),
        climb=float(climb),
        varied_starts=float(varied_starts),
        daylight=daylight,
        goals=tuple(goals),
        split=split,
        scale=scale,
        textures=str(textures or ""),
    )
    settings = _settings(style, world)
    size = size or kind.recording_size or "native"
    seeds = world_seeds("record", seed, episodes)
    with kind.for_recording(style, seeds[0])[0] as trial:
        trial.reset(seed=seeds[0])  # Bad settings fail here, and workers inherit what is loaded.
    folder = Path(out).expanduser()
    play = partial(demonstrate, size=None if size == "native" else size)
    sources = []
    for number, world_seed in enumerate(seeds):
        name = f"{world}-{seed}-{number:06d}"
        key = digest(world, kind.revision, settings, world_seed)
        opening = partial(play, name, world, style, world_seed)
        # The location names the settings, so that packing never replaces an episode with others.
        location = f"{name} (settings {digest(key, size)[:8]})"
        sources.append(Source(name, location, key, style.steps, opening))
    write = partial(write_shards, out=out, size=size, workers=workers, note=_true_segments)
    _refuse_other_episodes(folder, sources, write)
    packed = write(sources, progress=progress, phase="Recording")
    truth = {name: list(map(Segment.from_json, rows)) for name, rows in packed.notes.items()}
    shards = Shards(folder)
    write_table(folder / TRUTH_NAME, truth, {name: identify(shards.read(name)) for name in truth})
    return Recorded(truth, sum(packed.steps.values()), packed.reused, packed.failures)


def _settings(style: Style, world: str) -> dict[str, Any]:
    """What a recording depends on."""
    values, defaults = asdict(style), asdict(Style())
    changed = [name for name in values if values[name] != defaults[name]]
    heeded = ("steps", "noise", *find_world(world).settings)
    if foreign := [name for name in changed if name not in heeded]:
        raise InputError(
            f"`{foreign[0]}` means nothing in {world}. Leave it out; that world takes "
            f"{', '.join(heeded)}."
        )
    if style.textures:
        pictures = Path(style.textures).expanduser().rglob("*.png")
        values["textures"] = digest(sorted(stamp(path) for path in pictures if path.exists()))
    return {name: values[name] for name in heeded}


def _refuse_other_episodes(
    folder: Path, sources: Sequence[Source], write: Callable[..., object]
) -> None:
    """Refuse a folder that holds anything but some of `sources`."""
    earlier = _entries(folder)
    if others := sorted(set(earlier) - {source.name for source in sources}):
        raise InputError(
            f"{folder}: it holds {len(others)} recording(s) that this command does not ask for, "
            f"such as {others[0]}. Record into another folder, or delete this one first."
        )
    if first := next((source for source in sources if source.name in earlier), None):
        with TemporaryDirectory() as scratch:
            write([first], out=scratch)
            if _entries(Path(scratch))[first.name].digest != earlier[first.name].digest:
                raise InputError(
                    f"{folder}: its episodes were recorded with other settings. Record into "
                    "another folder, or delete this one first."
                )


def _entries(folder: Path) -> dict[str, Entry]:
    return Packer(folder, "exact", None, None).earlier_entries()


def _true_segments(episode: Episode) -> list[dict[str, Any]]:
    assert isinstance(episode, Demonstration)
    rows = []
    for label, first, last in episode.skills:
        results = (episode.events.get(step + 1, ()) for step in range(first, last + 1))
        events = tuple(name for names in results for name in names)
        rows.append(Segment(first, last, events=events, label=label).to_json())
    return rows
