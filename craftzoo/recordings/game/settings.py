"""`game.yaml`: a game's action space and state, and how its tables are laid out."""

import codecs
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from difflib import get_close_matches
from functools import lru_cache
from os.path import abspath, isfile
from pathlib import Path
from typing import Any

from craftzoo.actions import custom
from craftzoo.actions.cells import token
from craftzoo.actions.custom import CustomSpace
from craftzoo.actions.heads import Bins, Head, Number
from craftzoo.errors import InputError, blamed_on
from craftzoo.io.documents import expecting, read_bytes, text_lines
from craftzoo.io.yaml_files import read_yaml
from craftzoo.limits import SETTINGS_BYTES, STATE_COLUMNS, check_limit
from craftzoo.recordings.idle_runs import LONGEST_IDLE
from craftzoo.recordings.sidecars import find_beside
from craftzoo.suggestions import check_keys

_NAMES = ("game.yaml", "game.yml")
_SHEET_SUFFIXES = (".csv", ".tsv", ".csv.gz", ".tsv.gz")
TABLE_SUFFIXES = (*_SHEET_SUFFIXES, ".jsonl", ".jsonl.gz")
_TIMING_KEYS = ("start", "time_unit", "gaps", "extra_frames", "longest_idle")
_KEYS = (*custom.KEYS, "state", "fps", "positions", "columns", "table", "encoding", *_TIMING_KEYS)
_ROLES = ("frame", "time", "events", "rewards", "menu")
_SECONDS = {"s": 1.0, "ms": 1e-3, "us": 1e-6, "ns": 1e-9}
_GAPS = ("idle", "repeat")
_ALIKE = 0.8  # `haeds` is this much like `heads`, and `headless` is not.
_MOTION = re.compile(
    r"\b(d ?[xyz]|dyaw|dpitch|[xy]?rel|relative)\b|mouse ?d ?[xy]\b|delta|motion|scroll"
)
_POSITION = re.compile(
    r"\b(pos|abs|[lr][xyt])\b|position|stick|thumb|axis|trigger|throttle|pointer|cursor"
    r"|target|joint|angle"
)
FIRST = "first"


@dataclass(frozen=True)
class Game:
    """What a `game.yaml` says.

    Attributes:
        space: None if it has no actions.
        state: The columns that hold the state.
        fps: The rows in a second of a table that has no video.
        columns: The column of each of the roles that it names.
        table: The path of a video's table from its folder, if that is not found by name.
        start: The `clock` at the video's first frame, or `FIRST` for that of the first row.
        seconds: In a unit of the time column.
        gaps: What a frame without a row means. None if there should be no such frames.
        extra_frames: How many frames a video goes on for after its last action.
        longest_idle: The most idle steps in a row that a sound table has while the picture moves.
        encoding: That of the tables that are not in Unicode, by Python's name for it.
        positions: The heads of numbers or bins that hold a position, if the file lists them.
    """

    path: Path
    space: CustomSpace | None
    state: tuple[str, ...]
    fps: float | None
    columns: Mapping[str, str]
    table: str | None
    start: float | str | None
    seconds: float
    gaps: str | None
    extra_frames: int
    longest_idle: int
    encoding: str | None
    positions: tuple[str, ...] | None

    @property
    def heads(self) -> Mapping[str, Head]:
        return self.space.kinds if self.space else {}

    @property
    def idle(self) -> Mapping[str, Any]:
        return self.space.idle if self.space else {}

    def is_motion(self, head: str) -> bool | None:
        """Whether a head's numbers add up over a frame, as a mouse's motion does. None if unknown.

        Motion is 0 at rest. If the file has no `positions`, a name such as `mouse_dx` or
        `left_stick` tells, and edges that are all above 0 are those of a position.
        """
        kind = self.heads[head]
        if not isinstance(kind, Bins | Number) or self.idle.get(head, 0) != kind.index(0):
            return False
        if self.positions is not None:
            return head not in self.positions
        words = " ".join(re.findall("[A-Z]?[a-z]+|[A-Z]+", head)).lower()
        if _MOTION.search(words):
            return True
        is_positive = isinstance(kind, Bins) and kind.edges[0] > 0
        return False if _POSITION.search(words) or is_positive else None

    @property
    def clock(self) -> str | None:
        """The column that says which frame a row belongs to."""
        return self.columns.get("frame") or self.columns.get("time")

    def tables(self, video: Path) -> list[Path]:
        """The files that could be the table of `video`. There should be one at most."""
        if self.table is not None:
            return list(filter(isfile, [video.parent / self.table.replace("NAME", video.stem)]))
        return list(filter(None, (find_beside(video, [suffix]) for suffix in TABLE_SUFFIXES)))


def find_game(video: Path) -> Path | None:
    """The nearest `game.yaml` in the video's folder or above it.

    Other programs have files of that name too. So one with neither `heads` nor `state` counts only
    for a video with a spreadsheet, which would otherwise go unread without a word.
    """
    folders = Path(abspath(video)).parents  # noqa: PTH100
    found = list(filter(isfile, (folder / name for folder in folders for name in _NAMES)))
    if ours := next(filter(is_game, found), None):
        return ours
    return found[0] if found and find_beside(video, _SHEET_SUFFIXES) else None


