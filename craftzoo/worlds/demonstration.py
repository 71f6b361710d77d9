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
    """An episode, with the segments that its player reports.

    Attributes:
        skills: The label, first step and last step of each skill. A demonstrator's cover every
            step. An agent's are only the stretches in which it reached its goal.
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


class Recorder:
    """Collects the steps of an episode whose reset has just returned `frame` and `info`.

    Frames are resized to `size` as they come, in the way that a policy resizes them in play.
    """

    def __init__(
        self, world: World, frame: Image, info: Mapping[str, Any], size: Size | None
    ) -> None:
        self._world, self._original = world, (frame.shape[0], frame.shape[1])
        self._size = (size[0], size[1]) if size and world.has_frames else self._original
        self._frames: list[Image] = []
        self._states: list[NDArray[np.float32]] = []
        self._actions: list[Any] = []
        self._rewards: list[float] = []
        self._events: dict[int, tuple[str, ...]] = {}
        self._observe(frame, info)

    def add(self, action: Any, frame: Image, reward: float, info: Mapping[str, Any]) -> None:
        """Add an action and what the world returned for it."""
        self._actions.append(action)
        self._rewards.append(reward)
        self._observe(frame, info)
        if happened := tuple(e for e in info["events"] if e not in self._world.verdicts):
            self._events[len(self._actions)] = happened

    def episode(self, name: str, **fields: Any) -> Demonstration:
        """The recording. Its last frame is kept with an idle action, to show the last result."""
        world = self._world
        return Demonstration(
            name=name,
            frames=_ResizedFrames(self._frames, self._original)
            if world.has_frames
            else NoFrames(len(self._frames), name),
            state=np.stack(self._states) if world.state_names else None,
            state_names=world.state_names,
            fps=world.fps,
            events=self._events,
            rewards=np.array([*self._rewards, 0], np.float32),
            **recorded_inputs(self._actions, world),
            **fields,
        )

    def _observe(self, frame: Image, info: Mapping[str, Any]) -> None:
        # A world may draw every frame into one array.
        self._frames.append(resize(frame, self._size).copy())
        self._states.append(state_of(self._world, info))


def record_episode(
    name: str,
    world: World,
    start: tuple[Image, dict[str, Any]],
    demonstrator: Demonstrator,
    *,
    steps: int,
    size: Size | None,
    ends_on: Collection[str] = (),
    perturb: Callable[[Any], Any] = lambda action: action,
) -> Demonstration:
    """Play a world whose reset has just returned `start`, until `steps` or an event of `ends_on`.

    `perturb` may replace the demonstrator's action.
    """
    instructed = demonstrator if isinstance(demonstrator, InstructedDemonstrator) else None
    last_events = {*ends_on, getattr(demonstrator, "ends_on", None)}
    recorder, labels, texts, rows = Recorder(world, *start, size), [], [], []
    for _ in range(steps):
        if instructed:
            if not instructed.carry_on():
                break
            texts.append(instructed.instruction)
            rows.append(instructed.annotations())
        action = perturb(demonstrator.act())
        labels.append(demonstrator.skill)
        frame, reward, ended, info = take_step(world, action)
        recorder.add(action, frame, reward, info)
        if ended or last_events.intersection(info["events"]):
            break
    if instructed:
        texts.append(instructed.instruction)
        rows.append(instructed.annotations())
    return recorder.episode(
        name,
        instructions=instructions_of(texts),
        annotations=_columns(rows) if rows else {},
        skills=_runs([*labels, labels[-1]]) if any(labels) else (),
    )


def instructions_of(texts: list[str]) -> tuple[tuple[int, int, str], ...]:
    """An episode's `instructions`, from the text of each step. An empty text is none."""
    return tuple((first, last, text) for text, first, last in _runs(texts) if text)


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
