"""One episode of a world's demonstrator, as a recording."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Any

import numpy as np
from numpy.typing import NDArray

from craftzoo.actions import MINECRAFT, ActionSpace
from craftzoo.io.files import digest
from craftzoo.recordings.episode import Episode
from craftzoo.recordings.frames import ArrayFrames
from craftzoo.recordings.resize import Image, Size, resize
from craftzoo.worlds import find_world
from craftzoo.worlds.world import InstructedDemonstrator, Style


@dataclass(frozen=True, eq=False)
class Demonstration(Episode):
    """An episode, with what only its demonstrator knows.

    Attributes:
        skills: The label, first step and last step of each skill. They cover every step.
    """

    skills: tuple[tuple[str, int, int], ...] = ()


class _ResizedFrames(ArrayFrames):
    def __init__(self, frames: Sequence[Image], original_size: Size) -> None:
        pixels = np.stack(frames)
        super().__init__(pixels, digest(pixels.tobytes()))
        self.original_size = original_size


def demonstrate(
    name: str, world_name: str, style: Style, seed: int, size: Size | None = None
) -> Demonstration:
    """Play the world of `seed`. The last frame is kept as an idle step, to show the last result.

    Frames are resized to `size` as they come, in the way that a policy resizes them in play.
    """
    world, demonstrator = find_world(world_name).for_recording(style, seed)
    instructed = demonstrator if isinstance(demonstrator, InstructedDemonstrator) else None
    with world:
        frame = world.reset(seed=seed)[0]
        original = frame.shape[0], frame.shape[1]
        size = (size[0], size[1]) if size else original
        frames = [resize(frame, size)]
        actions, labels, rewards, events, texts, rows = [], [], [], {}, [], []
        for step in range(style.steps):
            if instructed:
                if not instructed.carry_on():
                    break
                texts.append(instructed.instruction)
                rows.append(instructed.annotations())
            actions.append(demonstrator.act())
            labels.append(demonstrator.skill)
            frame, reward, terminated, truncated, info = world.step(actions[-1])
            frames.append(resize(frame, size))
            rewards.append(float(reward))
            if happened := tuple(e for e in info["events"] if e not in world.verdicts):
                events[step + 1] = happened
            if terminated or truncated or getattr(demonstrator, "ends_on", None) in info["events"]:
                break
        if instructed:
            texts.append(instructed.instruction)
            rows.append(instructed.annotations())
    return Demonstration(
        name=name,
        frames=_ResizedFrames(frames, original),
        fps=world.fps,
        events=events,
        rewards=np.array([*rewards, 0], np.float32),
        instructions=tuple((first, last, text) for text, first, last in _runs(texts)),
        annotations=_columns(rows) if rows else {},
        skills=_runs([*labels, labels[-1]]),
        **recorded_inputs([*actions, world.idle_action], world.actions),
    )


def recorded_inputs(actions: Sequence[Any], space: ActionSpace) -> dict[str, Any]:
    """The fields of an `Episode` that come from the world's actions. The last action is idle."""
    if space is not MINECRAFT:
        heads = _columns([space.encode(action) for action in actions])
        idle = np.all([indices == indices[-1] for indices in heads.values()], axis=0)
        return {"action_space": space, "actions": heads, "idle": idle}
    raw = _columns(actions)
    idle = ~np.column_stack(list(raw.values())).any(axis=1)  # A move too small for a bin counts.
    camera = raw["camera"].astype(np.float64)
    return {"action_space": space, "actions": space.encode(raw), "idle": idle, "camera": camera}


def _columns(rows: Sequence[Mapping[str, Any]]) -> dict[str, NDArray[Any]]:
    return {name: np.array([row[name] for row in rows]) for name in rows[0]}


def _runs(labels: list[str]) -> tuple[tuple[str, int, int], ...]:
    runs = [
        (label, list(steps)) for label, steps in groupby(range(len(labels)), labels.__getitem__)
    ]
    return tuple((label, steps[0], steps[-1]) for label, steps in runs)