def is_game(path: Path) -> bool:
    """A slip in the key's spelling, or in the YAML, is no reason to pass the file over."""
    try:
        keys = _keys(path, read_bytes(path, SETTINGS_BYTES))
    except (OSError, ValueError):
        return False
    has_state = "state" in keys and len(set(keys) - set(_KEYS)) <= 1
    return has_state or bool(get_close_matches("heads", keys, 1, _ALIKE))


@lru_cache(maxsize=16)
def _keys(path: Path, content: bytes) -> list[str]:
    try:
        return [str(key).lower() for key in read_yaml(path)]
    except InputError:
        return [key for _, text in text_lines(path) for key in re.findall(r"^\w+", text.lower())]


def game_files(video: Path) -> tuple[Path, ...]:
    """The video's `game.yaml`, then its table, as far as it has them."""
    if (path := find_game(video)) is None:
        return ()
    with suppress(InputError):  # That is reported when the video is read.
        return path, *load_game(path).tables(video)
    return (path,)


def load_game(path: Path) -> Game:
    """The file is parsed once for all the videos under it."""
    with expecting(path, "a game's description", "Check the file."):
        return _load(path, read_bytes(path, SETTINGS_BYTES))


@lru_cache(maxsize=16)
def _load(path: Path, content: bytes) -> Game:
    document = read_yaml(path)
    with blamed_on(path):
        return _parse(path, document)


def _parse(path: Path, document: Mapping[str, Any]) -> Game:
    check_keys(document, _KEYS)
    given = {key: value for key, value in document.items() if value is not None}
    state, space = _state(given.get("state", [])), None
    if given.get("heads") or given.get("idle") or not state:
        space = CustomSpace.parse({key: given[key] for key in custom.KEYS if key in given})
    heads = space.kinds if space else {}
    columns = _columns(given.get("columns", {}))
    start = token(given["start"]) if "start" in given else None
    if isinstance(start, str) and start != FIRST:
        raise InputError(f"`start` is {start!r:.60}. Give a number, or `{FIRST}`.")
    for key, known in (("time_unit", _SECONDS), ("gaps", _GAPS)):
        check_keys([given[key]] if key in given else [], known, f"In `{key}`", noun="value")
    for key, roles in (("start", _ROLES[:2]), ("gaps", _ROLES[:2]), ("time_unit", ["time"])):
        if key in given and not columns.keys() & roles:
            raise InputError(f"`{key}` needs a {' or '.join(roles)} column. Name one in `columns`.")
    if given.get("gaps") == "idle" and space and (busy := space.kinds.keys() - space.idle.keys()):
        raise InputError(f"`gaps: idle` needs an idle action. Give {min(busy)!r} one under `idle`.")
    if not isinstance(table := given.get("table"), str | None):
        raise InputError("`table` must be a file's name, such as NAME_actions.csv.")
    return Game(
        path=path,
        space=space,
        state=state,
        fps=_fps(given["fps"]) if "fps" in given else None,
        columns=columns,
        table=table,
        start=start,
        seconds=_SECONDS[given.get("time_unit", "s")],
        gaps=given.get("gaps"),
        extra_frames=_count(given, "extra_frames", 0),
        longest_idle=_count(given, "longest_idle", LONGEST_IDLE),
        encoding=_encoding(str(given["encoding"])) if "encoding" in given else None,
        positions=_positions(given["positions"], heads) if "positions" in given else None,
    )


def _state(given: object) -> tuple[str, ...]:
    columns = given if isinstance(given, list) else [given]
    check_limit("the number of columns of `state`", len(columns), STATE_COLUMNS)
    if any(type(column) not in (str, int) for column in columns):
        raise InputError("`state` must list columns, such as [x, y]. Put odd names in quotes.")
    if len(set(map(str, columns))) < len(columns):
        raise InputError("`state` names a column twice. List each of them once.")
    return tuple(map(str, columns))


def _fps(given: object) -> float:
    if not isinstance(fps := token(given), float) or isinstance(given, bool) or not 0 < fps <= 1e6:
        raise InputError(f"`fps` is {given!r:.60}. Give the rows in a second, such as 30.")
    return fps


def _count(given: Mapping[str, Any], key: str, default: int) -> int:
    if type(count := given.get(key, default)) is not int or count < 0:
        raise InputError(f"`{key}` is {count!r:.60}. Give a whole number of frames.")
    return count


def _encoding(name: str) -> str:
    try:
        "a".encode(name)  # `codecs` also knows names, such as zip, that are not for text.
    except (LookupError, ValueError):
        raise InputError(f"`encoding` is {name!r:.60}. Give one such as cp1252 or cp932.") from None
    return codecs.lookup(name).name


def _positions(given: object, known: Mapping[str, Head]) -> tuple[str, ...]:
    heads = tuple(map(str, given if isinstance(given, list) else [given]))
    check_keys(heads, known, "In `positions`", noun="head")
    return heads


def _columns(given: object) -> dict[str, str]:
    if not isinstance(given, Mapping) or any(type(v) not in (str, int) for v in given.values()):
        raise InputError("`columns` must name one column on each line, such as `frame: tick`.")
    check_keys(given, _ROLES, "In `columns`")
    if "frame" in given and "time" in given:
        raise InputError("`columns` has both `frame` and `time`. Keep one: `frame` is exact.")
    return {role: str(column) for role, column in given.items()}
