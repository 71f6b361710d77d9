"""An OpenAI contractor log: a JSON line for each frame."""

import re
from array import array
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from craftzoo.actions.minecraft import HOTBAR, KEYS, MINECRAFT
from craftzoo.actions.space import Actions
from craftzoo.errors import InputError
from craftzoo.io.documents import MALFORMED, parse_json, text_lines
from craftzoo.limits import FRAMES, TEXT_CHARACTERS
from craftzoo.recordings.contractor.lost_steps import Ledger
from craftzoo.recordings.episode import Events

DEGREES_PER_PIXEL = 0.15
EVENT_KINDS = ("use_item", "mine_block", "craft_item", "kill_entity")

_KEYBOARD = {
    "w": "forward",
    "s": "back",
    "a": "left",
    "d": "right",
    "space": "jump",
    "left.shift": "sneak",
    "left.control": "sprint",
    "e": "inventory",
    "q": "drop",
    **{str(slot): key for slot, key in enumerate(HOTBAR, start=1)},
}
_BIT = {key: 1 << place for place, key in enumerate(KEYS)}
_KEY_BITS = {f"key.keyboard.{name}": _BIT[key] for name, key in _KEYBOARD.items()}
_BUTTON_BITS = {0: _BIT["attack"], 1: _BIT["use"]}
_COUNTERS = tuple(f"minecraft.{kind}:" for kind in EVENT_KINDS)
_NUMBER = (int, float)
_MAX_PIXELS = 1e9
_FIELDS = frozenset(("mouse", "keyboard", "isGuiOpen", "hotbar", "stats", "tick"))
_SEAM = re.compile(r"}\s*{")
# What a log may have beyond its video's needs, so that a wrong one is refused before it is read.
_SPARE_LINES, _MEAN_CHARACTERS = 1_000, 32_768

Line = Mapping[str, Any]


@dataclass(frozen=True, eq=False)
class Log:
    """What a log of T lines says.

    Attributes:
        pointer: The mouse's x and y on a 720-high screen.
        placed: Whether step t is known to belong to frame t, even if the video is longer.
    """

    actions: Actions
    camera: NDArray[np.float64]
    pointer: NDArray[np.float64]
    idle: NDArray[np.bool_]
    gui: NDArray[np.bool_]
    events: Events
    placed: bool
    warnings: tuple[str, ...]

    def __len__(self) -> int:
        return len(self.idle)


class _Reader:
    """Takes a log line by line, keeping a few numbers for each.

    Attributes:
        clicks: Whether each line has a new click of the attack button.
        scrolled: The key of the hotbar slot that each line changed to.
        starts_stuck: Whether the first line holds the attack button by mistake.
        is_opening: Whether the first line begins a recording, if that button shows it.
    """

    def __init__(self) -> None:
        self.keys, self.mouse = array("q"), array("d")
        self.clicks, self.scrolled, self.gui = array("b"), array("q"), array("b")
        self.events: dict[int, tuple[str, ...]] = {}
        self.starts_stuck = False
        self.is_opening: bool | None = None
        self._slot = 0
        self._stats: Mapping[str, float] = {}

    def add(self, line: Line) -> None:
        """Append one step. If `line` has the wrong shape, raise and append nothing."""
        mouse = line.get("mouse") or {}
        dy, dx, x, y = motion = [float(mouse.get(name) or 0) for name in ("dy", "dx", "x", "y")]
        if not abs(dy) + abs(dx) + abs(x) + abs(y) < _MAX_PIXELS:
            raise ValueError("the mouse position is not a usable number")
        if (gui := line.get("isGuiOpen")) not in (None, False, True):
            raise ValueError(f"`isGuiOpen` is {gui!r}, not true or false")
        fresh, held = _listed(mouse, "newButtons", _NUMBER), _listed(mouse, "buttons", _NUMBER)
        keys = sum(_BUTTON_BITS.get(button, 0) for button in set(held))
        for name in _listed(line.get("keyboard") or {}, "keys", str):
            keys |= _KEY_BITS.get(name, 0)
        scrolled = self._scrolled(line.get("hotbar"))
        if events := self._risen(line.get("stats") or {}):
            self.events[len(self.keys)] = events
        if not self.keys:  # A first line that has no mouse nearly always was a click.
            self.starts_stuck = fresh == [0] or not mouse
            self.is_opening = 0 in fresh if 0 in held and "newButtons" in mouse else None
        self.keys.append(keys)
        self.mouse.extend(motion)
        self.clicks.append(0 in fresh)
        self.scrolled.append(scrolled)
        self.gui.append(bool(gui))

    def pressed(self, after_loss: NDArray[np.bool_]) -> NDArray[np.int64]:
        """Each line's keys and buttons. `after_loss` marks the lines that follow a lost one.

        A recording that starts with a click holds that button until it is pressed again. A lost
        first line nearly always was such a click. A stuck button is never released, so a release
        shows that the second click was lost.
        """
        keys, clicks = np.array(self.keys), np.array(self.clicks, np.bool_)
        clicks[0] = clicks[0] if after_loss[0] else not self.starts_stuck
        stuck = int(np.append(clicks, True).argmax())  # how many lines it lasts
        released = np.flatnonzero(keys[:stuck] & _BIT["attack"]).max(initial=-1) + 1
        if released < stuck:
            stuck = max(np.flatnonzero(after_loss[: released + 1]).tolist(), default=stuck)
        keys[:stuck] &= ~_BIT["attack"]
        return keys

    def _scrolled(self, slot: Any) -> int:
        """The wheel changes the slot without a key, so a change counts as that slot's key."""
        if slot is None or slot == self._slot:
            return 0
        if slot not in range(len(HOTBAR)):
            raise ValueError(f"hotbar slot {slot!r} is not between 0 and 8")
        self._slot = int(slot)
        return _BIT[HOTBAR[self._slot]]

    def _risen(self, stats: Mapping[str, float]) -> tuple[str, ...]:
        """The counters that rose. The first that a log shows are earlier play, not events."""
        if not stats:
            return ()
        before = self._stats
        risen = [
            name.replace("minecraft.", "")
            for name, count in stats.items()
            if count > before.get(name, 0) and name.startswith(_COUNTERS)
        ]
        self._stats = stats
        return tuple(sorted(risen)) if before else ()


