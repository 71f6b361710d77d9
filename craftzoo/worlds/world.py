"""The seam between games and everything that records or plays them."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, Literal, Protocol

import gymnasium

from craftzoo.actions.space import ActionSpace
from craftzoo.errors import InputError
from craftzoo.recordings.resize import Image

SEEDS = 2**24
"""How many seeds a run may have, and how many episodes."""


class Demonstrator(Protocol):
    """A script that plays one episode of one world.

    Attributes:
        skill: The skill that its last action belonged to. A change of skill is a true boundary.

    It may also have `ends_on`, an event with which its recording stops.
    """

    skill: str

    def act(self) -> Any:
        """Look at the world and choose one of its actions."""


@dataclass(frozen=True, kw_only=True)
class Style:
    """How demonstrations are played. `craftzoo.pipelines.record.record` explains each setting."""

    steps: int = 150
    noise: float = 0.0
    skills: tuple[str, ...] = ()
    climb: float = 0.1
    varied_starts: float = 0.8
    daylight: bool = False
    goals: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if self.steps < 1:
            raise InputError(f"`steps` must be 1 or more, not {self.steps}.")
        for name in ("noise", "climb", "varied_starts"):
            if not 0 <= getattr(self, name) <= 1:
                raise InputError(f"`{name}` is a share from 0 to 1, not {getattr(self, name)}.")


class World(gymnasium.Env[Image, Any], ABC):
    """A game seen through RGB frames. The same seed and actions give the same episode.

    `info["events"]` has the sorted names of what the last action brought about, and
    `info["inventory"]` the count of each item. A world sets no step limit: its task does.

    Attributes:
        actions: The heads that a policy needs to act here, and their codec.
        idle_action: The action of a player who touches nothing.
        events: Every event that it can report.
        fps: The steps in a second of its videos.
        revision: Raised whenever a seed would be recorded differently, so that recordings made
            before are not mixed with new ones.
    """

    actions: ClassVar[ActionSpace]
    idle_action: ClassVar[Any]
    events: ClassVar[tuple[str, ...]]
    fps: ClassVar[float]
    revision: ClassVar[int] = 1

    @abstractmethod
    def __init__(self, *, start: Mapping[str, Any] | None = None) -> None:
        """Take the `start` section of a task, and raise `InputError` if it makes no sense here."""

    def demonstrator(self, goal: str, seed: int) -> Demonstrator:
        """A script that brings about the event `goal` in the episode that was just reset."""
        raise InputError(f"{type(self).__name__} has no demonstrator. Play it with a policy.")

    @classmethod
    def for_recording(cls, style: Style, seed: int) -> tuple["World", Demonstrator]:
        """A world, not yet reset, and the script that will play one episode in it."""
        raise InputError(f"{cls.__name__} has no demonstrator, so it cannot be recorded.")


def world_seeds(purpose: Literal["record", "play"], seed: int, count: int) -> range:
    """The seeds of a run's worlds. Recordings get even ones and play odd ones, so none is shared.

    Runs with different values of `seed` share none either, and a longer run extends a shorter.
    """
    if not 0 <= seed < SEEDS:
        raise InputError(f"The seed must be from 0 to {SEEDS - 1}, not {seed}.")
    if not 1 <= count <= SEEDS:
        raise InputError(f"The number of episodes must be from 1 to {SEEDS}, not {count}.")
    first = 2 * SEEDS * seed + (purpose == "play")
    return range(first, first + 2 * count, 2)
