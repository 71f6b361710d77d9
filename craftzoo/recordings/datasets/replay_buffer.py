"""Diffusion Policy's replay buffers: Zarr arrays `data/*` of all steps, and `meta/episode_ends`."""

import os
import re
import zipfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache, partial
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from craftzoo.errors import InputError
from craftzoo.io.files import digest
from craftzoo.recordings.datasets.cameras import choose_camera
from craftzoo.recordings.datasets.chunks import ChunkedRows
from craftzoo.recordings.datasets.footage import frames_at
from craftzoo.recordings.datasets.layout import Choices, Layout, is_state, numbered
from craftzoo.recordings.datasets.pictures import StoredFrames, is_picture
from craftzoo.recordings.datasets.sources import (
    VERSION,
    DatasetSource,
    episode_name,
    reading,
    require,
    stamp_or_none,
)
from craftzoo.recordings.episode import Episode
from craftzoo.recordings.frames import Frames
from craftzoo.recordings.readers import RecordingReader

_ENDS = "meta/episode_ends"
_BESIDE_VIDEOS = "replay_buffer.zarr"
_WHOLE_STATE = ("state", "obs", "observation", "observations")
_NOT_STATE = re.compile(
    r"actions?|.*_action|(action|next)_.*|rewards?|dones?|success|terminals?|terminated|truncated"
    r"|timestamps?|stage"
)


class ReplayBufferReader(RecordingReader):
    """A Zarr replay buffer, as a folder or a zip file. A real robot's has `videos` beside it."""

    def recognises(self, path: str) -> bool:
        if path.lower().endswith(".zip") and os.path.isfile(path):  # noqa: PTH113
            with suppress(OSError, ValueError, zipfile.BadZipFile), zipfile.ZipFile(path) as file:
                return any(name.startswith(f"{_ENDS}/") for name in file.namelist())
            return path.lower().endswith(".zarr.zip")
        is_folder = os.path.isdir
        is_named = path.endswith(".zarr") and is_folder(Path(path, "data"))
        return is_named or is_folder(Path(path, _ENDS)) or _has_videos(path)

    def sources(self, path: str) -> list[DatasetSource]:
        location = os.path.abspath(path)  # noqa: PTH100
        videos = Path(location, "videos") if _has_videos(location) else None
        store = Path(location, _BESIDE_VIDEOS) if videos else Path(location)
        require("zarr", "zarr", location)
        key = digest(VERSION, location, [*_stamps(store)])
        with reading(store):
            buffer = _buffer(store, key, os.getpid())
            ends = [0, *buffer.whole(_ENDS).tolist()]
            if len(ends) < 2 or any(type(b) is not int or b < a for a, b in pairwise(ends)):
                raise InputError(f"{store}: its {_ENDS} is empty or out of order. Fix it.")
            arrays = {name: buffer.array(f"data/{name}") for name in buffer.names}
            pictures = [name for name, a in arrays.items() if is_picture(a.shape[1:], a.dtype)]
            layout = _layout(buffer, {n: a for n, a in arrays.items() if n not in pictures}, ends)
        filmed = {f"camera_{file.stem}" for file in videos.glob("*/[!.]*.mp4")} if videos else set()
        camera = choose_camera({*pictures, *filmed}, self.options.camera, location)
        videos = videos if camera in filmed - {*pictures} else None
        dataset = _Dataset(store, key, location, layout, camera, videos)
        return [
            DatasetSource(
                episode_name(index),
                location,
                digest(key, camera, index, videos and stamp_or_none(dataset.video(index))),
                ends[-1] // (len(ends) - 1),
                partial(dataset.episode, index, range(start, stop)),
                index,
                start,
            )
            for index, (start, stop) in enumerate(pairwise(ends))
        ]


def _has_videos(path: str) -> bool:
    return all(os.path.isdir(Path(path, part)) for part in (_BESIDE_VIDEOS, "videos"))  # noqa: PTH112


def _stamps(store: Path) -> Iterator[str | None]:
    """One for each folder of chunks, since there may be a chunk for every frame."""
    yield stamp_or_none(store) if store.is_file() else None
    for folder, folders, files in os.walk(store):
        folders.sort()
        yield digest([stamp_or_none(Path(folder, name)) for name in sorted(files)])


