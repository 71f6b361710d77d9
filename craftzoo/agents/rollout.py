"""The one loop in which every agent plays."""

import warnings
from collections import Counter
from collections.abc import Callable, Generator, Sequence
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol

import numpy as np

from craftzoo.errors import InputError
from craftzoo.progress import Progress, silent
from craftzoo.recordings.resize import Image
from craftzoo.worlds import find_world
from craftzoo.worlds.tasks import Task
from craftzoo.worlds.world import World, WorldLost, world_seeds

__all__ = ["DemonstratorAgent", "Outcome", "rollout"]

_TRIES = 3  # of an episode whose game is lost


@dataclass(eq=False)
class EpisodeSlot:
    """An episode in play: its number in the run, its seed and its world.

    Attributes:
        info: What the world reported with the latest frame. It is updated in place.
        caption: The agent's to set, from its first action on. The video shows it under the frame.
        notes: The agent's to fill with JSON values. They go to the outcome, as do a world's
            `info["notes"]`.
    """

    number: int
    seed: int
    world: World
    info: dict[str, Any] = field(default_factory=dict)
    caption: str = ""
    notes: dict[str, Any] = field(default_factory=dict)


class Transition(NamedTuple):
    """A frame, what came with it, and the action taken on it. The last frame's action is None."""

    frame: Image
    reward: float
    info: dict[str, Any]
    action: Any


Watcher = Generator[None, Transition, None]
"""Is sent each moment of an episode, and returns after the last. If that is lost, it is closed."""


class Agent(Protocol):
    """Plays a batch of episodes side by side.

    It may also have `end(outcomes)`, which is called with each batch's, in the seats' order, and
    `summary()`, whose keys `play` adds to its metrics.
    """

    def begin(self, task: Task, seats: Sequence[EpisodeSlot]) -> None:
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
        notes: What the agent noted of the episode, such as its plans.
    """

    seed: int
    steps: int
    events: Counter[str]
    success_step: int | None
    frames: Image | None = None
    notes: dict[str, Any] = field(default_factory=dict)


class DemonstratorAgent:
    """The world's own script, told the task. It is the reference for scores."""

    def begin(self, task: Task, seats: Sequence[EpisodeSlot]) -> None:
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
    watchers: Callable[[EpisodeSlot], Sequence[Watcher]] = lambda seat: (),
) -> list[Outcome]:
    """Play a task. Episode n of a seed has the same start for every agent, and is never recorded.

    An episode whose game crashes or hangs is played again, with a warning. After three tries it is
    left out of the outcomes, and after two such episodes in a row so are all that remain.

    Args:
        task: What to play.
        agent: Who plays.
        episodes: How many, or the numbers of those to play, counted from 0.
        seed: Chooses the worlds, and what the agent samples.
        keep: The frames of episodes with a number below this are returned.
        batch_size: How many worlds run side by side.
        progress: Told of each step.
        watchers: Those who are shown a seat's episode as it is played, such as a video's writer.
    """
    if batch_size < 1:
        raise InputError(f"`batch_size` must be 1 or more, not {batch_size}.")
    numbers = range(episodes) if isinstance(episodes, int) else episodes
    count = episodes if isinstance(episodes, int) else max(numbers, default=0) + 1
    seeds = world_seeds("play", seed, count)
    size = min(batch_size, find_world(task.world).side_by_side or batch_size)
    outcomes: list[Outcome] = []
    with ExitStack() as stack:
        worlds = [stack.enter_context(task.make_world()) for _ in numbers[:size]]
        losses: list[WorldLost] = []  # since the last batch that was played to its end
        for start in range(0, len(numbers), size):
            batch = numbers[start : start + size]

            def report(share: float, start: int = start, played: int = len(batch)) -> None:
                progress(task.name, start + played * share, len(numbers))

            for _ in range(_TRIES):
                seats = [
                    EpisodeSlot(n, seeds[n], world) for n, world in zip(batch, worlds, strict=False)
                ]
                try:
                    outcomes += _play_batch(task, agent, seats, keep, watchers, report)
                    losses.clear()
                    break
                except WorldLost as loss:
                    warnings.warn(f"{loss} Episode {batch[0]} was not counted.", stacklevel=1)
                    losses.append(loss)
            if len(losses) >= 2 * _TRIES:  # One world may be at fault, but hardly two in a row.
                break
    if losses and not outcomes:
        raise WorldLost(f"{task.name}: no episode ended in {len(losses)} tries. {losses[-1]}")
    return outcomes


def _play_batch(
    task: Task,
    agent: Agent,
    seats: Sequence[EpisodeSlot],
    keep: int,
    watchers: Callable[[EpisodeSlot], Sequence[Watcher]],
    report: Callable[[float], None],
) -> list[Outcome]:
    with ExitStack() as stack:
        plays = [_Play(seat, task, keep_frames=seat.number < keep) for seat in seats]
        for seat, play in zip(seats, plays, strict=True):
            play.watchers = [stack.enter_context(closing(watcher)) for watcher in watchers(seat)]
            for watcher in play.watchers:
                next(watcher)
        agent.begin(task, seats)
        for step in range(task.steps):
            if not (rows := [row for row, play in enumerate(plays) if not play.over]):
                break
            actions = agent.act(rows, np.stack([plays[row].frame for row in rows]))
            for row, action in zip(rows, actions, strict=True):
                plays[row].step(action)
            report(step / task.steps)
        outcomes = [play.outcome() for play in plays]
    if end := getattr(agent, "end", None):
        end(outcomes)
    report(1)
    return outcomes


class _Play:
    """The tally of one episode."""

    def __init__(self, seat: EpisodeSlot, task: Task, *, keep_frames: bool) -> None:
        self.frame, info = seat.world.reset(seed=seat.seed)
        seat.info.update(info)
        seat.notes.update(info.get("notes", {}))
        self.over, self._reward = False, 0.0
        self.watchers: Sequence[Watcher] = ()
        self._seat, self._task, self._steps = seat, task, 0
        self._success_step: int | None = None
        self._events: Counter[str] = Counter()
        self._frames = [self.frame] if keep_frames else None

    def step(self, action: Any) -> None:
        self._show(action)
        self.frame, reward, terminated, truncated, info = self._seat.world.step(action)
        self._reward = float(reward)
        self._seat.info.clear()
        self._seat.info.update(info)
        self._seat.notes.update(info.get("notes", {}))
        self.over = terminated or truncated
        self._steps += 1
        self._events.update(info["events"])
        task = self._task
        self._events.update(
            task.event for e in info["events"] if e in task.any_of and e != task.event
        )
        if self._success_step is None and self._events[self._task.event]:
            self._success_step = self._steps
            self.over |= self._task.ends_on_success
        if self._frames:
            self._frames.append(self.frame)

    def _show(self, action: Any) -> None:
        for watcher in self.watchers:
            with suppress(StopIteration):
                watcher.send(Transition(self.frame, self._reward, self._seat.info, action))

    def outcome(self) -> Outcome:
        self._show(None)
        frames = np.stack(self._frames) if self._frames else None
        tally = self._steps, self._events, self._success_step
        return Outcome(self._seat.seed, *tally, frames, self._seat.notes)
