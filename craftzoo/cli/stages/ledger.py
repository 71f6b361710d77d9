"""What each stage's folder was made from, so that only what is still valid is kept."""

import json
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import asdict, dataclass
from itertools import count, pairwise
from pathlib import Path
from uuid import uuid4

from filelock import FileLock, Timeout

from craftzoo.cli.config_files import find_config, read_config
from craftzoo.cli.stages.plan import SUPERSEDED, Stage
from craftzoo.errors import InputError
from craftzoo.files import digest, stamp, write_json

FORMAT = 1
_WRITTEN = ("--out", "--cache", "--trainer.default_root_dir")
_LOCKS = ".locks"
_CONFIG = ("--config", "-c")


@dataclass
class Entry:
    """One stage's results.

    Attributes:
        token: Drawn whenever the stage starts from nothing.
        after: The tokens of the stages that it needs, at that time.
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

    def _read(self) -> dict[str, Entry]:
        if not self._path.exists():
            return {}
        try:
            saved = json.loads(self._path.read_bytes())
            if saved["format"] <= FORMAT:
                return {name: Entry(**entry) for name, entry in saved["stages"].items()}
        except (ValueError, TypeError, KeyError, AttributeError) as error:
            raise InputError(
                f"{self._path}: not a record of stages ({error}). Choose another --out."
            ) from error
        raise InputError(f"{self._path} is from a newer craftzoo. Upgrade, or change --out.")

    def check(self, stage: Stage) -> None:
        """Refuse a config that cannot be read, and a folder that holds someone else's files."""
        dict(_inputs(stage, self.out))
        folder = self.out / stage.name
        filled = folder.exists() and any(folder.iterdir())
        if stage.name not in self._read() and filled:
            raise InputError(
                f"{folder} was not made by this pipeline, whose stage {stage.name} would write "
                "there. Move it, or choose another --out."
            )

    @contextmanager
    def claim(self, stage: Stage) -> Iterator[bool]:
        """Keep other runs from a stage. Yields false, and does nothing, if one has it."""
        with ExitStack() as held:
            try:
                held.enter_context(FileLock(self.out / _LOCKS / stage.name, blocking=False))
            except Timeout:
                free = False
            else:
                free = True
            yield free

    def find(self, stage: Stage, after: str) -> tuple[Entry | None, str | None]:
        """The stage's entry if its results are still valid, or else why they are not."""
        old = self._read().get(stage.name)
        if not (old and (self.out / stage.name).exists()):
            return None, None
        if old.command != stage.portable:
            return None, "its settings have changed"
        # An input that has since been deleted does not spoil what was made from it.
        for name, key in _inputs(stage, self.out):
            if old.inputs.get(name, key) != key:
                return None, f"{name} has changed"
        return (old, None) if old.after == after else (None, "the stages before it have changed")

    def open(self, stage: Stage, after: str, users: list[Stage]) -> tuple[Entry, str | None]:
        """The stage's entry, and a note if its earlier results had to be set aside.

        They are not taken from under another run that is working on one of its `users`.
        """
        entry, note = self.find(stage, after)
        if entry:
            return entry, None
        folder = self.out / stage.name
        if note and any(folder.iterdir()):
            for user in users:
                with self.claim(user) as free:
                    if not free:
                        raise InputError(
                            f"{folder} must be made again, as {note}, but another run is using it "
                            f"for {user.name}. Wait for that run, or choose another --out."
                        )
            note += f", so its earlier results were moved to {self._set_aside(folder)}"
        entry = Entry(uuid4().hex, after, stage.portable, dict(_inputs(stage, self.out)))
        self.save(stage, entry)
        folder.mkdir(exist_ok=True)
        return entry, note

    def save(self, stage: Stage, entry: Entry) -> None:
        with FileLock(self.out / _LOCKS / ".ledger"):
            entries = self._read() | {stage.name: entry}
            stages = {name: asdict(saved) for name, saved in entries.items()}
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
