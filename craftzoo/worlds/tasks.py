"""Tasks: a start, a step limit and the event that counts, in YAML (docs/crafter.md)."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from importlib.resources import files
from pathlib import Path
from typing import Any

import yaml

from craftzoo.errors import InputError
from craftzoo.worlds import find_world
from craftzoo.worlds.world import World

__all__ = ["Task", "load_task", "task_names"]

_FIELDS = {"world": str, "event": str, "steps": int, "start": dict, "description": str, "text": str}
_REQUIRED = ("world", "event", "steps")


@dataclass(frozen=True, kw_only=True)
class Task:
    """Something to do in a world. An episode succeeds if `event` happens at least once.

    Attributes:
        name: Such as `crafter/collect_wood`, or the stem of the user's file.
        world: The world's name.
        event: The event that counts.
        steps: The length of an episode. It goes on after a success, so that events can be counted.
        start: How the world is set up. Each world has its own keys.
        description: The task in words.
        text: What to tell a policy that reads text. By default, the event in plain words.
    """

    name: str
    world: str
    event: str
    steps: int
    start: Mapping[str, Any] = field(default_factory=dict)
    description: str = ""
    text: str = ""

    def __post_init__(self) -> None:
        events = find_world(self.world).events
        if self.event not in events:
            raise InputError(f"Unknown event {self.event!r}. Choose one of: {', '.join(events)}.")
        if self.steps < 1:
            raise InputError(f"`steps` must be 1 or more, not {self.steps}.")
        self.make_world().close()

    def make_world(self) -> World:
        """A world that starts as this task says, whenever it is reset."""
        return find_world(self.world)(start=self.start)


def task_names() -> list[str]:
    """The names of the tasks that ship with craftzoo."""
    return list(_shipped())


def load_task(task: str | Path) -> Task:
    """Read a shipped task by its name, or any other from its YAML file."""
    shipped = _shipped()
    if isinstance(task, str) and task in shipped:
        name, path = task, shipped[task]
    else:
        path = Path(task).expanduser()
        name = path.stem
    if not path.is_file():
        raise InputError(f"{task}: no such task. Give a YAML file, or one of {', '.join(shipped)}.")
    try:
        return Task(name=name, **_checked(yaml.safe_load(path.read_bytes())))
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
    except (yaml.YAMLError, OSError, ValueError, RecursionError) as error:
        cause = " ".join(str(error).split())
        raise InputError(f"{path}: cannot be read as YAML ({cause}). Mend the file.") from error


def _shipped() -> dict[str, Path]:
    folder = Path(str(files("craftzoo.configs"))) / "tasks"
    return {f"{path.parent.name}/{path.stem}": path for path in sorted(folder.glob("*/*.yaml"))}


def _checked(fields: object) -> dict[str, Any]:
    if not isinstance(fields, dict):
        raise InputError(f"A task is a mapping with the keys {', '.join(_REQUIRED)}.")
    for key, value in fields.items():
        if key not in _FIELDS:
            raise InputError(f"Unknown key {key!r}. A task has: {', '.join(_FIELDS)}.")
        if type(value) is not _FIELDS[key]:
            kind = {str: "text", int: "a whole number", dict: "a mapping"}[_FIELDS[key]]
            raise InputError(f"`{key}` must be {kind}, not {type(value).__name__}.")
    if missing := [key for key in _REQUIRED if key not in fields]:
        raise InputError(f"The task has no `{missing[0]}`. It needs {', '.join(_REQUIRED)}.")
    return fields
