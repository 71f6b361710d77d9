"""`stages.json`, which records what each stage was made from and whether it has finished."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import asdict, dataclass, field
from itertools import count
from pathlib import Path
from uuid import uuid4

from filelock import FileLock, Timeout

from craftzoo.errors import InputError
from craftzoo.io.documents import check_format, expecting, read_json
from craftzoo.io.files import write_json
from craftzoo.io.urls import comparable
from craftzoo.stages.keys import input_keys
from craftzoo.stages.plan import SUPERSEDED, Stage

FORMAT = 1
STATE_NAME = "stages.json"
_LOCKS = ".locks"


@dataclass
class StageRecord:
    """What `stages.json` holds for one stage.

    Attributes:
        token: A random id, which is new whenever the stage starts from scratch.
        after: The tokens that the stages it needs had when it started.
        command: Its arguments, without passwords and signatures.
        inputs: A hash for each config, and each path outside the pipeline, that it names.
        seconds: The time spent on it, over all attempts.
        status: Its exit status, once it has finished.
        results: A hash for each of its main files, taken when it finished.
    """

    token: str
    after: str
    command: list[str]
    inputs: dict[str, str]
    seconds: float = 0.0
    status: int | None = None
    results: dict[str, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.command = [comparable(word) for word in self.command]


def lock_outputs(out: Path) -> FileLock:
    """The lock for `stages.json`, `metrics.json` and `report.html`, which runs may share."""
    return FileLock(out / _LOCKS / ".state")


class PipelineState:
    """Decides which stages in a pipeline's folder are still valid, and locks running ones."""

    def __init__(self, out: Path) -> None:
        self.out, self._path = out, out / STATE_NAME

    def read(self) -> dict[str, StageRecord]:
        """The record of each stage that has been started, by its name."""
        if not self._path.exists():
            return {}
        with expecting(self._path, "a record of stages", "Choose another `out`."):
            saved = read_json(self._path)
            check_format(saved, FORMAT, self._path)
            return {name: StageRecord(**record) for name, record in saved["stages"].items()}

    def check(self, stage: Stage) -> None:
        """Refuse a config that cannot be read, and a folder that holds someone else's files."""
        input_keys(stage, self.out)
        folder = self.out / stage.name
        filled = folder.is_dir() and any(folder.iterdir())
        if (stage.name not in self.read() and filled) or folder.is_file():
            raise InputError(
                f"{folder} was not made by this pipeline, whose stage {stage.name} would write "
                "there. Move it, or choose another `out`."
            )

    @contextmanager
    def claim(self, stage: Stage) -> Iterator[bool]:
        """Lock a stage against other runs. Yields false if another run holds the lock."""
        with ExitStack() as held:
            try:
                held.enter_context(FileLock(self.out / _LOCKS / stage.name, blocking=False))
            except Timeout:
                free = False
            else:
                free = True
            yield free

    def find(self, stage: Stage, after: str) -> tuple[StageRecord | None, str | None]:
        """The stage's record if its results are still valid, or else why they are not."""
        old = self.read().get(stage.name)
        if not (old and (self.out / stage.name).exists()):
            return None, None
        if old.command != [comparable(word) for word in stage.portable]:
            return None, "its settings have changed"
        # Deleting an input keeps the stage valid. Supplying one that was missing does not.
        for name, key in input_keys(stage, self.out).items():
            was_missing = old.status and name in stage.portable
            if old.inputs.get(name, None if was_missing else key) != key:
                return None, f"{name} has changed"
        return (old, None) if old.after == after else (None, "the stages before it have changed")

    def open(self, stage: Stage, after: str, users: list[Stage]) -> tuple[StageRecord, str | None]:
        """The stage's record, and a note if its earlier results were moved to `superseded/`.

        It refuses to move them while another run works on one of the stage's `users`.
        """
        record, note = self.find(stage, after)
        if record:
            return record, None
        folder = self.out / stage.name
        if note and any(folder.iterdir()):
            for user in users:
                with self.claim(user) as free:
                    if not free:
                        raise InputError(
                            f"{folder} must be made again, as {note}, but another run is using it "
                            f"for {user.name}. Wait for that run, or choose another `out`."
                        )
            note += f", so its earlier results were moved to {self._set_aside(folder)}"
        record = StageRecord(uuid4().hex, after, stage.portable, input_keys(stage, self.out))
        self.save(stage, record)
        folder.mkdir(exist_ok=True)
        return record, note

    def save(self, stage: Stage, record: StageRecord) -> None:
        with lock_outputs(self.out):
            records = self.read() | {stage.name: record}
            stages = {name: asdict(saved) for name, saved in records.items()}
            write_json(self._path, {"format": FORMAT, "stages": stages})

    def _set_aside(self, folder: Path) -> Path:
        places = (self.out / SUPERSEDED / f"{folder.name}-{number}" for number in count(1))
        place = next(place for place in places if not place.exists())
        place.parent.mkdir(exist_ok=True)
        return folder.rename(place)
