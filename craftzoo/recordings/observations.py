"""What a model sees of a recording: its frames, some columns of its state, or both."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice, repeat, starmap
from typing import Any

import numpy as np
from numpy.typing import NDArray

from craftzoo.errors import InputError
from craftzoo.io.files import digest
from craftzoo.recordings.episode import Episode
from craftzoo.recordings.resize import Size
from craftzoo.suggestions import suggestion

Observations = Any
"""An array of frames `(..., H, W, 3)`, or a dict with `frames`, `state` `(..., N)` or both."""


def each(function: Callable[..., Any], *observations: Observations) -> Observations:
    """Apply `function` to the frames and to the state, or to a plain array of frames."""
    if not isinstance(observations[0], Mapping):
        return function(*observations)
    return {key: function(*(one[key] for one in observations)) for key in observations[0]}


def stacked(observations: Sequence[Observations]) -> Observations:
    """Join NumPy observations along a new first axis."""
    return each(lambda *parts: np.stack(parts), *observations)


def any_part(observations: Observations) -> Any:
    """The frames or the state, for the leading dimensions and the device that they share."""
    return next(iter(observations.values())) if isinstance(observations, Mapping) else observations


def action_chunks(
    episode: Episode, heads: Sequence[str], steps: NDArray[np.int64], chunk: int
) -> NDArray[np.float32]:
    """The `chunk` actions from each of `steps` on, `(T, chunk, A)`. The last action repeats."""
    places = np.minimum(steps[:, None] + np.arange(chunk), len(episode) - 1)
    return np.stack([episode.actions[head][places] for head in heads], axis=-1)


@dataclass(frozen=True)
class ObservationSpace:
    """A model's inputs.

    Attributes:
        size: The height and width of its frames. None if it takes no frames.
        columns: The columns of the state that it takes, in order.
    """

    size: Size | None
    columns: tuple[str, ...] = ()

    def check(self, location: object, has_frames: bool, state_names: Sequence[str]) -> None:
        """Refuse a recording or a world that lacks one of these inputs."""
        if self.size and not has_frames:
            raise InputError(
                f"{location}: it has no video, and the model takes frames. Use a model that takes "
                "only state, such as the config vpt/game makes from recordings without video."
            )
        for column in self.columns:
            if column not in state_names:
                others = suggestion(column, state_names) if state_names else "It has no state."
                raise InputError(f"{location}: it lacks the model's state {column!r}. {others}")

    def state(self, episode: Episode, steps: Any = slice(None)) -> NDArray[np.float32]:
        """The model's columns of the episode's state at `steps`, `(T, N)`."""
        assert episode.state is not None
        places = {name: place for place, name in enumerate(episode.state_names)}
        return np.take(episode.state[steps], [places[column] for column in self.columns], axis=-1)

    def read(self, episode: Episode, steps: Sequence[int]) -> Observations:
        """The model's inputs at `steps`. Without state, they are a plain array of frames."""
        self.check(episode.name, episode.has_frames, episode.state_names)
        frames = episode.frames.stack(steps, self.size) if self.size else None
        return self.join(frames, self.state(episode, list(steps)) if self.columns else None)

    def stream(self, episode: Episode, steps: Sequence[int]) -> Iterator[Observations]:
        """The model's inputs at each of the increasing `steps`. The video is decoded only once."""
        self.check(episode.name, episode.has_frames, episode.state_names)
        frames = episode.frames.read(steps, self.size) if self.size else repeat(None, len(steps))
        states = self.state(episode, list(steps)) if self.columns else repeat(None, len(steps))
        return starmap(self.join, zip(frames, states, strict=True))

    def batches(self, episode: Episode, steps: Sequence[int], size: int) -> Iterator[Observations]:
        """As `stream`, stacked `size` steps at a time."""
        stream = self.stream(episode, steps)
        while batch := list(islice(stream, size)):
            yield stacked(batch)

    def join(self, frames: Any, state: Any) -> Observations:
        """Those of `frames` and `state` that the model takes, in the form that it takes them."""
        if not self.columns:
            return frames
        return {"frames": frames, "state": state} if self.size else {"state": state}

    def key(self, episode: Episode) -> str:
        """Changes whenever what the model sees of `episode` does."""
        pixels = episode.frames.fingerprint
        return digest(pixels, self.state(episode).tobytes()) if self.columns else pixels
