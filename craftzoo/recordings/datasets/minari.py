"""Minari datasets, through Minari's own storage classes."""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from craftzoo.errors import InputError
from craftzoo.io.documents import read_json
from craftzoo.io.files import digest
from craftzoo.limits import FRAMES, check_limit
from craftzoo.recordings.datasets.cameras import choose_camera
from craftzoo.recordings.datasets.layout import Layout, is_state, numbered
from craftzoo.recordings.datasets.pictures import Stored, StoredFrames, is_picture
from craftzoo.recordings.datasets.sources import (
    VERSION,
    DatasetSource,
    episode_name,
    reading,
    require,
    stamp_or_none,
)
from craftzoo.recordings.episode import Episode
from craftzoo.recordings.readers import RecordingReader

if TYPE_CHECKING:
    from gymnasium import Space

_METADATA, _HDF5 = "metadata.json", "main_data.hdf5"


class MinariReader(RecordingReader):
    """The folder of a Minari dataset, or the folder `data` in it."""

    def recognises(self, path: str) -> bool:
        return _data_folder(path) is not None

    def sources(self, path: str) -> list[DatasetSource]:
        location = os.path.abspath(path)  # noqa: PTH100
        data = _data_folder(location) or Path(location, "data")
        require("minari", "minari", location)
        stamp = stamp_or_none(data / _METADATA)
        with reading(data / _METADATA):
            metadata = read_json(data / _METADATA)
            count, steps = int(metadata["total_episodes"]), int(metadata["total_steps"])
            check_limit("the number of episodes", count, FRAMES, location)
            if not count:
                raise InputError(f"{location}: it has no episodes. Check the dataset.")
            dataset = self._describe(data, location, metadata)
        with reading(data):
            _storage(data, stamp)
        shared = (VERSION, location, stamp, dataset.camera, stamp_or_none(data / _HDF5))
        sources = []
        for index in range(count):
            key = digest(
                *shared, index, sorted(map(str, map(stamp_or_none, data.glob(f"{index}/*"))))
            )
            opener = partial(dataset.episode, index, key)
            name = episode_name(index)
            sources.append(DatasetSource(name, location, key, steps // count, opener, index))
        return sources

    def _describe(self, data: Path, location: str, metadata: Mapping[str, Any]) -> "_Dataset":
        from gymnasium import spaces

        observed, acted = _spaces(metadata, data)
        cameras, state, text = [], {}, None
        for key, space in _leaves(observed, "observation"):
            if isinstance(space, spaces.Text):
                text = text or key
            elif is_picture(space.shape, space.dtype):
                cameras.append(key)
            elif is_state(space.shape, space.dtype):
                state[key] = numbered(key, space.shape)
        actions, choices, starts = {}, dict[str, int | None](), {}
        for key, space in _leaves(acted, "action"):
            if isinstance(space, spaces.Text):
                raise InputError(f"{location}: its actions are text, and craftzoo needs numbers.")
            actions[key] = names = numbered(key, space.shape)
            if isinstance(space, spaces.MultiBinary):
                choices |= dict.fromkeys(names, 2)
            elif not isinstance(space, spaces.Box):
                counts = space.n if isinstance(space, spaces.Discrete) else space.nvec
                choices |= zip(names, np.ravel(counts).tolist(), strict=True)
                starts[key] = space.start
        fps = float(metadata["fps"]) if "fps" in metadata else None
        camera = choose_camera(cameras, self.options.camera, location)
        return _Dataset(data, location, Layout(actions, state, choices, fps), camera, text, starts)


def _data_folder(path: str) -> Path | None:
    if not os.path.isdir(path):  # noqa: PTH112
        return None
    for data in (Path(path, "data"), Path(path)):
        if os.path.exists(data / _HDF5):  # noqa: PTH110
            return data
        with suppress(OSError), (data / _METADATA).open("rb") as file:
            start = file.read(2**16)
            if b'"total_episodes"' in start and b'"total_steps"' in start:
                return data
    return None


def _spaces(metadata: Mapping[str, Any], data: Path) -> "tuple[Space[Any], Space[Any]]":
    """Where they are not stored, Minari would import and run the code that `env_spec` names."""
    from minari.serialization import deserialize_space

    if not {"observation_space", "action_space"} <= metadata.keys():
        raise InputError(
            f"{data / _METADATA}: it lacks the observation and action spaces, and craftzoo does "
            "not run a dataset's environment to find them. Save the dataset again with Minari."
        )
    observed, acted = metadata["observation_space"], metadata["action_space"]
    return deserialize_space(observed), deserialize_space(acted)


@lru_cache(maxsize=2)
def _storage(data: Path, stamp: str | None) -> Any:
    """Minari's reader, told that JPEG pictures are opaque, so that it leaves them undecoded."""
    from gymnasium import spaces
    from minari.dataset._storages import get_minari_storage
    from minari.dataset.minari_storage import is_image_space

    def opaque(space: Any) -> Any:
        if isinstance(space, spaces.Dict):
            return spaces.Dict({key: opaque(part) for key, part in space.items()})
        if isinstance(space, spaces.Tuple):
            return spaces.Tuple(map(opaque, space))
        return spaces.Space() if is_image_space(space) else space

    metadata = read_json(data / _METADATA)
    observed, acted = _spaces(metadata, data)
    is_jpeg = bool(metadata.get("jpeg_encoding", True))
    if (kind := metadata["data_format"]) == "hdf5":
        require("h5py", "minari", data)
    return get_minari_storage(kind)(data, opaque(observed) if is_jpeg else observed, acted, is_jpeg)


def _leaves(tree: Any, name: str, is_root: bool = True) -> Iterator[tuple[str, Any]]:
    """The parts of nested spaces or of their values, by dotted key. A plain space is `name`."""
    from gymnasium import spaces

    if isinstance(tree, Mapping):
        for key in sorted(tree):
            yield from _leaves(tree[key], key if is_root else f"{name}.{key}", is_root=False)
    elif isinstance(tree, tuple | spaces.Tuple):
        for place, part in enumerate(tree):
            yield from _leaves(part, f"{name}.{place}", is_root=False)
    else:
        yield name, tree


@dataclass(frozen=True)
class _Dataset:
    """`text` is the observation that holds the task, and `starts` has each head's lowest choice."""

    data: Path
    location: str
    layout: Layout
    camera: str | None
    text: str | None
    starts: Mapping[str, Any]

    def episode(self, index: int, key: str) -> Episode:
        where = f"{self.location}, episode {index}"
        with reading(where):
            storage = _storage(self.data, stamp_or_none(self.data / _METADATA))
            (stored,) = storage.get_episodes([index])
            # The last observation follows the last action, and so belongs to no step.
            seen = {k: v[:-1] for k, v in _leaves(stored["observations"], "observation")}
            actions = dict(_leaves(stored["actions"], "action"))
            actions |= {k: actions[k] - start for k, start in self.starts.items()}
            frames = None
            if self.camera:
                pictures = seen[self.camera]
                frames = StoredFrames(len(pictures), partial(_pictures, pictures), key, where)
            task = seen[self.text] if self.text else None
        layout, rewards = self.layout, stored["rewards"]
        return layout.episode(episode_name(index), where, seen, actions, frames, rewards, task)


def _pictures(stored: Sequence[Any], steps: Sequence[int]) -> Iterator[Stored]:
    """HDF5 keeps a JPEG file as a row of bytes."""
    for step in steps:
        picture = stored[step]
        yield picture.tobytes() if getattr(picture, "ndim", 0) == 1 else picture
