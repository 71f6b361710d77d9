"""The base class of every game that craftzoo records or plays."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Literal, Protocol, runtime_checkable

import gymnasium
import numpy as np
from numpy.typing import NDArray

from craftzoo.actions.space import ActionSpace
from craftzoo.errors import InputError
from craftzoo.recordings.resize import Image, Size

__all__ = ["World"]

Purpose = Literal["record", "play"]
SEEDS = 2**24
"""The number of seeds that a run can choose from, and the most episodes in a run."""


class WorldLost(InputError):
    """The game crashed or hung, so the episode does not count. The next `reset` restarts it."""


class Demonstrator(Protocol):
    """A script that plays one episode of one world.

    Attributes:
        skill: The skill that its last action belonged to. A change of skill is a true boundary.

    It may also have the attribute `ends_on`, an event that ends its recording. If it can
    choose an action in any state, whoever played up to it, give it a method `correct(skill)` that
    does so. `skill` is a planner's current goal, or None.
    """

    skill: str

    def act(self) -> Any:
        """Look at the world and choose one of its actions."""


@runtime_checkable
class InstructedDemonstrator(Demonstrator, Protocol):
    """A demonstrator that follows instructions, and annotates each frame."""

    @property
    def instruction(self) -> str:
        """The instruction that its next action belongs to."""

    def carry_on(self) -> bool:
        """Start the next instruction if the last is done. Return False when none is left."""

    def annotations(self) -> Mapping[str, Any]:
        """The value of each of `Episode.annotations` for the present frame."""


@dataclass
class _Expert:
    """A world's `expert_action` as a demonstrator with a single skill."""

    skill: str
    choose: Callable[[], Any]

    def act(self) -> Any:
        return self.choose()

    def correct(self, skill: str | None) -> Any:
        return self.choose()


@dataclass(frozen=True, kw_only=True)
class Style:
    """How demonstrations are played. `craftzoo.pipelines.record.record` explains each setting."""

    steps: int | None = None
    noise: float = 0.0
    skills: tuple[str, ...] = ()
    climb: float = 0.1
    varied_starts: float = 0.8
    daylight: bool = False
    goals: tuple[str, ...] = ()
    split: str = ""
    scale: int = 2
    textures: str = ""
    annotations: bool = True

    def __post_init__(self) -> None:
        if self.steps is not None and self.steps < 1:
            raise InputError(f"`steps` must be 1 or more, not {self.steps}.")
        for name in ("noise", "climb", "varied_starts"):
            if not 0 <= getattr(self, name) <= 1:
                raise InputError(f"`{name}` is a share from 0 to 1, not {getattr(self, name)}.")


