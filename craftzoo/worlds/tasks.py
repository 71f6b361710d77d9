"""Tasks: a start, a step limit and the event that counts, read from a YAML file."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from importlib.resources import files
from inspect import signature
from pathlib import Path
from typing import Any

from craftzoo import limits
from craftzoo.errors import InputError, blamed_on
from craftzoo.io.yaml_files import read_yaml
from craftzoo.suggestions import check_keys, suggestion
from craftzoo.worlds import find_world
from craftzoo.worlds.gym_world import SUCCESS, gym_world
from craftzoo.worlds.task_keys import LIST, SWITCH, TEXT, WHOLE_NUMBER, Kinds, check_kinds
from craftzoo.worlds.world import World

__all__ = ["Task", "load_task", "task_names"]

_KINDS: Kinds = {
    "world": TEXT,
    "event": TEXT,
    "steps": WHOLE_NUMBER,
    "start": (dict, "a mapping"),
    "description": TEXT,
    "text": TEXT,
    "ends_on_success": SWITCH,
    "any_of": LIST,
    "each": LIST,
    "gymnasium": (dict, "a mapping"),
}
_REQUIRED = ("world", "event", "steps")
_OF_GYMNASIUM = {"world": "gymnasium", "event": SUCCESS}


@dataclass(frozen=True, kw_only=True)
class Task:
    """Something to do in a world. An episode succeeds if `event` happens at least once.

    Attributes:
        name: Such as `crafter/collect_wood`, or the stem of the user's file.
        world: A world's name, or a class path such as `mine.Corridor`. A class path imports code,
            so never make a task from one that is stored in a log or a checkpoint.
        event: The event that counts.
        steps: The length of an episode. It goes on after a success, so that events can be counted.
        start: How the world is set up. Each world has its own keys.
        description: The task in words.
        text: What to tell a policy that reads text. By default, the event in plain words.
        ends_on_success: Whether an episode stops at its first success.
        any_of: Events of the world that each count as `event`, which is then a name of your own.
        gymnasium: Describes a Gymnasium environment to use as the world. Its `id` can import code,
            as a class path does. In a task file, `world` and `event` are then left out.
    """

    name: str
    world: str
    event: str
    steps: int
    start: Mapping[str, Any] = field(default_factory=dict)
    description: str = ""
    text: str = ""
    ends_on_success: bool = False
    any_of: Sequence[str] = ()
    gymnasium: Mapping[str, Any] | None = None

    def __post_init__(self) -> None:
        if self.steps < 1:
            raise InputError(f"`steps` must be 1 or more, not {self.steps}.")
        limits.check_limit("`steps`", self.steps, limits.FRAMES)
        check_keys(self.any_of or [self.event], self.world_class.events, noun="event")
        self.make_world().close()

    def to_json(self) -> dict[str, Any]:
        """The task as results store it."""
        fields = asdict(self)
        return fields if self.gymnasium else {k: v for k, v in fields.items() if k != "gymnasium"}

    @property
    def is_atomic(self) -> bool:
        """Whether it asks for one skill, to be repeated until the steps run out."""
        return not self.ends_on_success and {*self.any_of} != {*self.world_class.events}

    @property
    def world_class(self) -> type[World]:
        """The class of the task's world, which has its action space, events and frame rate."""
        if self.gymnasium is not None:
            return gym_world(self.gymnasium, self.steps)
        return find_world(self.world)

    def make_world(self) -> World:
        """A world that starts as this task says, whenever it is reset."""
        world = self.world_class
        if not self.start:
            return world()
        if not signature(world).parameters.keys() & {"start", "kwargs"}:
            raise InputError(f"{world.__name__} takes no `start`. Remove it from the task.")
        return world(start=self.start)


def task_names() -> list[str]:
    """The names of the tasks that ship with craftzoo."""
    return [task for name in _shipped() for task in group_members(name) or [name]]


def group_members(task: str | Path) -> list[str]:
    """`GROUP/ITEM` for each item in the `each` of a group's file. Nothing for any other task."""
    _, path = _located(task)
    return [f"{task}/{item}" for item in _read(path).get("each", ())] if path.is_file() else []


def load_task(task: str | Path) -> Task:
    """Read a shipped task by its name, or any other from its YAML file. Or one of a group."""
    (name, path), item = _located(task), None
    if not path.is_file():
        group, _, item = str(task).rpartition("/")
        name, path = _located(group)
    if not path.is_file():
        raise InputError(
            f"{task}: no such task. {suggestion(task, _shipped())} Give a YAML file, or a name "
            "from `craftzoo list tasks`."
        )
    fields = _read(path)
    items = fields.pop("each", None)
    if item not in (items or [None]):
        members = ", ".join(f"/{one}" for one in items or ()) or "nothing"
        raise InputError(f"{task}: not one task. After {name} may come {members}.")
    for key in fields.keys() & {"event", "description", "text"} if item else ():
        words = str(item) if key == "event" else str(item).replace("_", " ")
        fields[key] = fields[key].replace("{item}", words)
    with blamed_on(path):
        return Task(name=f"{name}/{item}" if item else name, **fields)


def _located(task: str | Path) -> tuple[str, Path]:
    shipped = _shipped()
    if isinstance(task, str) and task in shipped:
        return task, shipped[task]
    path = Path(task).expanduser()
    return path.stem, path


def _read(path: Path) -> dict[str, Any]:
    fields = read_yaml(path)
    fields = _OF_GYMNASIUM | fields if "gymnasium" in fields else fields
    with blamed_on(path):
        _check(fields)
    return fields


def _shipped() -> dict[str, Path]:
    folder = Path(str(files("craftzoo.configs"))) / "tasks"
    paths = sorted(folder.rglob("*.yaml"))
    return {path.relative_to(folder).with_suffix("").as_posix(): path for path in paths}


def _check(fields: Mapping[Any, Any]) -> None:
    check_kinds(fields, _KINDS)
    items = fields.get("each", ["item"])
    if not items or not all(isinstance(item, str) and item.isidentifier() for item in items):
        raise InputError("`each` must list one or more names, such as [stick, bowl].")
    if missing := [key for key in _REQUIRED if key not in fields]:
        raise InputError(f"The task has no `{missing[0]}`. It needs {', '.join(_REQUIRED)}.")
    if "gymnasium" in fields and fields["world"] != _OF_GYMNASIUM["world"]:
        raise InputError("The task has both `world` and `gymnasium`. Keep one.")
