"""What each stage's folder was made from, so that only what is still valid is kept."""

import json
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from itertools import count, pairwise
from pathlib import Path
from uuid import uuid4

from craftzoo.cli.config_files import find_config, read_config
from craftzoo.cli.stages.plan import SUPERSEDED, Stage
from craftzoo.errors import InputError
from craftzoo.files import digest, stamp, write_json

FORMAT = 1
_WRITTEN = ("--out", "--cache", "--trainer.default_root_dir")
_CONFIG = ("--config", "-c")


@dataclass
class Entry:
    """One stage's results.

    Attributes:
        token: Drawn whenever the stage starts from nothing.
        after: The token of the stage before it at that time.
        command: Its arguments.
        inputs: A key for each config, and each path outside the pipeline, that they name.
        seconds: The time spent on it, over all attempts.
        status: Its exit status, once it has finished.
    """

    token: str
    after: str
    command: list[str]
    inputs: dict[str, str]
    seconds: float = 0.0
    status: int | None = None


class Ledger:
    """`stages.json` in a pipeline's folder."""

    def __init__(self, out: Path) -> None:
        self.out, self._path = out, out / "stages.json"
        self._entries: dict[str, Entry] = {}
        if not self._path.exists():
            return
        try:
            saved = json.loads(self._path.read_bytes())
            if saved["format"] <= FORMAT:
                self._entries = {name: Entry(**entry) for name, entry in saved["stages"].items()}
                return
        except (ValueError, TypeError, KeyError, AttributeError) as error:
            raise InputError(
                f"{self._path}: not a record of stages ({error}). Choose another --out."
            ) from error
        raise InputError(f"{self._path} is from a newer craftzoo. Upgrade, or change --out.")

    def check(self, stage: Stage) -> None:
        """Refuse a config that cannot be read, and a folder that holds someone else's files."""
        dict(_inputs(stage, self.out))
        folder = self.out / stage.name
        if stage.name not in self._entries and folder.exists() and any(folder.iterdir()):
            raise InputError(
                f"{folder} was not made by this pipeline, whose stage {stage.name} would write "
                "there. Move it, or choose another --out."
            )

    def open(self, stage: Stage, after: str) -> tuple[Entry, str | None]:
        """The stage's entry, and a note if its earlier results had to be set aside."""
        folder, inputs = self.out / stage.name, dict(_inputs(stage, self.out))
        old, note = self._entries.get(stage.name), None
        if old and folder.exists():
            # An input that has since been deleted does not spoil what was made from it.
            changed = [name for name, key in inputs.items() if old.inputs.get(name, key) != key]
            if old.command != stage.portable:
                note = "its settings have changed"
            elif changed:
                note = f"{changed[0]} has changed"
            elif old.after != after:
                note = "the stages before it have changed"
            else:
                return old, None
            if any(folder.iterdir()):
                note += f", so its earlier results were moved to {self._set_aside(folder)}"
        self._entries[stage.name] = Entry(uuid4().hex, after, stage.portable, inputs)
        self.save()
        folder.mkdir(exist_ok=True)
        return self._entries[stage.name], note

    def save(self) -> None:
        stages = {name: asdict(entry) for name, entry in self._entries.items()}
        write_json(self._path, {"format": FORMAT, "stages": stages})

    def _set_aside(self, folder: Path) -> Path:
        places = (self.out / SUPERSEDED / f"{folder.name}-{number}" for number in count(1))
        place = next(place for place in places if not place.exists())
        place.parent.mkdir(exist_ok=True)
        return folder.rename(place)


def _inputs(stage: Stage, out: Path) -> Iterator[tuple[str, str]]:
    for before, word in pairwise(stage.portable):
        option, _, value = word.partition("=") if word.startswith("--") else (before, "", word)
        if not value or "{out}" in value or option in _WRITTEN:
            continue
        if option in _CONFIG:
            yield value, digest(repr(read_config(find_config(value, "model"))))
        elif files := _files(Path(value), out.resolve()):
            yield value, digest([stamp(file) for file in files])


def _files(path: Path, out: Path) -> list[Path]:
    """The files under `path`. A file brings those of its stem: a video's log, say."""
    try:
        if path.is_file():
            found = [other for other in path.parent.iterdir() if other.stem == path.stem]
        else:
            found = [*path.glob("**/[!.]*")] if path.is_dir() else []
    except OSError:  # a word too long to be a path
        return []
    return sorted(file for file in found if file.is_file() and out not in file.resolve().parents)
