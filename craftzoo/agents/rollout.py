"""The one loop in which every agent plays."""

from collections import Counter
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from typing import Any, Protocol

import numpy as np

from craftzoo.errors import InputError
from craftzoo.progress import Progress, silent
from craftzoo.recordings.resize import Image
from craftzoo.worlds.tasks import Task
from craftzoo.worlds.world import World, world_seeds

__all__ = ["DemonstratorAgent", "Outcome", "rollout"]


@dataclass(eq=False)
class Seat:
    """An episode in play: its number in the run, its seed and its world.

    Attributes:
        info: What the world reported with the latest frame. It is updated in place.
        caption: The agent's to set. The video shows it under the frame that was acted on.
        notes: The agent's to fill with JSON values. They go to the outcome.
    """

    number: int
    seed: int
    world: World
    info: dict[str, Any] = field(default_factory=dict)
    caption: str = ""
    notes: dict[str, Any] = field(default_factory=dict)


class Agent(Protocol):
    """Plays a batch of episodes side by side.

    It may also have `end(outcomes)`, which is called with each batch's, in the seats' order.
    """

    def begin(self, task: Task, seats: Sequence[Seat]) -> None:
        """Forget the last batch. These worlds have just been reset."""

    def act(self, rows: Sequence[int], frames: Image) -> Sequence[Any]:
        """An action for each of `rows`, the seats still in play, given `(B, H, W, 3)` frames."""


@dataclass(frozen=True, eq=False)
class Outcome:
    """What happened in an episode.

    Attributes:
        seed: The seed that its world was reset with.
        steps: The actions taken. Fewer than the task allows if the episode ended early.
        events: How often each event happened.
        success_step: The actions taken when the task's event first happened. None if it never did.
        frames: `(steps + 1, H, W, 3)`, if they were kept.
        captions: The agent's caption of each of those frames, if it gave any.
        notes: What the agent noted of the episode, such as its plans.
    """

    seed: int
    steps: int
    events: Counter[str]
    success_step: int | None
    frames: Image | None = None
    captions: tuple[str, ...] = ()
    notes: dict[str, Any] = field(default_factory=dict)


class DemonstratorAgent:
    """The world's own script, told the task. It is the reference for scores."""

    def begin(self, task: Task, seats: Sequence[Seat]) -> None:
        self._scripts = [seat.world.demonstrator(task.event, seat.seed) for seat in seats]

    def act(self, rows: Sequence[int], frames: Image) -> Sequence[Any]:
        return [self._scripts[row].act() for row in rows]


def rollout(
    task: Task,
    agent: Agent,
    *,
    episodes: int | Sequence[int],
    seed: int = 0,
    keep: int = 0,
    batch_size: int = 32,
    progress: Progress = silent,
) -> list[Outcome]:
    """Play a task. Episode n of a seed has the same start for every agent, and is never recorded.

    Args:
        task: What to play.
        agent: Who plays.
        episodes: How many, or the numbers of those to play, counted from 0.
        seed: Chooses the worlds, and what the agent samples.
        keep: The frames of episodes with a number below this are returned.
        batch_size: How many worlds run side by side.
        progress: Told of each step.
    """
    if batch_size < 1:
        raise InputError(f"`batch_size` must be 1 or more, not {batch_size}.")
    numbers = range(episodes) if isinstance(episodes, int) else episodes
    count = episodes if isinstance(episodes, int) else max(numbers, default=0) + 1
    seeds = world_seeds("play", seed, count)
    outcomes: list[Outcome] = []
    for start in range(0, len(numbers), batch_size):
        with ExitStack() as worlds:
            seats = [
                Seat(number, seeds[number], worlds.enter_context(task.make_world()))
                for number in numbers[start : start + batch_size]
            ]
            plays = [_Play(seat, task, keep_frames=seat.number < keep) for seat in seats]
            agent.begin(task, seats)
            for step in range(task.steps):
                if not (rows := [row for row, play in enumerate(plays) if not play.over]):
                    break
                actions = agent.act(rows, np.stack([plays[row].frame for row in rows]))
                for row, action in zip(rows, actions, strict=True):
                    plays[row].step(action)
                progress(task.name, start + len(seats) * step / task.steps, len(numbers))
        outcomes += [play.outcome() for play in plays]
        if end := getattr(agent, "end", None):
            end(outcomes[start:])
        progress(task.name, len(outcomes), len(numbers))
    return outcomes


class _Play:
    """The tally of one episode."""

    def __init__(self, seat: Seat, task: Task, *, keep_frames: bool) -> None:
        self.frame, info = seat.world.reset(seed=seat.seed)
        seat.info.update(info)
        self.over = False
        self._seat, self._task, self._steps = seat, task, 0
        self._success_step: int | None = None
        self._events: Counter[str] = Counter()
        self._frames = [self.frame] if keep_frames else None
        self._captions: list[str] = []

    def step(self, action: Any) -> None:
        self.frame, _, terminated, truncated, info = self._seat.world.step(action)
        self._seat.info.clear()
        self._seat.info.update(info)
        self.over = terminated or truncated
        self._steps += 1
        self._events.update(info["events"])
        if self._success_step is None and self._events[self._task.event]:
            self._success_step = self._steps
        if self._frames:
            self._frames.append(self.frame)
            self._captions.append(self._seat.caption)

    def outcome(self) -> Outcome:
        frames = np.stack(self._frames) if self._frames else None
        captions = (*self._captions, self._captions[-1]) if any(self._captions) else ()
        tally = self._steps, self._events, self._success_step
        return Outcome(self._seat.seed, *tally, frames, captions, self._seat.notes)
