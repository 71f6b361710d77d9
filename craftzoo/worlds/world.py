"""The seam between games and everything that records or plays them."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, Literal, Protocol, runtime_checkable

import gymnasium

from craftzoo.actions.space import ActionSpace
from craftzoo.errors import InputError
from craftzoo.recordings.resize import Image, Size

SEEDS = 2**24
"""How many seeds a run may have, and how many episodes."""


class WorldLost(InputError):
    """The game crashed or hung, so the episode says nothing. The next `reset` starts it again."""


class Demonstrator(Protocol):
    """A script that plays one episode of one world.

    Attributes:
        skill: The skill that its last action belonged to. A change of skill is a true boundary.

    It may also have `ends_on`, an event with which its recording stops.
    """

    skill: str

    def act(self) -> Any:
        """Look at the world and choose one of its actions."""


@runtime_checkable
class InstructedDemonstrator(Demonstrator, Protocol):
    """One that follows instructions, knows when it is done, and tells what it sees."""

    @property
    def instruction(self) -> str:
        """What its next action serves."""

    def carry_on(self) -> bool:
        """Take up the next instruction if one is due. False when nothing is left to do."""

    def annotations(self) -> Mapping[str, Any]:
        """A row of each of `Episode.annotations`, for the present frame."""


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
    split: str = ""
    scale: int = 2
    textures: str = ""

    def __post_init__(self) -> None:
        if self.steps < 1:
            raise InputError(f"`steps` must be 1 or more, not {self.steps}.")
        for name in ("noise", "climb", "varied_starts"):
            if not 0 <= getattr(self, name) <= 1:
                raise InputError(f"`{name}` is a share from 0 to 1, not {getattr(self, name)}.")


class World(gymnasium.Env[Image, Any], ABC):
    """A game seen through RGB frames. The same seed and actions give the same episode.

    `info["events"]` has the sorted names of what the last action brought about, and
    `info["inventory"]` the count of each item. A task sets the step limit, unless its world
    ends the episode sooner.

    Attributes:
        actions: The heads that a policy needs to act here, and their codec.
        idle_action: The action of a player who touches nothing.
        events: Every event that it can report.
        verdicts: Those among them that judge the player. Recordings keep only the game's own.
        settings: The fields of `Style` that it heeds, besides `steps` and `noise`.
        recording_steps: The most actions in a recording, by default.
        recording_size: The size that its frames are stored at, by default. None for their own.
        side_by_side: The most that may be open at once, for a game that is costly to run.
        fps: The steps in a second of its videos.
        revision: Raised whenever a seed would be recorded differently, so that recordings made
            before are not mixed with new ones.
    """

    actions: ClassVar[ActionSpace]
    idle_action: ClassVar[Any]
    events: ClassVar[tuple[str, ...]]
    verdicts: ClassVar[tuple[str, ...]] = ()
    settings: ClassVar[tuple[str, ...]] = ()
    recording_steps: ClassVar[int] = Style.steps
    recording_size: ClassVar[Size | None] = None
    side_by_side: ClassVar[int | None] = None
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
