"""An OpenAI contractor log: a JSON line for each frame (docs/recordings.md)."""

import codecs
import json
from array import array
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from craftzoo.actions.minecraft import HOTBAR, KEYS, MINECRAFT
from craftzoo.actions.space import Actions
from craftzoo.errors import InputError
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
_MAX_PIXELS = 1e9
_MAX_LOST = 10_000  # steps; ticks further apart are not a count
_DECODER = json.JSONDecoder(strict=False)  # Typed text can hold control characters.

Line = Mapping[str, Any]


@dataclass(frozen=True, eq=False)
class Log:
    """What a log of T lines says. `pointer` is the mouse's x and y on a 720-high screen."""

    actions: Actions
    camera: NDArray[np.float64]
    pointer: NDArray[np.float64]
    idle: NDArray[np.bool_]
    gui: NDArray[np.bool_]
    events: Events
    warnings: tuple[str, ...]

    def __len__(self) -> int:
        return len(self.idle)


def truncated_camera(camera: NDArray[np.float64]) -> NDArray[np.float64]:
    """Round towards zero, as upstream's integer array does. Its GAP of 18 was chosen with this."""
    return np.trunc(camera)


class _Reader:
    """Takes a log line by line, keeping a few numbers for each."""

    def __init__(self) -> None:
        self.keys, self.mouse = array("q"), array("d")
        self.idle, self.gui = array("b"), array("b")
        self.events: dict[int, tuple[str, ...]] = {}
        self._attack_is_stuck = False
        self._slot = 0
        self._stats: Mapping[str, float] = {}

    def add(self, line: Line) -> None:
        """Append one step. If `line` has the wrong shape, raise and append nothing."""
        mouse = line.get("mouse") or {}
        dy, dx, x, y = motion = [float(mouse.get(name) or 0) for name in ("dy", "dx", "x", "y")]
        if not abs(dy) + abs(dx) + abs(x) + abs(y) < _MAX_PIXELS:
            raise ValueError("the mouse position is not a usable number")
        keys = self._buttons(mouse)
        for name in (line.get("keyboard") or {}).get("keys") or ():
            keys |= _KEY_BITS.get(name, 0)
        idle = keys == 0 and dx == dy == 0
        keys |= self._scrolled(line.get("hotbar"))
        if events := self._risen(line.get("stats") or {}):
            self.events[len(self.keys)] = events
        self.keys.append(keys)
        self.mouse.extend(motion)
        self.idle.append(idle)
        self.gui.append(bool(line.get("isGuiOpen")))

    def _buttons(self, mouse: Line) -> int:
        """A recording that starts with a click holds that button until it is pressed again."""
        fresh = mouse.get("newButtons") or []
        if not self.keys:
            self._attack_is_stuck = fresh == [0] or not mouse  # A lost first line nearly always is.
        elif 0 in fresh:
            self._attack_is_stuck = False
        bits = sum(_BUTTON_BITS.get(button, 0) for button in set(mouse.get("buttons") or ()))
        return bits & ~_BIT["attack"] if self._attack_is_stuck else bits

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


def read_log(path: Path) -> Log:
    """Read a log, one line in memory at a time.

    The steps lost in damaged lines become idle steps, so that later lines stay with their frames.
    Damage at the end is dropped, and a log with much of it is refused.
    """
    reader, damage = _Reader(), _Damage()
    has_input = False
    for number, text in _lines(path):
        try:
            line = _DECODER.decode(text)
            for _ in range(damage.steps_lost_before(line.get("tick"))):
                reader.add({})
            reader.add(line)
            damage.passed(line.get("tick"))
            has_input |= "mouse" in line or "keyboard" in line
        except (ValueError, TypeError, AttributeError, OverflowError, RecursionError) as error:
            damage.add(text, f"line {number} ({getattr(error, 'msg', error)})")

    if not has_input:
        found = "no line has `mouse` or `keyboard`" if reader.keys else "it is empty"
        found = f"no line is usable, from {damage.first} on" if damage.lines else found
        raise InputError(
            f"{path}: not a contractor log ({found}). It needs a JSON object on each line."
        )
    bits = np.array(reader.keys)
    mouse = np.array(reader.mouse).reshape(-1, 4)
    camera = mouse[:, :2] * DEGREES_PER_PIXEL
    pressed = {key: (bits & bit) != 0 for key, bit in _BIT.items()}
    return Log(
        actions=MINECRAFT.encode({**pressed, "camera": truncated_camera(camera)}),
        camera=camera,
        pointer=mouse[:, 2:],
        idle=np.array(reader.idle, np.bool_),
        gui=np.array(reader.gui, np.bool_),
        events=reader.events,
        warnings=damage.verdict(path, len(bits)),
    )


class _Damage:
    """Counts the steps that damaged lines held, by the ticks around them or else by their text."""

    def __init__(self) -> None:
        self.lines, self._steps = 0, 0
        self.first, self._guessed = "", False
        self._tick: object = None  # of the last good line, moved on over the lost steps
        self._seems_lost: int | None = None  # steps since then; None if there is no damage
        self._started = False

    def add(self, text: str, where: str) -> None:
        self.lines += 1
        self.first = self.first or where
        # A piece with no start of a step is a title, or the rest of the line before.
        alone = self._started and self._seems_lost is None
        starts = max(text.count('"mouse":'), text.startswith("{") or alone)
        self._seems_lost = (self._seems_lost or 0) + starts

    def steps_lost_before(self, tick: object) -> int:
        if self._seems_lost is None:
            return 0
        lost, self._seems_lost, before = self._seems_lost, None, self._tick
        if isinstance(tick, int) and isinstance(before, int) and 0 < tick - before < _MAX_LOST:
            lost = tick - before - 1
        else:
            self._guessed |= lost > 0
        self._tick = before + lost if isinstance(before, int) else None
        self._steps += lost
        return lost

    def passed(self, tick: object) -> None:
        self._tick, self._started = tick, True

    def verdict(self, path: Path, steps: int) -> tuple[str, ...]:
        if not self.lines:
            return ()
        problem = f"{path}: {self.lines} damaged line(s), the first at {self.first}"
        if max(self.lines, self._steps) > max(3, steps // 20):
            raise InputError(f"{problem}. That is too many to trust. Copy or download it again.")
        guess = " With no ticks to count by, later actions may be shifted." * self._guessed
        return (f"{problem}. {self._steps} lost step(s) count as idle.{guess}",)


def _lines(path: Path) -> Iterator[tuple[int, str]]:
    """The lines that are not blank, with their numbers. Typed text need not be valid UTF-8."""
    try:
        with path.open("rb") as file:
            is_utf16 = file.read(2) in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
        encoding = "utf-16" if is_utf16 else "utf-8-sig"
        with path.open(encoding=encoding, errors="replace", newline="\n") as file:
            yield from ((n, text) for n, text in enumerate(file, start=1) if not text.isspace())
    except OSError as error:
        raise InputError(f"{path}: cannot read the log ({error.strerror}). Check it.") from error
