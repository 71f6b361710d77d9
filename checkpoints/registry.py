"""Checkpoints by name: those that install with the package, and those that others publish."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cache
from operator import attrgetter
from pathlib import Path
from typing import Any

from craftzoo.io.documents import read_json
from craftzoo.io.yaml_files import read_yaml

CONFIG, WEIGHTS = FILES = ("config.json", "model.safetensors")
"""What a checkpoint folder holds, ours or MineStudio's."""
BUNDLED = Path(__file__).with_name("bundled")

_OTHER_NAMES = {  # These tasks share a training split, and so a model.
    "crafting-task1": ("crafting-task2",),
    "crafting-task3": ("crafting-task4", "crafting-task5"),
}
_HUB = "https://huggingface.co"
_DRIVE_PAGE = "https://drive.google.com/uc?id={}"
_DRIVE_FILE = "https://drive.usercontent.google.com/download?id={}&export=download&confirm=t"


@dataclass(frozen=True)
class File:
    """A published file.

    Attributes:
        name: What it is called in the cache.
        url: The address that craftzoo downloads.
        page: The address to open in a browser.
        checksum: As `ALGORITHM:HEX`, if its authors publish one.
    """

    name: str
    url: str
    page: str
    checksum: str | None = None


@dataclass(frozen=True, kw_only=True)
class Entry:
    """A checkpoint with a name. It is bundled if it has no `files` to fetch.

    A bundled one that is the `same_as` another has no folder of its own.
    """

    name: str
    family: str
    about: str
    source: str
    licence: str
    files: tuple[File, ...] = ()
    companions: Mapping[str, str] = field(default_factory=dict)
    same_as: str = ""


def entries() -> dict[str, Entry]:
    bundled = [_bundled(path) for path in BUNDLED.glob(f"*/{CONFIG}")]
    bundled += [
        replace(entry, name=name, about=f"The same weights as {entry.name}.", same_as=entry.name)
        for entry in bundled
        for name in _OTHER_NAMES.get(entry.name, ())
    ]
    return {entry.name: entry for entry in [*sorted(bundled, key=attrgetter("name")), *published()]}


def published() -> list[Entry]:
    return [
        Entry(
            name=name,
            files=_files(fields),
            **{key: value for key, value in fields.items() if key not in ("files", "hub")},
        )
        for name, fields in _table().items()
    ]


@cache
def _table() -> dict[str, dict[str, Any]]:
    return read_yaml(Path(__file__).with_suffix(".yaml"))


def _files(fields: Mapping[str, Any]) -> tuple[File, ...]:
    if "hub" not in fields:
        return tuple(map(_file, fields["files"]))
    host = (os.environ.get("HF_ENDPOINT") or _HUB).rstrip("/")
    return tuple(_file({"url": f"{host}/{fields['hub']}/resolve/main/{name}"}) for name in FILES)


def _file(fields: Mapping[str, str]) -> File:
    checksum = f"md5:{fields['md5']}" if "md5" in fields else None
    if drive := fields.get("drive"):
        return File(fields["name"], _DRIVE_FILE.format(drive), _DRIVE_PAGE.format(drive), checksum)
    return File(fields["url"].rpartition("/")[2], fields["url"], fields["url"], checksum)


def _bundled(path: Path) -> Entry:
    config = read_json(path)
    return Entry(
        name=path.parent.name,
        family=config["craftzoo"]["family"],
        about=config["about"],
        source=str(path.with_name("README.md")),
        licence="MIT",
    )
