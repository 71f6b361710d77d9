"""The members of a WebDataset tar, and the arrays and text that one sample holds."""

import csv
import io
import re
import tarfile
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from craftzoo.errors import InputError, blamed_on
from craftzoo.io.documents import parse_json
from craftzoo.limits import JSON_BYTES, check_limit
from craftzoo.recordings import video
from craftzoo.recordings.checks import NUMBER_KINDS
from craftzoo.recordings.datasets.layout import Columns, is_state, numbered
from craftzoo.recordings.datasets.sources import reading
from craftzoo.recordings.video.members import Member

Sample = Mapping[str, Member]
"""The members that share a key, by their extensions, such as `mp4` and `actions.npy`."""

_NAME = re.compile(r"((?:.*/)?[^./]+)\.([^/]+)")  # The key ends at the first dot, as in WebDataset.
_ROLES = {
    "action": re.compile(r"actions?([._].*)?"),
    "state": re.compile(r"(states?|obs|observations?)([._].*)?"),
    "reward": re.compile(r"(next\.)?rewards?"),
    "other": re.compile(
        r"t|time|timestamps?|step|frame|frame_index|index|episode|episode_index|task_index"
        r"|(next\.)?(dones?|success)|terminated|truncated|"
    ),
}
_TABLES = ("csv", "tsv", "jsonl", "parquet")
_PICKLES = ("pyd", "pkl", "pickle", "pth", "pt")
_TEXTS = ("task", "instruction", "language_instruction", "text", "caption")


def members(tar: Path) -> Iterator[tuple[str, str, Member]]:
    """The key, extension and place of each member. Only their headers are read."""
    with tarfile.open(tar, "r:") as file:
        while info := file.next():
            if info.isreg() and (match := _NAME.fullmatch(info.name)):
                yield (
                    match[1],
                    match[2].lower(),
                    Member(tar, info.name, info.offset_data, info.size),
                )
        file.fileobj.seek(file.offset)
        if file.fileobj.read(tarfile.BLOCKSIZE) != bytes(tarfile.BLOCKSIZE):
            raise tarfile.ReadError(f"it breaks off at byte {file.offset:,}")


def is_video(extension: str) -> bool:
    """Sources in TypeScript are more often in a tar than MPEG transport streams are."""
    return f".{extension}".endswith(video.SUFFIXES) and not extension.endswith("ts")


def is_episode(sample: Sample) -> bool:
    """Not so a README, or a file that describes the whole shard."""
    kinds = {extension.rpartition(".")[2] for extension in sample}
    return bool(cameras(sample) or _has_actions(sample) or kinds & {"npy", "npz", *_TABLES})


def cameras(sample: Sample) -> dict[str, Member]:
    """The member `wrist.mp4` is the camera `wrist`, and `mp4` alone is `video`."""
    return {e.rpartition(".")[0] or "video": member for e, member in sample.items() if is_video(e)}


@dataclass
class Content:
    """What a sample holds besides its videos."""

    actions: dict[str, NDArray[Any]] = field(default_factory=dict)
    state: dict[str, NDArray[Any]] = field(default_factory=dict)
    names: dict[str, tuple[str, ...]] = field(default_factory=dict)
    rewards: NDArray[Any] | None = None
    task: str | None = None
    fps: float | None = None

    def columns(self, arrays: Mapping[str, object]) -> Columns:
        return {key: self.names[key] for key in arrays}

    def add(self, name: str, values: Any, default: str | None, is_column: bool = False) -> None:
        """File an array under the role that its `name` gives it, or else under `default`."""
        if (role := _role(name) or default) in (None, "other"):
            return
        try:
            array = np.asarray(values)
        except ValueError:
            raise InputError(f"the rows of its {name} differ in length. Make them equal.") from None
        if array.dtype.kind not in NUMBER_KINDS or not array.ndim:
            raise InputError(f"its {name} is not numbers, with a row for each step. Fix it.")
        if role == "reward":
            self.rewards = array
        elif role == "action" or is_state(array.shape[1:], array.dtype):
            is_whole = _role(name) and not re.search("[._]", name)
            prefix = {"action": "action", "state": "observation"}[role] if is_whole else name
            is_named = is_column and array.ndim == 1 and not is_whole
            self.names[name] = (name,) if is_named else numbered(prefix, array.shape[1:])
            (self.actions if role == "action" else self.state)[name] = array


