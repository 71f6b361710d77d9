"""A table of actions and state as numbers, row by row, before it meets its video."""

import re
from array import array
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from craftzoo.actions.cells import FLAGS, as_flag, as_measurement, as_number, is_blank, token
from craftzoo.errors import InputError
from craftzoo.io.documents import parse_json
from craftzoo.recordings.game.rows import read_rows
from craftzoo.recordings.game.settings import Game

_LARGEST_REWARD = 1e38  # They are kept as float32.


class Table:
    """The intact rows of a file.

    A line whose cells cannot be told apart is damage, and is passed over. An intact line with a
    value that the game does not know is refused, unless it is the last, which may be cut short.

    Attributes:
        clock: Each row's frame or time. Without such a column, its place among all rows.
        state: The rows' state, one after the other.
        motions: Each row's number before it was binned, for the heads that may be motion.
        events: Those of each row that has any, by its place in `clock`.
        length: The rows, damaged ones included.
        damaged: How many those are. `first_damage` says where and what the first is.
        starts_damaged: Whether the first row is one of them.
        unseen: The columns that no row has. JSON may leave out those that are empty.
    """

    def __init__(self, path: Path, game: Game) -> None:
        self.path, self._game = path, game
        self.clock, self.rewards, self.menu = array("d"), array("f"), array("b")
        self.state, space = array("d"), game.space
        self._readers = {head: partial(space.index, head) for head in space.names} if space else {}
        self.actions = {head: array("d") for head in self._readers}
        self.motions = {
            head: array("d") for head in self.actions if game.is_motion(head) is not False
        }
        self.events: dict[int, tuple[str, ...]] = {}
        self.length, self.damaged, self.first_damage = 0, 0, ""
        self.starts_damaged = False
        self.unseen: set[str] = set()
        self._read()

    def column(self, head: str) -> NDArray[Any]:
        """Each row's action for `head`."""
        assert self._game.space
        return np.array(self.actions[head], self._game.space.dtype(head))

    def _read(self) -> None:
        game, refusal = self._game, ""
        columns = list(dict.fromkeys([*self.actions, *game.state, *game.columns.values()]))
        sparse = [c for c in columns if c not in (game.clock, *self.actions, *game.state)]
        self.unseen.update(columns)
        for line, cells, fault in read_rows(self.path, game.encoding, columns, sparse):
            self.unseen.difference_update(cells)
            if refusal:
                raise InputError(f"{self.path}: {refusal}")
            if not fault and game.clock and is_blank(cells.get(game.clock)):
                fault = f"it has no {game.clock!r}"
            if fault:
                self._note_damage(f"line {line} ({fault})")
            else:
                try:
                    self._add(cells)
                except ValueError as error:
                    refusal = f"line {line}, {error}"
                    self._note_damage(f"line {line} ({error})")
            self.length += 1
        if not self.clock:
            found = (
                f"no row is usable, from {self.first_damage} on"
                if self.length
                else "it has no rows"
            )
            raise InputError(f"{self.path}: {found}. It needs a row for each frame.")

    def _note_damage(self, where: str) -> None:
        self.damaged += 1
        self.starts_damaged |= not self.clock
        self.first_damage = self.first_damage or where

    def _add(self, cells: Mapping[str, object]) -> None:
        """Append one row, or raise `ValueError` and append nothing."""

        def cell(column: str | None, read: Callable[[object], Any], default: object = None) -> Any:
            if column is None or (default is not None and is_blank(cells.get(column))):
                return default
            try:
                return read(cells.get(column))
            except ValueError as error:
                raise ValueError(f"column {column!r}: {error}") from error

        roles = self._game.columns
        clock = cell(self._game.clock, self._later, self.length)
        indices = [cell(head, read) for head, read in self._readers.items()]
        state = [cell(column, as_measurement) for column in self._game.state]
        reward, menu = cell(roles.get("rewards"), _reward, 0), cell(roles.get("menu"), as_flag, 0)
        if events := cell(roles.get("events"), partial(_events, roles.get("events", "")), ()):
            self.events[len(self.clock)] = events
        for column, index in zip(self.actions.values(), indices, strict=True):
            column.append(index)
        for head, numbers in self.motions.items():
            numbers.append(cell(head, as_number, 0))
        self.state.extend(state)
        self.clock.append(clock)
        self.rewards.append(reward)
        self.menu.append(menu)

    def _later(self, value: object) -> float:
        number = as_number(value)
        if "frame" in self._game.columns and not number.is_integer():
            raise ValueError(f"{value!r} is no frame's number. If it is a time, call it `time`.")
        if self.clock and number < self.clock[-1]:
            raise ValueError(
                f"{value!r} comes after {self.clock[-1]:.15g}. Sort the rows, and give each video "
                "a table of its own."
            )
        return number


def _reward(value: object) -> float:
    if abs(number := as_number(value)) > _LARGEST_REWARD:
        raise ValueError(f"{value!r} is too large. Scale the rewards down.")
    return number


def _events(column: str, value: object) -> tuple[str, ...]:
    """A list of names, or names joined by `|`, `;` or a comma. A flag is named by its column."""
    if token(value) in FLAGS:
        return (column,) * as_flag(value)
    if isinstance(value, str) and value.lstrip().startswith("["):
        with suppress(ValueError):  # A list in a CSV's cell, as JSON or as pandas writes it.
            value = parse_json(value if '"' in value else value.replace("'", '"'))
    names = value if isinstance(value, list) else re.split(r"[|;,]", str(value))
    if isinstance(value, dict) or not all(isinstance(name, str | int) for name in names):
        raise ValueError(f"{value!r:.60} is not the names of events. Write a name, or a list.")
    return tuple(str(name).strip() for name in names if not is_blank(name))
