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
from craftzoo.worlds.rules import Recipe
from craftzoo.worlds.tasks import Task
from craftzoo.worlds.world import Purpose, World, WorldLost, start_episode, take_step, world_seeds

__all__ = ["DemonstratorAgent", "Outcome", "rollout"]

_TRIES = 3  # How often an episode is started, if its game keeps crashing.


@dataclass(eq=False)
class EpisodeSlot:
    """An episode in play: its number in the run, its seed and its world.

    Attributes:
        info: What the world reported with the latest frame. It is updated in place.
        caption: Text that the video shows under the frame. An agent may set it in `act`.
        goal: What the policy is told to do in this step, if an agent chooses that in `act`.
        notes: JSON values for the outcome. The agent may add some, and the world's
            `info["notes"]` are added too.
    """

    number: int
    seed: int
    world: World
    info: dict[str, Any] = field(default_factory=dict)
    caption: str = ""
    notes: dict[str, Any] = field(default_factory=dict)
    goal: Recipe | None = None


class Transition(NamedTuple):
    """A frame, what came with it, and the action taken on it. The last frame's action is None."""

    frame: Image
    reward: float
    info: dict[str, Any]
    action: Any


Watcher = Generator[None, Transition, None]
"""A generator that is sent each transition of an episode. It is closed early if the game fails."""


class Agent(Protocol):
    """Plays a batch of episodes side by side.

    An agent may also have two more methods. `end(outcomes)` is called after each batch, with the
    outcomes in the order of the slots. `summary()` returns keys that `play` adds to its metrics.
    """

    def begin(self, task: Task, slots: Sequence[EpisodeSlot]) -> None:
        """Forget the last batch. These worlds have just been reset."""

    def act(self, rows: Sequence[int], frames: Image) -> Sequence[Any]:
        """An action for each of `rows`, the slots still in play, given `(B, H, W, 3)` frames."""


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
        best_reward: The highest reward of a single step.
        total_reward: The sum of the rewards, which is the episode's return.
    """

    seed: int
    steps: int
    events: Counter[str]
    success_step: int | None
    frames: Image | None = None
    notes: dict[str, Any] = field(default_factory=dict)
    best_reward: float = 0.0
    total_reward: float = 0.0


class DemonstratorAgent:
    """Plays the task with the world's demonstrator, whose scores are the reference for others."""

    def begin(self, task: Task, slots: Sequence[EpisodeSlot]) -> None:
        self._scripts = [slot.world.demonstrator(task.event, slot.seed) for slot in slots]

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
    watchers: Callable[[EpisodeSlot], Sequence[Watcher]] = lambda slot: (),
    purpose: Purpose = "play",
) -> list[Outcome]:
    """Play a task. Episode n of a seed has the same start for every agent, and is never recorded.

    An episode whose game crashes or hangs is played again, with a warning. After three tries it is
    left out of the outcomes, and after two such episodes in a row so are all that remain.

    Args:
        task: The task to play.
        agent: The agent that plays it.
        episodes: How many, or the numbers of those to play, counted from 0.
        seed: Chooses the worlds, and what the agent samples.
        keep: The frames of episodes with a number below this are returned.
        batch_size: How many worlds run side by side.
        progress: Called after each step.
        watchers: Gives the watchers of an episode, such as the writer of its video.
        purpose: `record` plays the worlds that are kept for training instead.
    """
    if batch_size < 1:
        raise InputError(f"`batch_size` must be 1 or more, not {batch_size}.")
    numbers = range(episodes) if isinstance(episodes, int) else episodes
    count = episodes if isinstance(episodes, int) else max(numbers, default=0) + 1
    seeds = world_seeds(purpose, seed, count)
    size = min(batch_size, task.world_class.side_by_side or batch_size)
    outcomes: list[Outcome] = []
    with ExitStack() as stack:
        worlds = [stack.enter_context(task.make_world()) for _ in numbers[:size]]
        losses: list[WorldLost] = []  # since the last batch that was played to its end
        for start in range(0, len(numbers), size):
            batch = numbers[start : start + size]

            def report(share: float, start: int = start, played: int = len(batch)) -> None:
                progress(task.name, start + played * share, len(numbers))

            for _ in range(_TRIES):
                slots = [
                    EpisodeSlot(n, seeds[n], world) for n, world in zip(batch, worlds, strict=False)
                ]
                try:
                    outcomes += _play_batch(task, agent, slots, keep, watchers, report)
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
    slots: Sequence[EpisodeSlot],
    keep: int,
    watchers: Callable[[EpisodeSlot], Sequence[Watcher]],
    report: Callable[[float], None],
) -> list[Outcome]:
    with ExitStack() as stack:
        plays = [_Play(slot, task, keep_frames=slot.number < keep) for slot in slots]
        for slot, play in zip(slots, plays, strict=True):
            play.watchers = [stack.enter_context(closing(watcher)) for watcher in watchers(slot)]
            for watcher in play.watchers:
                next(watcher)
        agent.begin(task, slots)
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
    """The state and the counts of one episode in play."""

    def __init__(self, slot: EpisodeSlot, task: Task, *, keep_frames: bool) -> None:
        self.frame, info = start_episode(slot.world, slot.seed)
        slot.info.update(info)
        slot.notes.update(info.get("notes", {}))
        self.over, self._reward = False, 0.0
        self.watchers: Sequence[Watcher] = ()
        self._slot, self._task, self._steps = slot, task, 0
        self._best_reward, self._total_reward = -np.inf, 0.0
        self._success_step: int | None = None
        self._events: Counter[str] = Counter()
        self._frames = [self.frame.copy()] if keep_frames else None

    def step(self, action: Any) -> None:
        self._show(action)
        self.frame, self._reward, self.over, info = take_step(self._slot.world, action)
        self._slot.info.clear()
        self._slot.info.update(info)
        self._slot.notes.update(info.get("notes", {}))
        self._steps += 1
        self._best_reward = max(self._best_reward, self._reward)
        self._total_reward += self._reward
        self._events.update(info["events"])
        task = self._task
        self._events.update(
            task.event for e in info["events"] if e in task.any_of and e != task.event
        )
        if self._success_step is None and self._events[self._task.event]:
            self._success_step = self._steps
            self.over |= self._task.ends_on_success
        if self._frames:
            self._frames.append(self.frame.copy())

    def _show(self, action: Any) -> None:
        for watcher in self.watchers:
            with suppress(StopIteration):
                watcher.send(Transition(self.frame, self._reward, self._slot.info, action))

    def outcome(self) -> Outcome:
        self._show(None)
        frames = np.stack(self._frames) if self._frames else None
        tally = self._steps, self._events, self._success_step
        rewards = self._best_reward, self._total_reward
        return Outcome(self._slot.seed, *tally, frames, self._slot.notes, *rewards)
