"""Recording an agent's own play, to fine-tune it on its successes or on corrections."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from math import prod
from typing import Any

import numpy as np

from craftzoo.agents.rollout import Agent, EpisodeSlot, Watcher, rollout
from craftzoo.errors import InputError
from craftzoo.recordings.episode import Events
from craftzoo.recordings.resize import Image, Size
from craftzoo.worlds.demonstration import Demonstration, Recorder, instructions_of
from craftzoo.worlds.tasks import Task
from craftzoo.worlds.world import World, WorldLost, start_episode, world_seeds

_MOST_EPISODES, _MOST_BYTES = 32, 2**31  # in a batch, which is held in memory


def noisy(world: World, share: float, seed: int) -> Callable[[Any], Any]:
    """A function that replaces this share of actions by random ones."""
    random = np.random.default_rng([seed, 4])
    return lambda action: world.random_action(random) if random.random() < share else action


def successes(aims: Sequence[Collection[str]], events: Events) -> list[tuple[str, int, int]]:
    """The event, first step and last step of each stretch that ends in an event of its aim.

    `aims` has the events that count in each step. A stretch starts where the aim changes, or after
    the last success.
    """
    found, first = [], 0
    for step, aim in enumerate(aims):
        if step and aim != aims[step - 1]:
            first = step
        if reached := [event for event in events.get(step + 1, ()) if event in aim]:
            found.append((reached[0], first, step))
            first = step + 1
    return found


@dataclass
class AgentEpisodes:
    """The episodes of a `record` run. Opening one plays a batch, since that is much faster.

    With `corrections`, each stored action is the one that the demonstrator would have taken in
    the agent's place (DAgger, Ross et al. 2011). In a share `assist` of the steps, it is taken.
    """

    task: Task
    agent: Agent
    seed: int
    episodes: int
    noise: float
    corrections: bool
    assist: float
    has_goal: bool  # If not, the task's event is made up, and nothing is a success.
    _played: dict[int, Demonstration] = field(default_factory=dict)

    def open(self, name: str, seed: int, size: Size | None) -> Demonstration:
        """The episode in the world of `seed`."""
        if seed not in self._played:
            self._play_batch(world_seeds("record", self.seed, self.episodes).index(seed), size)
        if seed not in self._played:
            raise WorldLost(f"{name}: its game kept crashing.")
        return replace(self._played[seed], name=name)

    @cached_property
    def _native_size(self) -> tuple[int, ...]:
        with self.task.make_world() as world:
            shape: tuple[int, ...] = start_episode(world, 0)[0].shape
        return shape[:2]

    def _play_batch(self, number: int, size: Size | None) -> None:
        count = min(self.task.world_class.side_by_side or _MOST_EPISODES, _MOST_EPISODES)
        if count > 1:
            episode_bytes = 3 * prod(size or self._native_size) * self.task.steps
            count = max(1, min(count, _MOST_BYTES // max(episode_bytes, 1)))
        first = number - number % count  # So that a resumed run plays the same batches.
        self._played, player = {}, _Player(self)
        rollout(
            self.task,
            player,
            episodes=range(first, min(first + count, self.episodes)),
            seed=self.seed,
            watchers=lambda slot: [self._record(slot, size, player)],
            purpose="record",
        )

    def _record(self, slot: EpisodeSlot, size: Size | None, player: "_Player") -> Watcher:
        task, texts, aims = self.task, [], list[Collection[str]]()
        counted = (task.any_of or [task.event]) if self.has_goal else ()
        now = yield
        recorder = Recorder(slot.world, now.frame, now.info, size)
        happened: dict[int, tuple[str, ...]] = {}  # Verdicts count too, though they are not stored.
        while now.action is not None:
            goal, action = slot.goal, player.corrections.get(slot.seed, now.action)
            texts.append(goal.text if goal else "")
            aims.append([goal.event or goal.name] if goal else counted)
            now = yield
            recorder.add(action, now.frame, now.reward, now.info)
            happened[len(aims)] = tuple(now.info["events"])
        self._played[slot.seed] = recorder.episode(
            "", instructions=instructions_of(texts), skills=tuple(successes(aims, happened))
        )


class _Player:
    """The agent, with noise and the demonstrator's help. It keeps each seed's last correction."""

    def __init__(self, run: AgentEpisodes) -> None:
        self._run, self.corrections = run, dict[int, Any]()

    def begin(self, task: Task, slots: Sequence[EpisodeSlot]) -> None:
        self._run.agent.begin(task, slots)
        self._slots = slots
        self._perturb = [noisy(slot.world, self._run.noise, slot.seed) for slot in slots]
        self._teachers = [_teacher(task, slot) for slot in slots if self._run.corrections]
        self._randoms = [np.random.default_rng([slot.seed, 6]) for slot in slots]

    def act(self, rows: Sequence[int], frames: Image) -> Sequence[Any]:
        actions = self._run.agent.act(rows, frames)
        return [self._adjusted(row, action) for row, action in zip(rows, actions, strict=True)]

    def _adjusted(self, row: int, action: Any) -> Any:
        if self._teachers:
            slot = self._slots[row]
            self.corrections[slot.seed] = self._teachers[row](slot.goal.name if slot.goal else None)
            if self._randoms[row].random() < self._run.assist:
                action = self.corrections[slot.seed]
        return self._perturb[row](action)


def _teacher(task: Task, slot: EpisodeSlot) -> Callable[[str | None], Any]:
    demonstrator = slot.world.demonstrator(task.event, slot.seed)
    correct: Callable[[str | None], Any] | None = getattr(demonstrator, "correct", None)
    if correct is None:
        raise InputError(
            f"The demonstrator of {task.world} follows a plan of its own, so it cannot correct "
            "another player. Leave out `corrections`."
        )
    return correct