def _listed(device: Line, name: str, kind: type | tuple[type, ...]) -> list[Any]:
    values = device.get(name) or []
    if type(values) is not list or (values and not all(isinstance(one, kind) for one in values)):
        raise ValueError(f"`{name}` is not a list of {'names' if kind is str else 'numbers'}")
    return values


def read_log(path: Path, lengths: Sequence[int] = ()) -> Log:
    """Read a log, one line in memory at a time. `lengths` are those that would fit its video.

    Damaged and missing lines become idle steps, so that later lines stay with their frames.
    Damage at the end is dropped, and a log with much of it is refused.
    """
    reader, ledger = _Reader(), Ledger(path)
    most = min(2 * max(lengths, default=FRAMES) + _SPARE_LINES, FRAMES)
    has_input = False
    for number, text, parsed in _parsed_lines(path, min(most * _MEAN_CHARACTERS, TEXT_CHARACTERS)):
        try:
            line = _step(parsed)
            reader.add(line)
        except MALFORMED as error:
            ledger.damaged(number, text, getattr(error, "msg", error))
            if ledger.hopeless:
                break
        else:
            ledger.good(number, line)
            has_input = has_input or "mouse" in line or "keyboard" in line
        if len(reader.keys) > most:
            raise InputError(
                f"{path}: it has over {most:,} lines, far more than its video has frames, so it "
                "belongs to another recording or the video is cut short. Fetch the matching pair."
            )

    if not has_input:
        found = "no line has `mouse` or `keyboard`" if reader.keys else "it is empty"
        found = (
            f"no line is usable, from {ledger.first_damage} on" if ledger.first_damage else found
        )
        raise InputError(
            f"{path}: not a contractor log ({found}). It needs a JSON object on each line. If it "
            "is of another game, describe that game in a game.yaml with `heads`."
        )
    places, placed, warnings = ledger.places(lengths, reader.is_opening)
    steps, rows = np.unique(places, return_index=True)

    def spread(values: NDArray[Any]) -> NDArray[Any]:
        column = np.zeros((steps[-1] + 1, *values.shape[1:]), values.dtype)
        column[steps] = values[rows]
        return column

    after_loss = ~np.isin(places - 1, [-1, *places])
    bits, mouse = spread(reader.pressed(after_loss)), spread(np.array(reader.mouse).reshape(-1, 4))
    idle = (bits == 0) & ~mouse[:, :2].any(axis=1)
    bits |= spread(np.array(reader.scrolled) * ~after_loss)  # The wheel may have turned earlier.
    camera = mouse[:, :2] * DEGREES_PER_PIXEL
    pressed = {key: (bits & bit) != 0 for key, bit in _BIT.items()}
    return Log(
        # Towards zero, as in upstream's integer array. Its gap of 18 was chosen with this.
        actions=MINECRAFT.encode({**pressed, "camera": np.trunc(camera)}),
        camera=camera,
        pointer=mouse[:, 2:],
        idle=idle,
        gui=spread(np.array(reader.gui, np.bool_)),
        events={int(places[row]): names for row, names in reader.events.items()},
        placed=placed,
        warnings=warnings,
    )


def _step(parsed: object) -> Line:
    if isinstance(parsed, ValueError):
        raise parsed
    if not isinstance(parsed, dict) or (parsed and _FIELDS.isdisjoint(parsed)):
        raise ValueError("it has no `mouse` or `keyboard`")
    return parsed


def _parsed_lines(path: Path, limit: int) -> Iterator[tuple[int, str, object]]:
    """Each line's number, its text, and its JSON value or else the `ValueError`.

    Lines that ran together are taken apart, and the two halves of a broken one are joined.
    """
    half: tuple[int, str, ValueError] | None = None
    # Typed text can hold a carriage return, which ends no line.
    for number, text in text_lines(path, any_newline=False, limit=limit):
        values = _values(text)
        if half and isinstance(values, ValueError):
            joined = _values(whole := half[1].removesuffix("\n").removesuffix("\r") + text)
            if not isinstance(joined, ValueError):
                number, text, values, half = half[0], whole, joined, None
        if half:
            yield half
        if isinstance(values, ValueError):
            half = number, text, values
        else:
            half = None
            yield from ((number, text if len(values) == 1 else "", value) for value in values)
    if half:
        yield half


def _values(text: str) -> list[object] | ValueError:
    try:
        return [parse_json(text)]
    except ValueError as error:
        if _SEAM.search(text):
            with suppress(ValueError):
                return list(parse_json(f"[{_SEAM.sub('},{', text)}]"))
        return error
