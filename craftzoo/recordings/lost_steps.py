"""Keeping a log's good lines with their frames, when others are damaged, missing or repeated."""

from array import array
from collections.abc import Mapping, Sequence
from math import nan
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from craftzoo.errors import InputError

_MOST_LOST = 10_000  # steps; ticks further apart are not a count
_PATIENCE = 1_000  # damaged lines beyond the number of good ones, after which reading stops


class Ledger:
    """Takes a log's lines in order, and says at which step each good one belongs.

    Attributes:
        first_damage: The first damaged line and its fault, if there is one.
    """

    def __init__(self, path: Path) -> None:
        self._path = path
        self._numbers, self._ticks = array("q"), array("d")  # of the good lines
        self._seems_lost: dict[int, int] = {}  # steps in the damaged text before a good line
        self._damaged, self.first_damage = 0, ""
        self._last: Mapping[str, object] = {}
        self._ticks_count = True

    @property
    def lost_its_start(self) -> bool:
        return self._seems_lost.get(0, 0) > 0

    @property
    def hopeless(self) -> bool:
        return self._damaged > len(self._ticks) + _PATIENCE

    def good(self, number: int, line: Mapping[str, object]) -> None:
        tick = line.get("tick")
        if tick is not None and tick == self._last.get("tick") and line != self._last:
            self._ticks_count = False  # They are a clock that the recorder sometimes outran.
        self._last = line
        self._numbers.append(number)
        self._ticks.append(tick if isinstance(tick, int | float) and abs(tick) < 2**53 else nan)

    def damaged(self, number: int, text: str, fault: object) -> None:
        self._damaged += 1
        self.first_damage = self.first_damage or f"line {number} ({fault!s:.100})"
        row = len(self._ticks)
        # A piece with no start of a step is a title, or the rest of the line before.
        alone = row > 0 and row not in self._seems_lost
        cut_short = text.startswith("{") and not text.rstrip().endswith("}")
        starts = max(text.count('"mouse":'), cut_short, alone)
        self._seems_lost[row] = self._seems_lost.get(row, 0) + starts

    def places(self, lengths: Sequence[int]) -> tuple[NDArray[np.int64], tuple[str, ...]]:
        """Each good line's step, and warnings. `lengths` are those that would fit the video.

        Ticks say how many steps damaged text held. Without them its looks do, if the video agrees.
        Ticks that jump with no damage in sight count only if the video has frames for them. They
        are ignored if it has a frame for each line as it is. Any other length leaves it in doubt.
        """
        rows, gaps = len(self._ticks), self._gaps()
        lost, hurt = np.zeros(rows + 1), np.zeros(rows + 1, np.bool_)
        lost[list(self._seems_lost)] = list(self._seems_lost.values())
        hurt[list(self._seems_lost)] = True
        lost, hurt, cut_off = lost[:-1], hurt[:-1], lost[-1]

        def misfit(lost: NDArray[np.float64]) -> float:
            return min((abs(rows + lost.sum() + cut_off - n) for n in lengths), default=0)

        counted = hurt & (gaps >= 0)
        counted[0] &= gaps[0] == lost[0]  # A trimmed log starts at a later tick.
        lost[counted] = gaps[counted]
        jumps = np.where(counted, 0, np.nan_to_num(gaps - lost))
        # A late first tick may be a trimmed log's, or a count from 1, unless the video shows more.
        jumps[0] *= hurt[0] or (jumps[0] > 1 and misfit(lost + jumps) == 0 < misfit(lost))
        moved = np.flatnonzero(jumps[int(hurt[0]) :]) + int(hurt[0])
        first = f"first at line {self._numbers[moved[0]]}" if len(moved) else ""
        jumping = f"{self._path}: its ticks jump or repeat, {first}."
        if misfit(lost + jumps) <= misfit(lost):
            lost += jumps
            counted |= jumps != 0
            effect = "Missing steps count as idle, and repeated ones are left out."
        elif first and misfit(lost):
            raise InputError(
                f"{jumping} The video's length fits the log neither with those steps nor without, "
                "so later actions could miss their frames. Copy both again, or trim them to the "
                "same span."
            )
        else:
            effect = (
                "The video's length does not bear that out, so no line was moved for it. If lines "
                "were lost or repeated there, later actions miss their frames."
            )
        warnings = [f"{jumping} {effect}"] if first else []

        steps, guesses = int(lost[lost > 0].sum()), np.count_nonzero(hurt & ~counted)
        problem = f"{self._path}: {steps} line(s) are missing, by its ticks"
        if self._damaged:
            problem = (
                f"{self._path}: {self._damaged} damaged line(s), the first at {self.first_damage}"
            )
            warnings.append(f"{problem}. {steps} lost step(s) count as idle.")
        if max(self._damaged, steps) > max(3, (rows + steps) // 20):
            raise InputError(f"{problem}. That is too many to trust. Copy or download it again.")
        if guesses > 1 or (guesses and misfit(lost)):
            raise InputError(
                f"{problem}. Neither its ticks nor the video's length say how many steps were "
                "lost, so later actions could miss their frames. Copy it again, or put `{}` in "
                "place of each lost line."
            )
        return np.arange(rows) + lost.cumsum().astype(np.int64), tuple(warnings)

    def _gaps(self) -> NDArray[np.float64]:
        """The ticks missing before each good line. NaN where they are absent, or are no count."""
        gaps = np.diff(self._ticks, prepend=-1) - 1
        if not 0 <= gaps[0] < _MOST_LOST:
            gaps[0] = nan
        sound = np.delete(gaps, [0, *(row for row in self._seems_lost if row < len(gaps))])
        sound = sound[~np.isnan(sound)]
        # Ticks go back where lines were written twice. Back to the start, they count anew.
        steps = np.arange(len(gaps)) + np.nancumsum([0, *gaps[1:]])
        wild = (gaps < -1) & (steps <= 0) | (gaps >= _MOST_LOST) | (gaps % 1 > 0)
        if not self._ticks_count or wild.any() or np.count_nonzero(sound) > len(sound) / 4:
            gaps[:] = nan
        return gaps
