"""The base class of what describes segments by vectors, and the one that needs no model."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import NDArray

from craftzoo.errors import InputError
from craftzoo.io.files import digest, write_npy
from craftzoo.recordings.episode import Episode, Source
from craftzoo.segmentation.table import Segment

_VERSION = 1  # Raise it when a `StateDescriber` gives other features.
_SAMPLED = 32  # recordings that the scales are taken from


class Describer(ABC):
    """Computes P feature vectors of width D for each segment.

    Attributes:
        key: A hash of the model's weights.
        settings: What else the features depend on.
    """

    key: str
    settings: object = None

    @abstractmethod
    def __call__(self, episode: Episode, segments: Sequence[Segment]) -> NDArray[np.float32]:
        """The features `(S, P, D)` of `segments`, which must be sorted by their first frames."""

    @abstractmethod
    def _input_key(self, episode: Episode) -> str:
        """Changes with whatever it reads of `episode`."""

    def matcher(self, text: str) -> Callable[[NDArray[np.float32]], NDArray[np.float32]]:
        """A function from segments' features to their cosine similarity with `text`."""
        raise InputError(
            "The library's model reads no text. Build it with a MineCLIP or a STEVE-1 as its "
            "`checkpoint`."
        )

    def keep(self, episode: Episode, segments: Sequence[Segment], folder: Path) -> Path:
        """The `.npy` file in `folder` that caches the features of `segments`. Made if missing."""
        path = self._path(episode, segments, folder)
        if not self.cached(episode, segments, folder):
            write_npy(path, self(episode, segments))
        return path

    def cached(self, episode: Episode, segments: Sequence[Segment], folder: Path) -> Path | None:
        """The file that `keep` made, if it is there and whole."""
        path = self._path(episode, segments, folder)
        with suppress(OSError, ValueError, EOFError):
            np.load(path, mmap_mode="r")
            return path
        return None

    def _path(self, episode: Episode, segments: Sequence[Segment], folder: Path) -> Path:
        spans = [(segment.first, segment.last) for segment in segments]
        return folder / f"{digest(self.key, self.settings, self._input_key(episode), spans)}.npy"


class StateDescriber(Describer):
    """Describes the state, or without one the continuous actions, by mean, change and speed.

    Args:
        scales: What each column is divided by, by its name.
    """

    def __init__(self, scales: Mapping[str, float]) -> None:
        self.scales, self.key = dict(scales), digest(_VERSION, list(scales.items()))

    @classmethod
    def of(cls, episodes: Sequence[Episode]) -> Self | None:
        """Scaled by the standard deviations of the columns that most of `episodes` have, if any."""
        found = list(map(_columns, episodes))
        layouts = [tuple(columns) for columns in found]
        if not (names := max(layouts, key=layouts.count, default=())):
            return None
        spreads = (np.concatenate([c[n] for c in found if n in c]).std(dtype=float) for n in names)
        return cls(
            {name: float(spread) or 1.0 for name, spread in zip(names, spreads, strict=True)}
        )

    def __call__(self, episode: Episode, segments: Sequence[Segment]) -> NDArray[np.float32]:
        values, rows = self._values(episode), []
        for segment in segments:
            part = values[segment.first : segment.last + 2]  # with the last action's result
            speed = np.abs(np.diff(part, axis=0)).sum(axis=0) / max(len(part) - 1, 1)
            rows.append([part.mean(axis=0), part[-1] - part[0], speed])
        return np.array(rows, np.float32)

    def _input_key(self, episode: Episode) -> str:
        return digest(self._values(episode).tobytes())

    def _values(self, episode: Episode) -> NDArray[np.float64]:
        columns = _columns(episode)
        if missing := self.scales.keys() - columns.keys():
            raise InputError(
                f"{episode.name}: it lacks the {min(missing)}, which the other recordings have. "
                "Leave it out, or leave `state` out of `by`."
            )
        return np.column_stack([columns[name] / scale for name, scale in self.scales.items()])


def first_episodes(sources: Iterable[Source]) -> list[Episode]:
    """The first few recordings that open. The others fail again later, and are reported then."""

    def opened() -> Iterable[Episode]:
        for source in sources:
            with suppress(InputError):
                yield source.open()

    return list(islice(opened(), _SAMPLED))


def _columns(episode: Episode) -> dict[str, NDArray[np.float32]]:
    if episode.state is not None:
        return {f"state {n}": v for n, v in zip(episode.state_names, episode.state.T, strict=True)}
    heads = episode.action_space.numbers if episode.action_space else ()
    return {f"action {head}": episode.actions[head] for head in heads}