class World(gymnasium.Env[Image, Any]):
    """A gymnasium environment whose observations are RGB frames, `(H, W, 3)` uint8.

    To add a world, set the first four attributes below, and write `reset` and `step`. In the
    `info` that `step` returns, `"events"` lists what the action achieved. The same seed and actions
    should give the same episode. To record demonstrations, also write `expert_action`.
    `craftzoo.testing.check_world` tests the class.

    Args:
        start: The `start` section of a task. A subclass raises `InputError` if it is invalid.

    Attributes:
        actions: The action space that a policy needs to act here.
        idle_action: The action of a player who touches nothing. None if there is no such action.
        events: Every event that the world can report. With no task, `record` aims at the first.
        fps: The frame rate of its videos, at one frame a step.
        state_names: If `reset` and `step` put a vector in `info["state"]`, the name of each number.
        has_frames: False for a world that gives only state. Its frames then have no pixels.
        verdicts: The events that score the player, such as `success`. Recordings leave them out.
        settings: The fields of `Style` that `for_recording` uses, besides `steps` and `noise`.
        recording_steps: The most actions in a recording, by default.
        recording_size: The size that frames are stored at, by default. None keeps their size.
        side_by_side: The most copies that may be open at once, for a game that is costly to run.
        revision: Increase it whenever a seed would be recorded differently, so that old and new
            recordings are not mixed.
    """

    actions: ClassVar[ActionSpace]
    idle_action: ClassVar[Any]
    events: ClassVar[tuple[str, ...]]
    fps: ClassVar[float]
    state_names: ClassVar[tuple[str, ...]] = ()
    has_frames: ClassVar[bool] = True
    verdicts: ClassVar[tuple[str, ...]] = ()
    settings: ClassVar[tuple[str, ...]] = ()
    recording_steps: ClassVar[int] = 150
    recording_size: ClassVar[Size | None] = None
    side_by_side: ClassVar[int | None] = None
    revision: ClassVar[int] = 1

    def __init__(self, *, start: Mapping[str, Any] | None = None) -> None:
        if start:
            raise InputError(f"{type(self).__name__} takes no `start`. Remove it from the task.")

    def expert_action(self) -> Any:
        """The action that an expert would take now. Write this to give the world a demonstrator."""
        raise NotImplementedError

    def demonstrator(self, goal: str, seed: int) -> Demonstrator:
        """A script that achieves the event `goal` in the episode that was just reset.

        By default it calls `expert_action`. Override this method instead if the script depends on
        the goal, or labels several skills.
        """
        self.check_demonstrator()
        return _Expert(goal, self.expert_action)

    @classmethod
    def score(cls, goal: str, happened: Sequence[Collection[str]]) -> dict[str, Any]:
        """More keys for `metrics.json`, given a task's event and the events of each episode."""
        return {}

    @classmethod
    def random_action(cls, random: np.random.Generator) -> Any:
        """A uniform choice for every discrete head, and a standard normal number for the others."""
        drawn: dict[str, Any] = {head: random.integers(n) for head, n in cls.actions.heads.items()}
        return cls.actions.decode(drawn | {head: random.normal() for head in cls.actions.numbers})

    @classmethod
    def heads_for(cls, space: ActionSpace) -> dict[str, str] | None:
        """The world's head for each head of a policy's `space`. None if it cannot act here."""
        return {head: head for head in space.names} if space == cls.actions else None

    @classmethod
    def state_names_for(cls, columns: tuple[str, ...]) -> tuple[str, ...]:
        """What a policy that takes these `columns` calls each number of the world's state."""
        return cls.state_names

    @classmethod
    def has_demonstrator(cls) -> bool:
        """Whether the class overrides `expert_action` or `demonstrator`."""
        return (cls.expert_action, cls.demonstrator) != (World.expert_action, World.demonstrator)

    @classmethod
    def check_demonstrator(cls) -> None:
        """Raise `InputError` unless the class has a demonstrator."""
        if not cls.has_demonstrator():
            raise InputError(
                f"{cls.__name__} has no demonstrator to play the task or to show it. Give a "
                "`checkpoint`, with a prompt if it follows video. In a world of your own, you can "
                "add a method expert_action(self) that returns the next action."
            )

    @classmethod
    def for_recording(cls, style: Style, seed: int) -> tuple["World", Demonstrator] | None:
        """A world, not yet reset, and a script that plays freely in it, with no task.

        By default there is no such script, and `record` asks `demonstrator` for the first event.
        """
        return None


def start_episode(world: World, seed: int) -> tuple[Image, dict[str, Any]]:
    """Reset a world, and check that it returns a frame and an `info`."""
    result: Any = world.reset(seed=seed)
    frame, info = result if isinstance(result, tuple) and len(result) == 2 else (result, None)
    is_frame = isinstance(frame, np.ndarray) and frame.dtype == np.uint8 and frame.shape[2:] == (3,)
    if not (is_frame and isinstance(info, dict)):
        raise InputError(
            f"{type(world).__name__}.reset must return a frame and an `info` dict. The frame must "
            "be a uint8 NumPy array of shape (height, width, 3)."
        )
    return frame, {"events": ()} | info


def take_step(world: World, action: Any) -> tuple[Image, float, bool, dict[str, Any]]:
    """The frame, the reward, whether the episode has ended, and an `info` that has `"events"`."""
    result: Any = world.step(action)
    if not (isinstance(result, tuple) and len(result) == 5 and isinstance(result[4], dict)):
        raise InputError(
            f"{type(world).__name__}.step must return five values: a frame, a reward, terminated, "
            "truncated and an `info` dict."
        )
    frame, reward, terminated, truncated, info = result
    if isinstance(info.get("events"), str):
        raise InputError(f'{type(world).__name__}.step must give info["events"] as a list.')
    return frame, float(reward), bool(terminated or truncated), {"events": ()} | info


def state_of(world: World, info: Mapping[str, Any]) -> NDArray[np.float32]:
    """A copy of the state in the `info` of `reset` or `step`. It is empty if the world has none."""
    state = np.array(info.get("state", ()) if world.state_names else (), np.float32)
    if state.shape != (len(world.state_names),):
        raise InputError(
            f'{type(world).__name__} must give info["state"] a number for each of `state_names`.'
        )
    if not np.isfinite(state).all():
        raise InputError(f"{type(world).__name__} gave a state that is not finite: {state}.")
    return state


def world_seeds(purpose: Purpose, seed: int, count: int) -> range:
    """The seeds of a run's worlds. Recordings get even ones and play odd ones, so none is shared.

    Runs with different values of `seed` share none either, and a longer run extends a shorter.
    """
    if not 0 <= seed < SEEDS:
        raise InputError(f"The seed must be from 0 to {SEEDS - 1}, not {seed}.")
    if not 1 <= count <= SEEDS:
        raise InputError(f"The number of episodes must be from 1 to {SEEDS}, not {count}.")
    first = 2 * SEEDS * seed + (purpose == "play")
    return range(first, first + 2 * count, 2)
