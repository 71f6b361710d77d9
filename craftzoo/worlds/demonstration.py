"""One episode of a world's demonstrator, as a recording."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from typing import Any

import numpy as np
from numpy.typing import NDArray

from craftzoo.actions import MINECRAFT
from craftzoo.io.files import digest
from craftzoo.recordings.episode import Episode
from craftzoo.recordings.frames import ArrayFrames, NoFrames
from craftzoo.recordings.resize import Image, Size, resize
from craftzoo.worlds import find_world
from craftzoo.worlds.world import (
    Demonstrator,
    InstructedDemonstrator,
    Style,
    World,
    start_episode,
    state_of,
    take_step,
)


@dataclass(frozen=True, eq=False)
class Demonstration(Episode):
    """An episode, with the true segments that its demonstrator reports.

    Attributes:
        skills: The label, first step and last step of each skill. They cover every step.
    """

    skills: tuple[tuple[str, int, int], ...] = ()

    def without_annotations(self) -> "Demonstration":
        """Only the frames, actions and instructions: nothing else that the world reported."""
        return replace(self, annotations={}, events={}, rewards=None, skills=())


class _ResizedFrames(ArrayFrames):
    def __init__(self, frames: Sequence[Image], original_size: Size) -> None:
        pixels = np.stack(frames)
        super().__init__(pixels, digest(pixels.tobytes()))
        self.original_size = original_size


def demonstrate(
    name: str, world_name: str, style: Style, seed: int, size: Size | None = None
) -> Demonstration:
    """Record one episode of free play, in a world that has `for_recording`."""
    made = find_world(world_name).for_recording(style, seed)
    assert made
    with made[0] as world:
        start, steps = start_episode(world, seed), style.steps or world.recording_steps
        episode = record_episode(name, world, start, made[1], steps=steps, size=size)
    return episode if style.annotations else episode.without_annotations()


def record_episode(
    name: str,
    world: World,
    start: tuple[Image, dict[str, Any]],
    demonstrator: Demonstrator,
    *,
    steps: int,
    size: Size | None,
    ends_on: Collection[str] = (),
    observe: Callable[[Image, dict[str, Any]], None] | None = None,
    perturb: Callable[[Any], Any] = lambda action: action,
) -> Demonstration:
    """Play a world whose reset has just returned `start`, until `steps` or an event of `ends_on`.

    The last frame is kept with an idle action, to show the last result. Frames are resized to
    `size` as they come, in the way that a policy resizes them in play. `observe` is given each new
    frame and its `info`. `perturb` may replace the demonstrator's action.
    """
    instructed = demonstrator if isinstance(demonstrator, InstructedDemonstrator) else None
    last_events = {*ends_on, getattr(demonstrator, "ends_on", None)}
    frame, info = start
    original, states = (frame.shape[0], frame.shape[1]), [state_of(world, info)]
    size = (size[0], size[1]) if size and world.has_frames else original
    frames = [resize(frame, size).copy()]  # A world may draw every frame into one array.
    actions, labels, rewards, events, texts, rows = [], [], [], {}, [], []
    for step in range(steps):
        if instructed:
            if not instructed.carry_on():
                break
            texts.append(instructed.instruction)
            rows.append(instructed.annotations())
        actions.append(perturb(demonstrator.act()))
        labels.append(demonstrator.skill)
        frame, reward, ended, info = take_step(world, actions[-1])
        if observe:
            observe(frame, info)
        frames.append(resize(frame, size).copy())
        states.append(state_of(world, info))
        rewards.append(reward)
        if happened := tuple(e for e in info["events"] if e not in world.verdicts):
            events[step + 1] = happened
        if ended or last_events.intersection(info["events"]):
            break
    if instructed:
        texts.append(instructed.instruction)
        rows.append(instructed.annotations())
    return Demonstration(
        name=name,
        frames=_ResizedFrames(frames, original)
        if world.has_frames
        else NoFrames(len(frames), name),
        state=np.stack(states) if world.state_names else None,
        state_names=world.state_names,
        fps=world.fps,
        events=events,
        rewards=np.array([*rewards, 0], np.float32),
        instructions=tuple((first, last, text) for text, first, last in _runs(texts)),
        annotations=_columns(rows) if rows else {},
        skills=_runs([*labels, labels[-1]]) if any(labels) else (),
        **recorded_inputs(actions, world),
    )


def recorded_inputs(actions: Sequence[Any], world: World) -> dict[str, Any]:
    """The fields of an `Episode` that come from the world's actions.

    The last frame has no action of its own. It gets the idle one, or else repeats the one before.
    """
    space, rests = world.actions, world.idle_action is not None
    actions = [*actions, world.idle_action if rests else actions[-1]]
    if space is not MINECRAFT:
        heads = _columns([space.encode(action) for action in actions])
        idle = np.all([indices == indices[-1] for indices in heads.values()], axis=0)
        return {"action_space": space, "actions": heads, "idle": idle & rests}
    raw = _columns([world.idle_action | dict(action) for action in actions])  # Absent keys are up.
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
