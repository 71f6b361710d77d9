"""The folder `meta` of a LeRobot dataset: its features, its episodes and its tasks."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import lru_cache
from math import prod
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np

from craftzoo.errors import InputError
from craftzoo.io.documents import parse_json, read_json, text_lines
from craftzoo.recordings.datasets.cameras import choose_camera
from craftzoo.recordings.datasets.layout import Columns, is_state, numbered
from craftzoo.recordings.datasets.sources import reading

INFO = "meta/info.json"
_VERSIONS = ("v2.0", "v2.1", "v3.0")
_FIELD = re.compile(r"\{(\w+)(?::(0?\dd))?\}")
_NUMBERS = re.compile(r"bool|u?int(8|16|32|64)|float(16|32|64)")


@dataclass(frozen=True)
class Entry:
    """Where one episode is. Its paths are relative to the dataset.

    Attributes:
        offset: The row of its first step among those of all episodes.
        span: Its start and end in its video, in seconds.
    """

    index: int
    length: int
    offset: int
    data: str
    video: str | None
    span: tuple[float, float] = (0.0, np.inf)


class Meta:
    """What the dataset in `root` says of itself, as far as it concerns one camera."""

    def __init__(self, root: Path, camera: str | None, shown: object) -> None:
        self.root = root
        if (root / "meta_data/info.json").exists() and not (root / INFO).exists():
            raise _unsupported(shown, "v1")
        with reading(root / INFO):
            self._info = read_json(root / INFO)
            if (version := self._info["codebase_version"]) not in _VERSIONS:
                raise _unsupported(shown, version)
            self.shares_files = version == "v3.0"
            self.fps = float(self._info["fps"])
            self.features: dict[str, Any] = self._info["features"]
            cameras = [k for k, f in self.features.items() if f["dtype"] in ("video", "image")]
            self.camera = choose_camera(cameras, camera, shown)
            self.has_video = bool(self.camera and self.features[self.camera]["dtype"] == "video")
            self.actions, self.state = self._columns()
        self.reward = next((key for key in ("next.reward", "reward") if key in self.features), None)
        self.tasks = root / ("meta/tasks.parquet" if self.shares_files else "meta/tasks.jsonl")

    def _columns(self) -> tuple[Columns, Columns]:
        numeric = sorted(
            key
            for key, feature in self.features.items()
            if _NUMBERS.fullmatch(feature["dtype"])
            and is_state(feature["shape"], np.dtype(feature["dtype"]))
        )
        whole = [key for key in numeric if key in ("action", "actions")][:1]
        actions = whole or [key for key in numeric if key.startswith(("action.", "actions."))]
        main = [key for key in numeric if key in ("observation.state", "state")][:1]
        others = [key for key in numeric if key.startswith("observation.") and key not in main]
        return (
            {key: self._names(key, "action" if whole else None) for key in actions},
            {
                key: self._names(key, "observation" if key in main else None)
                for key in main + others
            },
        )

    def _names(self, key: str, unnamed: str | None) -> tuple[str, ...]:
        """The main actions and state keep their own names, or else are numbered as `unnamed`."""
        shape, names = self.features[key]["shape"], self.features[key].get("names")
        if isinstance(names, Mapping):  # such as {"motors": [...]}
            lists = [part for part in names.values() if isinstance(part, list)]
            names = [name for part in lists for name in part]
        prefix = key.partition(".")[2]
        is_named = isinstance(names, list) and all(isinstance(n, str) and n.strip() for n in names)
        if not (is_named and len(set(names)) == len(names) == prod(shape)):
            return numbered(unnamed or prefix, shape)
        return tuple(name if unnamed else f"{prefix}.{name}" for name in names)

    def entries(self) -> list[Entry]:
        found = sorted(
            self._shared() if self.shares_files else self._apart(), key=lambda e: e.index
        )
        declared, indices = self._info.get("total_episodes"), {entry.index for entry in found}
        if not found or len(indices) < len(found) or declared not in (None, len(found)):
            raise InputError(
                f"{self.root / 'meta'}: it lists {len(found):,} episodes with {len(indices):,} "
                f"different numbers, and info.json counts {declared}. Copy the dataset again. If "
                "you recorded it, check that LeRobot finished writing it."
            )
        return found

    def _apart(self) -> Iterator[Entry]:
        """Version 2 has files of its own for each episode."""
        path, offset = self.root / "meta/episodes.jsonl", 0
        with reading(path):
            path.stat()
            for _, line in text_lines(path):
                row = parse_json(line)
                index, length = int(row["episode_index"]), int(row["length"])
                chunk = index // self._info["chunks_size"]
                fields = {"episode_index": index, "episode_chunk": chunk}
                video = self._path("video_path", **fields) if self.has_video else None
                yield Entry(index, length, offset, self._path("data_path", **fields), video)
                offset += length

    def _shared(self) -> Iterator[Entry]:
        import pyarrow.parquet as pq

        own = f"videos/{self.camera}"
        for path in sorted(self.root.glob("meta/episodes/*/[!.]*.parquet")):
            with reading(path), pq.ParquetFile(path) as file:
                names = [n for n in file.schema_arrow.names if not n.startswith("stats/")]
                for row in file.read(names, use_threads=False).to_pylist():
                    place = (int(row[k]) for k in ("episode_index", "length", "dataset_from_index"))
                    index, length, offset = place
                    data = self._path("data_path", **_file_fields(row, "data"))
                    if not self.has_video:
                        yield Entry(index, length, offset, data, None)
                        continue
                    video = self._path("video_path", **_file_fields(row, own))
                    span = float(row[f"{own}/from_timestamp"]), float(row[f"{own}/to_timestamp"])
                    yield Entry(index, length, offset, data, video, span)

    def _path(self, template: str, **numbers: int) -> str:
        fields = {"video_key": self.camera, **numbers}
        with reading(self.root / INFO):
            path = _FIELD.sub(lambda f: format(fields[f[1]], f[2] or ""), self._info[template])
        if path.startswith("/") or ".." in PurePosixPath(path).parts:
            raise InputError(
                f"{self.root / INFO}: its {template} leads out of the dataset, to {path}. Fix it."
            )
        return path


def _file_fields(row: Mapping[str, Any], prefix: str) -> dict[str, int]:
    return {field: int(row[f"{prefix}/{field}"]) for field in ("chunk_index", "file_index")}


def _unsupported(dataset: object, version: object) -> InputError:
    return InputError(
        f"{dataset}: it is in LeRobot's format {version}, and craftzoo reads "
        f"{', '.join(_VERSIONS)}. Convert it with LeRobot."
    )


@lru_cache(maxsize=2)
def read_tasks(path: Path, stamp: str | None) -> dict[int, str]:
    """The text of each `task_index`. It is kept while `stamp` holds."""
    import pyarrow.parquet as pq

    with reading(path):
        path.stat()
        if path.suffix == ".jsonl":
            rows = [parse_json(line) for _, line in text_lines(path)]
        else:
            with pq.ParquetFile(path) as file:
                rows = file.read(use_threads=False).to_pylist()
        # pandas wrote the text as the table's index, which has a name only in some releases.
        return {
            int(row["task_index"]): str(row["task" if "task" in row else "__index_level_0__"])
            for row in rows
        }
