"""A second Crafter demonstrator, which shares no habit with the first.

It plans no routes. Its skills end when their time is up, whatever they have brought about, and
most are patterns of movement that bring about nothing.
"""

from collections.abc import Callable, Iterator
from itertools import cycle, groupby, repeat
from pathlib import Path
from random import Random

import numpy as np

from craftzoo.actions.crafter import CRAFTER, NAMES, NOOP
from craftzoo.corpus.packing import write_shards
from craftzoo.io.files import digest
from craftzoo.recordings.episode import Episode, Source
from craftzoo.recordings.frames import ArrayFrames
from craftzoo.segmentation.table import Segment, write_table
from craftzoo.worlds.crafter.game import View
from craftzoo.worlds.crafter.routes import GROUND, MOVES
from craftzoo.worlds.crafter.world import CrafterWorld
from craftzoo.worlds.world import world_seeds

STEPS = 250
MEDIAN_LENGTH, SPREAD = 18, 0.45  # of a skill's log-normal length
COMPASS = ("move_up", "move_right", "move_down", "move_left")
SLIPS = [name for name in NAMES if name != "sleep"]
START = {"daylight": True, "inventory": {"wood_pickaxe": 1, "stone": 9, "wood_sword": 1}}

Look = Callable[[], View]
Errand = Callable[[Look, Random], Iterator[str]]


def travel(look: Look, random: Random) -> Iterator[str]:
    """Walk one way, and hack at whatever is in it."""
    way = random.choice(list(MOVES))
    while True:
        barred = look().facing == way and look().tiles.get(way) not in GROUND
        yield "do" if barred else MOVES[way]


def patrol(look: Look, random: Random) -> Iterator[str]:
    turn = random.randrange(4)
    return cycle([COMPASS[turn]] * 3 + [COMPASS[turn - 2]] * 3)


def circle(look: Look, random: Random) -> Iterator[str]:
    return cycle(COMPASS)


def zigzag(look: Look, random: Random) -> Iterator[str]:
    turn = random.randrange(4)
    return cycle([COMPASS[turn], COMPASS[turn - 1]])


def rest(look: Look, random: Random) -> Iterator[str]:
    return repeat("noop")


def masonry(look: Look, random: Random) -> Iterator[str]:
    while True:
        yield from (random.choice(COMPASS), "place_stone", "do")


def harvest(target: str) -> Errand:
    def errand(look: Look, random: Random) -> Iterator[str]:
        """Head straight for the nearest target, or drift if none shows."""
        drift = random.choice(COMPASS)
        while True:
            view = look()
            places = [place for place, tile in view.tiles.items() if tile == target]
            if view.tiles.get(view.facing) == target:
                yield "do"
            elif places:
                x, y = min(places, key=lambda place: abs(place[0]) + abs(place[1]))
                across = random.random() * (abs(x) + abs(y)) < abs(x)
                yield MOVES[(np.sign(x), 0) if across else (0, np.sign(y))]
            else:
                drift = random.choice(COMPASS) if random.random() < 0.2 else drift
                yield drift

    return errand


ERRANDS: dict[str, Errand] = {
    **{errand.__name__: errand for errand in (travel, patrol, circle, zigzag, rest, masonry)},
    **{target: harvest(target) for target in ("tree", "water", "cow")},
}


def play(name: str, seed: int, noise: float) -> tuple[Episode, list[Segment]]:
    world, random = CrafterWorld(start=START), Random(seed)
    frames, actions, rewards, events = [world.reset(seed=seed)[0]], [], [], {}
    labels: list[str] = []
    due = 0
    for step in range(STEPS):
        if step == due:
            label = random.choice([name for name in ERRANDS if [name] != labels[-1:]])
            errand = ERRANDS[label](world.game.look, random)
            due += max(2, round(MEDIAN_LENGTH * random.lognormvariate(0, SPREAD)))
        meant = next(errand)
        actions.append(NAMES.index(random.choice(SLIPS) if random.random() < noise else meant))
        frame, reward, died, _, info = world.step(actions[-1])
        frames.append(frame)
        labels.append(label)
        rewards.append(reward)
        if info["events"]:
            events[step + 1] = info["events"]
        if died:
            break
    pixels, indices = np.stack(frames), np.array([*actions, NOOP])
    episode = Episode(
        name=name,
        frames=ArrayFrames(pixels, digest(pixels.tobytes())),
        fps=world.fps,
        action_space=CRAFTER,
        actions=CRAFTER.encode(indices),
        idle=indices == NOOP,
        events=events,
        rewards=np.array([*rewards, 0], np.float32),
    )
    runs = [list(run) for _, run in groupby(enumerate([*labels, label]), lambda pair: pair[1])]
    return episode, [Segment(run[0][0], run[-1][0], label=run[0][1]) for run in runs]


def record(out: Path, *, episodes: int, seed: int, noise: float = 0.0) -> None:
    """Write shards and `truth.jsonl`, as `craftzoo record` does."""
    truth: dict[str, list[Segment]] = {}

    def source(name: str, world_seed: int) -> Source:
        episode, truth[name] = play(name, world_seed, noise)
        return Source(name, name, episode.frames.fingerprint, len(episode), lambda: episode)

    seeds = enumerate(world_seeds("record", seed, episodes))
    sources = [source(f"errands-{seed}-{number:06d}", world_seed) for number, world_seed in seeds]
    write_shards(sources, out, size="native", workers=1)
    write_table(out / "truth.jsonl", truth)
