"""The seam between recording formats and everything that uses them."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from craftzoo.actions.space import Actions, ActionSpace
from craftzoo.recordings.arrays import from_arrays
from craftzoo.recordings.frames import NO_SIZE, Frames

__all__ = ["Episode", "Source"]

Events = Mapping[int, tuple[str, ...]]
"""The sorted names of what happened, such as `mine_block:oak_log`, by step. Few steps have any."""


@dataclass(frozen=True, eq=False)
class Episode:
    """One recording of T steps. The action of step t leads from frame t to frame t + 1.

    You can make one from NumPy arrays, and give it to `craftzoo.segment` or `pack`. It needs at
    least one of `frames`, `state` and `actions`:

        Episode(name="reach", state=joints, actions=targets, fps=30)

    Attributes:
        name: The recording's file name.
        frames: The T frames, decoded on demand. You can give a uint8 array `(T, H, W, 3)`.
        fps: Steps per second of play, on average. To turn steps into seconds, use `times`.
        action_space: None for a video without actions.
        actions: For each head, `(T,)` indices or numbers, idle steps included. Without an
            `action_space` you can give one array, `(T,)` or `(T, A)`. Its floats are continuous
            actions, and its integers are choices.
        camera: Minecraft's pitch and yaw motion in degrees, before any rounding, `(T, 2)`.
        idle: Where the player gave no input, `(T,)`.
        gui: Where a menu was open, `(T,)`.
        events: Each event, at the first step that shows its result.
        rewards: The reward for each step's action, `(T,)`.
        warnings: What the reader found odd but could work with.
        labelled_by: If a model inferred the actions, its `checkpoint`'s name and a digest of its
            `weights`.
        instructions: What the player was told: the first step, last step and text of each span.
        annotations: Named arrays `(T, ...)` of what only a demonstrator knows. A policy may be
            taught with them, but never has them in play.
        state: The numbers that describe the world at each frame, such as joint angles, `(T, N)`.
        state_names: The name of each of those columns. By default `state.0`, `state.1` and so on.
    """

    name: str = ""
    frames: Frames = None  # type: ignore[assignment]
    fps: float = 20.0
    action_space: ActionSpace | None = None
    actions: Actions = field(default_factory=dict)
    camera: NDArray[np.float64] | None = None
    idle: NDArray[np.bool_] | None = None
    gui: NDArray[np.bool_] | None = None
    events: Events = field(default_factory=dict)
    rewards: NDArray[np.float32] | None = None
    warnings: tuple[str, ...] = ()
    labelled_by: Mapping[str, str] | None = None
    instructions: tuple[tuple[int, int, str], ...] = ()
    annotations: Mapping[str, NDArray[Any]] = field(default_factory=dict)
    state: NDArray[np.float32] | None = None
    state_names: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        vars(self).update(from_arrays(vars(self)))

    def __len__(self) -> int:
        return len(self.frames)

    @property
    def has_frames(self) -> bool:
        """Whether it has a video. Without one, `frames` has a length but cannot be read."""
        return self.frames.size != NO_SIZE

    @property
    def times(self) -> NDArray[np.float64]:
        """When a player shows each frame, and last when it ends, in seconds, `(T + 1,)`.

        They never decrease. They start at 0, unless a video's picture starts after its sound.
        """
        if self.frames.timestamps is None:
            return np.arange(len(self) + 1, dtype=np.float64) / self.fps
        return self.frames.timestamps


@dataclass(frozen=True)
class Source:
    """A recording that has been found but not opened. Cheap to make, and can be pickled.

    Attributes:
        name: The `file` of segment tables. It is a relative path, unique in its corpus.
        location: The file or URL that holds it, for messages.
        stamp: A key that changes whenever the recording does. Cached results depend on it.
        weight: A number proportional to its length, for sharing work. Its bytes will do.
        open: Reads it, or raises `InputError`.
    """

    name: str
    location: str
    stamp: str
    weight: int
    open: Callable[[], Episode]
