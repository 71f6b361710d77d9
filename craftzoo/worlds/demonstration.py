"""One episode of a world's demonstrator, as a recording."""

from dataclasses import dataclass
from itertools import groupby

import numpy as np

from craftzoo.files import digest
from craftzoo.recordings.episode import Episode
from craftzoo.recordings.frames import ArrayFrames
from craftzoo.worlds import find_world
from craftzoo.worlds.world import Style


@dataclass(frozen=True, eq=False)
class Demonstration(Episode):
    """An episode, with what only its demonstrator knows.

    Attributes:
        skills: The label, first step and last step of each skill. They cover every step.
    """

    skills: tuple[tuple[str, int, int], ...] = ()


def demonstrate(name: str, world_name: str, style: Style, seed: int) -> Demonstration:
    """Play the world of `seed`. The last frame is kept as an idle step, to show the last result."""
    world, demonstrator = find_world(world_name).for_recording(style, seed)
    with world:
        frames = [world.reset(seed=seed)[0]]
        actions, labels, rewards, events = [], [], [], {}
        for step in range(style.steps):
            actions.append(demonstrator.act())
            labels.append(demonstrator.skill)
            frame, reward, terminated, truncated, info = world.step(actions[-1])
            frames.append(frame)
            rewards.append(float(reward))
            if info["events"]:
                events[step + 1] = info["events"]
            if terminated or truncated or getattr(demonstrator, "ends_on", None) in info["events"]:
                break
    encoded = [world.actions.encode(action) for action in (*actions, world.idle_action)]
    heads = {head: np.stack([step[head] for step in encoded]) for head in world.actions.heads}
    pixels = np.stack(frames)
    return Demonstration(
        name=name,
        frames=ArrayFrames(pixels, digest(pixels.tobytes())),
        fps=world.fps,
        action_space=world.actions,
        actions=heads,
        idle=np.all([indices == indices[-1] for indices in heads.values()], axis=0),
        events=events,
        rewards=np.array([*rewards, 0], np.float32),
        skills=_runs([*labels, labels[-1]]),
    )


def _runs(labels: list[str]) -> tuple[tuple[str, int, int], ...]:
    runs = [
        (label, list(steps)) for label, steps in groupby(range(len(labels)), labels.__getitem__)
    ]
    return tuple((label, steps[0], steps[-1]) for label, steps in runs)
