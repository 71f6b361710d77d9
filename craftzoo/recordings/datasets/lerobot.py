"""LeRobot datasets, of formats v2.0 to v3.0: Parquet tables, with MP4 videos or with images."""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from craftzoo.errors import InputError, blamed_on
from craftzoo.io.files import digest
from craftzoo.recordings.datasets import hub
from craftzoo.recordings.datasets.footage import frames_at
from craftzoo.recordings.datasets.layout import Choices, Layout
from craftzoo.recordings.datasets.lerobot_meta import INFO, Entry, Meta, read_tasks
from craftzoo.recordings.datasets.pictures import StoredFrames
from craftzoo.recordings.datasets.sources import (
    VERSION,
    DatasetSource,
    episode_name,
    reading,
    stamp_or_none,
)
from craftzoo.recordings.episode import Episode
from craftzoo.recordings.frames import Frames
from craftzoo.recordings.readers import RecordingReader

if TYPE_CHECKING:
    from craftzoo.recordings.datasets.parquet import EpisodeFile

# Any of these shows a dataset, also one that was only partly copied.
_SIGNS = (
    "meta/episodes/chunk-000",
    "meta/episodes_stats.jsonl",
    "meta/tasks.parquet",
    "data/chunk-000",
    "videos/chunk-000",
)


class LeRobotReader(RecordingReader):
    """A LeRobot dataset, as a folder or by its id on the Hugging Face Hub."""

    def recognises(self, path: str) -> bool:
        return hub.is_hub_id(path) or _is_dataset(path) or _owner(path) is not None

    def sources(self, path: str) -> list[DatasetSource]:
        if owner := _owner(path):
            raise InputError(
                f"{path}: it is part of a LeRobot dataset, without the actions. Give the whole "
                f"dataset, {owner}, and choose its video with `camera`."
            )
        location = path if hub.is_hub_id(path) else os.path.abspath(path)  # noqa: PTH100
        root = self._fetch(path) if hub.is_hub_id(path) else Path(location)
        meta = Meta(root, self.options.camera, location)
        entries = meta.entries()
        layout = Layout(meta.actions, meta.state, _choices(meta, entries), meta.fps)
        dataset = _Dataset(root, location, layout, meta.camera, meta.reward, meta.tasks)
        stamp_of = cache(lambda file: file and stamp_or_none(root / file))
        shared = (VERSION, location, layout.key, meta.camera, stamp_or_none(meta.tasks))
        mean = sum(entry.length for entry in entries) // len(entries)
        return [
            DatasetSource(
                episode_name(entry.index),
                location,
                digest(*shared, repr(entry), stamp_of(entry.data), stamp_of(entry.video)),
                mean if meta.shares_files else entry.length,
                partial(dataset.episode, entry),
                entry.index,
                entry.offset,
            )
            for entry in entries
        ]

    def _fetch(self, hub_id: str) -> Path:
        """Download the tables, and the videos of one camera only."""
        if ((local := hub.recorded_here(hub_id)) / INFO).exists():
            return local
        root = hub.download(hub_id, ["meta/*", "meta_data/info.json"])
        if not _is_dataset(str(root)):
            raise InputError(
                f"{hub_id}: this dataset on the Hub is not LeRobot's, as it has no {INFO}. "
                f"Fetch it with `hf download {hub_id} --repo-type dataset`, and give its folder."
            )
        entries = Meta(root, self.options.camera, hub_id).entries()
        folders = {Path(file).parent for e in entries for file in (e.data, e.video) if file}
        return hub.download(hub_id, ["meta/*", *sorted(f"{f.as_posix()}/*" for f in folders)])


def _is_dataset(path: str) -> bool:
    if not os.path.isdir(path):  # noqa: PTH112
        return False
    for info in (INFO, "meta_data/info.json"):
        with suppress(OSError), Path(path, info).open("rb") as file:
            if b'"codebase_version"' in file.read(2**20):
                return True
    with suppress(OSError):
        if any(Path(path, "videos").glob("observation.*/chunk-000")):
            return True
    return any(os.path.exists(Path(path, sign)) for sign in _SIGNS)  # noqa: PTH110


def _owner(path: str) -> str | None:
    """The dataset whose folder `videos` is `path`, or holds it."""
    whole = Path(os.path.abspath(path))  # noqa: PTH100
    roots = (str(one.parent) for one in (whole, *whole.parents) if one.name == "videos")
    return next(filter(_is_dataset, roots), None)


def _choices(meta: Meta, entries: Sequence[Entry]) -> dict[str, int | None]:
    """Only actions that are integers need this pass over the tables."""
    from craftzoo.recordings.datasets.parquet import column_of

    choices = Choices()
    for key, names in meta.actions.items():
        if re.match("u?int|bool", meta.features[key]["dtype"]):
            for file in {entry.data for entry in entries}:
                with suppress(InputError), reading(file):  # Its episodes fail when they are opened.
                    for batch in column_of(meta.root / file, key):
                        choices.add(names, batch)
    return choices.counts


@dataclass(frozen=True)
class _Dataset:
    root: Path
    location: str
    layout: Layout
    camera: str | None
    reward: str | None
    tasks: Path

    def episode(self, entry: Entry) -> Episode:
        from craftzoo.recordings.datasets.parquet import EpisodeFile, to_array

        where = f"{self.location}, episode {entry.index}"
        others = filter(None, ("timestamp", "task_index", self.reward))
        with reading(f"{where}: its table {entry.data}"):
            file = EpisodeFile.at(self.root / entry.data)
            rows = file.episodes.get(entry.index, range(0))
            if not rows or len(rows) != entry.length:
                found = "scattered rows" if rows is None else f"{len(rows):,} rows"
                raise InputError(
                    f"{where}: {entry.data} has {found} of it, and the dataset's list of episodes "
                    f"gives it {entry.length:,} steps. Fix it or leave it out."
                )
            table = file.read([*self.layout.actions, *self.layout.state, *others], rows)
            with blamed_on(where):
                arrays = {column: to_array(table, column) for column in table.column_names}
            frames: Frames | None = None
            if entry.video:
                times = entry.span[0] + arrays["timestamp"].ravel().astype(np.float64)
                frames = frames_at(self.root / entry.video, times, where, entry.span[1])
            elif self.camera:
                key = digest(
                    VERSION, str(file.path), stamp_or_none(file.path), self.camera, rows[0]
                )
                load = partial(self._images, file, self.camera, rows)
                frames = StoredFrames(len(rows), load, key, f"{where}, {self.camera}")
        texts = None
        if "task_index" in arrays:
            tasks = read_tasks(self.tasks, stamp_or_none(self.tasks))
            with reading(f"{where}: {self.tasks.name}"):
                texts = [tasks[number] for number in arrays["task_index"].ravel().tolist()]
        rewards = arrays.get(self.reward or "")
        name = episode_name(entry.index)
        return self.layout.episode(name, where, arrays, arrays, frames, rewards, texts)

    def _images(
        self, file: "EpisodeFile", column: str, rows: range, steps: Sequence[int]
    ) -> Iterator[bytes]:
        for cell in file.cells(column, [rows[step] for step in steps]):
            if not (cell and cell["bytes"]):
                raise ValueError("a row holds no image")
            yield cell["bytes"]