def _role(name: str) -> str | None:
    return next((role for role, names in _ROLES.items() if names.fullmatch(name.lower())), None)


def read_content(sample: Sample, where: str) -> Content:
    content = Content()
    for extension, member in sample.items():
        name, _, kind = extension.rpartition(".")
        role = _role(name) if name else None
        if kind in _PICKLES and (role == "action" or (not name and not _has_actions(sample))):
            raise InputError(
                f"{where}: {member.name} is a pickle, and craftzoo never unpickles, because that "
                "can run code. Store the actions as actions.npy."
            )
        is_read = kind in ("npy", "npz", "json", "txt", *_TABLES)
        if is_read and (kind in ("json", "txt") or not name or role not in (None, "other")):
            check_limit("its size", member.size, JSON_BYTES, member)
            with reading(member), member.open() as file, blamed_on(where):
                _add(content, name, kind, file.read(), _has_actions(sample))
    return content


def _has_actions(sample: Sample) -> bool:
    return any(_role(extension.rpartition(".")[0]) == "action" for extension in sample)


def _add(content: Content, name: str, kind: str, data: bytes, has_actions: bool) -> None:
    """An array or a table without a name is the actions, unless something else is named so."""
    role = _role(name) if name else None
    if kind == "txt":
        if not name or name in _TEXTS:
            content.task = data.decode()
    elif kind == "npy":
        if name or not has_actions:
            content.add(name or "actions", np.load(io.BytesIO(data), allow_pickle=False), None)
    elif kind == "npz":
        with np.load(io.BytesIO(data), allow_pickle=False) as arrays:
            for key in filter(lambda key: role or _role(key), arrays):
                content.add(name if key == "arr_0" else key, arrays[key], role)
    elif kind == "json":
        _add_document(content, name, role, parse_json(data))
    else:
        table = _table(kind, data)
        has_actions |= any(_role(column) == "action" for column in table)
        _add_table(content, table, role or (None if has_actions else "action"))


def _add_document(content: Content, name: str, role: str | None, document: Any) -> None:
    if isinstance(document, list) and role:
        if document and isinstance(document[0], dict):
            _add_table(content, _by_column(document), role)
        else:
            content.add(name, document, role)
    elif isinstance(document, dict):
        _add_table(content, {k: v for k, v in document.items() if isinstance(v, list)}, role)
        texts = (document[key] for key in _TEXTS if isinstance(document.get(key), str))
        content.task = next(texts, content.task)
        if type(document.get("fps")) in (int, float):
            content.fps = float(document["fps"])


def _add_table(content: Content, table: Mapping[str, Any], default: str | None) -> None:
    for column, values in table.items():
        if column in _TEXTS:
            content.task = content.task or next((v for v in values if isinstance(v, str)), None)
        else:
            content.add(column, values, default, is_column=True)


def _table(kind: str, data: bytes) -> dict[str, Any]:
    if kind == "parquet":
        import pyarrow as pa
        import pyarrow.parquet as pq

        return dict(pq.ParquetFile(pa.BufferReader(data)).read(use_threads=False).to_pydict())
    lines = [line for line in data.decode("utf-8-sig").splitlines() if line.strip()]
    if kind == "jsonl":
        return _by_column([parse_json(line) for line in lines])
    header, *rows = csv.reader(lines, delimiter="," if kind == "csv" else "\t")
    if any(len(row) != len(header) for row in rows):
        raise InputError("the rows of its table differ in length. Make them equal.")
    if not any(isinstance(_cell(cell), str) for cell in header):  # It has no header.
        return {"actions": [list(map(_cell, row)) for row in (header, *rows)]}
    return {name.strip(): [_cell(row[n]) for row in rows] for n, name in enumerate(header)}


def _by_column(rows: list[Any]) -> dict[str, Any]:
    return {column: [row[column] for row in rows] for column in rows[0]}


def _cell(text: str) -> int | float | str:
    text = {"true": "1", "false": "0", "": "nan"}.get(text.strip().lower(), text)
    for number in (int, float):
        try:
            return number(text)
        except ValueError:
            continue
    return text