def _layout(buffer: "_Buffer", arrays: Mapping[str, Any], ends: Sequence[int]) -> Layout:
    small = {name: a.shape[1:] for name, a in arrays.items() if is_state(a.shape[1:], a.dtype)}
    acted = [name for name in small if name in ("action", "actions")][:1]
    actions = {name: numbered("action", small[name]) for name in acted}
    if whole := next((name for name in _WHOLE_STATE if name in small), None):
        state = {whole: numbered("observation", small[whole])}
    else:
        state = {n: numbered(n, shape) for n, shape in small.items() if not _NOT_STATE.fullmatch(n)}
    choices = Choices()
    for name, names in actions.items():
        for start, stop in pairwise(ends) if arrays[name].dtype.kind != "f" else ():
            with suppress(InputError), reading(name):  # It fails when it is opened.
                choices.add(names, buffer.rows(name).between(start, stop))
    fps = buffer.root.attrs.get("fps")
    if fps is None and "timestamp" in small:
        gaps = np.diff(buffer.rows("timestamp").between(0, ends[1]).ravel())
        fps = round(1 / gap, 3) if len(gaps) and (gap := float(np.median(gaps))) > 0 else None
    return Layout(actions, state, choices.counts, None if fps is None else float(fps))


class _Buffer:
    """An open buffer, which keeps the latest chunk of each array."""

    def __init__(self, store: Path) -> None:
        import zarr

        self._store, self._rows = store, dict[str, ChunkedRows]()
        opened = zarr.storage.ZipStore(store, mode="r") if store.is_file() else store
        self.root: Any = zarr.open_group(opened, mode="r", use_consolidated=False)
        with suppress(ImportError):  # It has the JPEG codecs of the published buffers.
            from imagecodecs.numcodecs import register_codecs

            register_codecs(verbose=False)
        data: Any = self.root["data"]
        self.names = sorted(data.array_keys())

    def array(self, path: str) -> Any:
        """NumCodecs has a codec that unpickles, and so would run what the file says."""
        array: Any = self.root[path]
        described = array.metadata.to_dict()
        if (
            "pickle"
            in repr([described.get(k) for k in ("filters", "compressor", "codecs")]).lower()
        ):
            raise InputError(
                f"{self._store}: its {path} is pickled, and craftzoo never unpickles, because that "
                "can run code. Store it as numbers or text."
            )
        return array

    def whole(self, path: str) -> NDArray[Any]:
        return np.asarray(self.array(path)[:])

    def rows(self, name: str) -> ChunkedRows:
        if name not in self._rows:
            self._rows[name] = ChunkedRows(self.array(f"data/{name}"))
        return self._rows[name]


@lru_cache(maxsize=2)
def _buffer(store: Path, key: str, process: int) -> _Buffer:
    """A forked process opens its own, so that it does not share a position in a zip file."""
    return _Buffer(store)


@dataclass(frozen=True)
class _Dataset:
    store: Path
    key: str
    location: str
    layout: Layout
    camera: str | None
    videos: Path | None

    def video(self, index: int) -> Path:
        return Path(self.videos or "", str(index), f"{self.camera}.mp4".removeprefix("camera_"))

    def episode(self, index: int, rows: range) -> Episode:
        where = f"{self.location}, episode {index}"
        if not rows:
            raise InputError(f"{where}: it has no steps. Fix {_ENDS}.")
        with reading(where):
            buffer = _buffer(self.store, self.key, os.getpid())
            reward = next((name for name in ("reward", "rewards") if name in buffer.names), None)
            text = next((n for n in ("task", "language_instruction") if n in buffer.names), None)
            columns = [*self.layout.actions, *self.layout.state, *filter(None, [reward, text])]
            for name in [*columns, *filter(None, [None if self.videos else self.camera])]:
                if (found := len(buffer.rows(name))) < rows.stop:
                    raise InputError(
                        f"{where}: it ends at row {rows.stop:,}, and data/{name} has {found:,} "
                        f"rows. Fix that array or {_ENDS}."
                    )
            arrays = {name: buffer.rows(name).between(rows.start, rows.stop) for name in columns}
            frames = self._frames(index, rows, where)
        has_text = text is not None and arrays[text].dtype.kind in "OTU"
        task = list(map(str, arrays[text].ravel())) if text and has_text else None
        rewards = arrays[reward] if reward else None
        return self.layout.episode(
            episode_name(index), where, arrays, arrays, frames, rewards, task
        )

    def _frames(self, index: int, rows: range, where: str) -> Frames | None:
        if self.videos:  # Each starts with its episode, and is filmed at a rate of its own.
            if self.layout.fps is None:
                raise InputError(f"{where}: it has no data/timestamp to place its videos. Add it.")
            return frames_at(self.video(index), np.arange(len(rows)) / self.layout.fps, where)
        if self.camera is None:
            return None
        load, key = partial(self._pictures, self.camera, rows), digest(self.key, self.camera, index)
        return StoredFrames(len(rows), load, key, f"{where}, {self.camera}")

    def _pictures(self, name: str, rows: range, steps: Sequence[int]) -> Iterator[NDArray[Any]]:
        video = _buffer(self.store, self.key, os.getpid()).rows(name)
        return (video.between(rows[step], rows[step] + 1)[0] for step in steps)
