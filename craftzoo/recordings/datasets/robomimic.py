"""robomimic's HDF5 files, whose layout MimicGen, RoboCasa and LIBERO share."""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from craftzoo.errors import InputError
from craftzoo.io.documents import parse_json
from craftzoo.io.files import digest, stamp
from craftzoo.recordings.datasets.cameras import choose_camera
from craftzoo.recordings.datasets.chunks import ChunkedRows
from craftzoo.recordings.datasets.layout import Choices, Columns, Layout, is_state, numbered, usual
from craftzoo.recordings.datasets.pictures import StoredFrames, is_picture
from craftzoo.recordings.datasets.sources import VERSION, DatasetSource, reading, require
from craftzoo.recordings.episode import Episode
from craftzoo.recordings.readers import RecordingReader

_SUFFIXES = (".hdf5", ".h5")
_DEMO = re.compile(r"demo_(\d+)")


class RobomimicReader(RecordingReader):
    """An HDF5 file with a group `data/demo_N` for each episode."""

    def recognises(self, path: str) -> bool:
        return _is_hdf5(path) and self.why_not(Path(path)) is None

    def why_not(self, path: Path) -> str | None:
        """A file that cannot be looked into is recognised, so that the cause is reported."""
        if _is_hdf5(str(path)):
            with suppress(InputError), reading(path), _opened(path) as file:
                if not any(_DEMO.fullmatch(str(name)) for name in file.get("data", ())):
                    return "it has no groups like data/demo_0, so it is not in robomimic's layout."
        return None

    def sources(self, path: str) -> list[DatasetSource]:
        location = os.path.abspath(path)  # noqa: PTH100
        with reading(location), _opened(Path(location)) as file:
            data, choices = file["data"], Choices()
            demos = {name: int(m[1]) for name in data if (m := _DEMO.fullmatch(name))}
            lengths = dict.fromkeys(demos, 0)

            def surveyed() -> Iterator[Columns]:
                for name in demos:
                    with suppress(InputError), reading(name):  # It fails when it is opened.
                        actions = data[name]["actions"]
                        lengths[name] = len(actions)
                        if actions.dtype.kind != "f":
                            choices.add(numbered("action", actions.shape[1:]), actions[()])
                        yield _columns(data[name])

            columns = dict(usual(surveyed()))
            if not columns:
                raise InputError(f"{location}: none of its demos has `actions`. Check the file.")
            cameras = [key.removeprefix("obs/") for key, names in columns.items() if not names]
            actions = {"actions": columns.pop("actions")}
            state = {key: names for key, names in columns.items() if names}
            fps = _attribute(data, "env_args").get("env_kwargs", {}).get("control_freq")
            layout = Layout(actions, state, choices.counts, None if fps is None else float(fps))
            camera = choose_camera(cameras, self.options.camera, location)
            task = _attribute(data, "problem_info").get("language_instruction")
            key = digest(VERSION, location, stamp(Path(location)), camera)
        dataset = _Dataset(Path(location), layout, camera, task, key)
        return [
            DatasetSource(
                name, location, digest(key, name), lengths[name], partial(dataset.episode, name), n
            )
            for name, n in sorted(demos.items(), key=lambda demo: demo[1])
        ]


def _is_hdf5(path: str) -> bool:
    return path.lower().endswith(_SUFFIXES) and os.path.isfile(path)  # noqa: PTH113


def _opened(path: Path) -> Any:
    return require("h5py", "hdf5", path).File(path, "r")


def _attribute(group: Any, name: str) -> Any:
    return parse_json(group.attrs.get(name, "{}"))


def _columns(demo: Any) -> Columns:
    """A camera is listed with no columns. A file without `obs` has only the simulator's state."""
    columns = {"actions": numbered("action", demo["actions"].shape[1:])}
    if "obs" not in demo and "states" in demo and hasattr(states := demo["states"], "shape"):
        is_kept = states.size and is_state(states.shape[1:], states.dtype)
        return columns | ({"states": numbered("observation", states.shape[1:])} if is_kept else {})
    for key, array in demo.get("obs", {}).items():
        if not hasattr(array, "shape"):
            continue
        if is_picture(array.shape[1:], array.dtype):
            columns[f"obs/{key}"] = ()
        elif is_state(array.shape[1:], array.dtype):
            columns[f"obs/{key}"] = numbered(key, array.shape[1:])
    return columns


@dataclass(frozen=True)
class _Dataset:
    path: Path
    layout: Layout
    camera: str | None
    task: str | None
    key: str

    def episode(self, name: str) -> Episode:
        where = f"{self.path}, {name}"
        with reading(where), _opened(self.path) as file:
            demo = file["data"][name]
            actions = {"actions": demo["actions"][()]}
            state = {key: demo[key][()] for key in self.layout.state if key in demo}
            rewards = demo["rewards"][()] if "rewards" in demo else None
            task = _attribute(demo, "ep_meta").get("lang") or self.task
            frames = None
            if self.camera:
                video = demo["obs"][self.camera]
                load, key = partial(self._pictures, video.name), digest(self.key, name)
                frames = StoredFrames(len(video), load, key, f"{where}, {self.camera}")
        text = task.strip('"') if isinstance(task, str) else None  # LIBERO keeps it in quotes.
        return self.layout.episode(name, where, state, actions, frames, rewards, text)

    def _pictures(self, array: str, steps: Sequence[int]) -> Iterator[NDArray[Any]]:
        with _opened(self.path) as file:
            video = ChunkedRows(file[array])
            yield from (video.between(step, step + 1)[0] for step in steps)
