"""Plans that worked, on disk: a small JSON file for each, so that runs can share a folder."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np

from craftzoo import limits
from craftzoo.agents.planning.plans import Plan
from craftzoo.errors import InputError
from craftzoo.io.documents import MALFORMED, check_format, read_json
from craftzoo.io.files import digest, remove_partial_files, write_text
from craftzoo.recordings.resize import Image
from craftzoo.worlds.rules import Goal

FORMAT = 1
_SHADES = 4  # of red, of green and of blue


@dataclass(frozen=True, kw_only=True)
class Entry:
    """A plan that led to a success.

    Attributes:
        world: The world's name.
        task: The recipe that the plan ends with.
        inventory: What was held at the start.
        view: The first frame, as `view_of` gives it.
        plan: The goals that were carried out, without those that proved needless.
        planner: The name of the planner that wrote them.
        steps: The actions that they took.
    """

    world: str
    task: str
    inventory: dict[str, int]
    view: tuple[float, ...]
    plan: Plan
    planner: str
    steps: int

    @property
    def key(self) -> str:
        return digest(self.world, self.inventory, self.view, self.plan)


def view_of(frame: Image) -> tuple[float, ...]:
    """A unit vector of the frame's colours. It needs no model, so any policy can share a memory."""
    shades = frame.reshape(-1, 3).astype(np.int64) * _SHADES // 256
    counts = np.bincount(shades @ _SHADES ** np.arange(3), minlength=_SHADES**3)
    return tuple(np.sqrt(counts / counts.sum()).round(4).tolist())


class PlanMemory:
    """A folder of plans that worked. It is made if it does not exist.

    Searches see what the folder held when it was opened. So a run's results do not depend on the
    order of its episodes, and what it stores is found by the next run.

    Attributes:
        entries: The plans that the folder held when it was opened.
        warnings: One for each damaged file, which is skipped and left as it is.
    """

    def __init__(self, folder: str | Path) -> None:
        self.folder = Path(folder).expanduser()
        self.entries: list[Entry] = []
        self.warnings: list[str] = []
        try:
            self.folder.mkdir(parents=True, exist_ok=True)
            remove_partial_files(self.folder)
        except OSError as error:
            raise InputError(
                f"{self.folder}: cannot keep plans here ({error.strerror}). Choose another folder."
            ) from error
        for path in sorted(self.folder.glob("plan-*.json")):
            try:
                self.entries.append(_read(path))
            except InputError:
                raise
            except (OSError, *MALFORMED) as error:
                cause = f"it has no {error}" if isinstance(error, KeyError) else error
                self.warnings.append(f"{path}: not a plan ({cause}). Delete it.")

    def search(self, world: str, tasks: Sequence[str], view: Sequence[float]) -> list[Entry]:
        """The entries for `tasks`, in their order, and within each the most similar view first."""
        found = [entry for entry in self.entries if entry.world == world and entry.task in tasks]
        return sorted(found, key=lambda one: (tasks.index(one.task), -np.dot(one.view, view)))

    def store(self, entry: Entry) -> None:
        text = json.dumps({"format": FORMAT, **asdict(entry)}) + "\n"
        try:
            write_text(self.folder / f"plan-{entry.key}.json", text)
        except OSError as error:  # The scores of the run must not be lost to this.
            warning = f"{self.folder}: a plan could not be stored ({error.strerror})."
            self.warnings += [warning] * (warning not in self.warnings)


def _read(path: Path) -> Entry:
    if not path.is_file():
        raise ValueError("it is not a file")
    row = _typed(read_json(path, limit=limits.SETTINGS_BYTES), dict)
    check_format(row, FORMAT, path)
    entry = Entry(
        world=_typed(row["world"], str),
        task=_typed(row["task"], str),
        inventory={item: _typed(n, int) for item, n in _typed(row["inventory"], dict).items()},
        view=tuple(_typed(share, float, int) for share in row["view"]),
        plan=tuple(Goal(_typed(name, str), _typed(level, int)) for name, level in row["plan"]),
        planner=_typed(row["planner"], str),
        steps=_typed(row["steps"], int),
    )
    if len(entry.view) != _SHADES**3 or not all(0 <= share <= 1 for share in entry.view):
        raise ValueError(f"its view is not {_SHADES**3} numbers from 0 to 1")
    if len(entry.plan) > limits.GOALS:
        raise ValueError(f"it has more than the limit of {limits.GOALS} goals")
    if not entry.plan or entry.plan[-1].recipe != entry.task:
        raise ValueError("its plan does not end with its task")
    return entry


def _typed(value: Any, *kinds: type) -> Any:
    if type(value) not in kinds:
        raise TypeError(f"it has a {type(value).__name__} in place of a {kinds[0].__name__}")
    return value
