"""Keeping a log's good lines with their frames, when others are damaged, missing or repeated."""

from array import array
from collections.abc import Mapping, Sequence
from math import nan
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from craftzoo.errors import InputError
from craftzoo.recordings.contractor.pairing import MOST_ROUNDED

_MOST_LOST = 10_000  # steps; ticks further apart are not a count
_PATIENCE = 1_000  # damaged lines beyond the number of good ones, after which reading stops


class Places(NamedTuple):
    """Each good line's step. They are `certain` if ticks or the video's length bear them out."""

    steps: NDArray[np.int64]
    certain: bool
    warnings: tuple[str, ...]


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

    def places(self, lengths: Sequence[int], is_opening: bool | None) -> Places:
        """Place the good lines by their ticks, or refuse.

        Without ticks, the looks of damaged text say how many steps it held, if the video agrees.

        Args:
            lengths: The video's frames, and the steps that last as long. Empty without a video.
            is_opening: Whether the first good line begins a recording, if its content shows that.
        """
        rows, gaps = len(self._ticks), self._gaps()
        lost, hurt = np.zeros(rows + 1), np.zeros(rows + 1, np.bool_)
        lost[list(self._seems_lost)] = list(self._seems_lost.values())
        hurt[list(self._seems_lost)] = True
        lost, hurt, cut_off = lost[:-1], hurt[:-1], lost[-1]

        counted = ~np.isnan(gaps)
        counted[0] = False
        jumps = np.where(counted & ~(hurt & (gaps >= 0)), gaps - lost, 0)
        lost[counted] = gaps[counted]
        span = rows + lost[1:].sum()
        start = gaps[0] if hurt[0] else self._first_tick(gaps[0], span, lengths, is_opening)
        # A late first tick is a trimmed pair's, unless the video has frames for the ticks before.
        if start <= lost[0] or _fits(start + span, lengths, short=1):
            jumps[0], lost[0], counted[0] = 0 if hurt[0] else start, start, True
        length = lost[0] + span
        is_short = counted[0] and length < max(lengths, default=0)
        certain = (
            not lengths or is_short or _fits(length, lengths) or _fits(length + cut_off, lengths)
        )

        warnings = []
        if jumps.any():
            line = self._numbers[np.flatnonzero(jumps)[0]]
            jumping = f"{self._path}: its ticks jump or repeat, first at line {line}."
            if not certain:
                raise InputError(
                    f"{jumping} They span {length:.0f} steps and the video has {lengths[0]} "
                    "frames, so later actions could miss their frames. Copy both again, or trim "
                    "them to the same span."
                )
            warnings.append(
                f"{jumping} Missing steps count as idle, and repeated ones are left out."
            )

        steps, guesses = int(lost[lost > 0].sum()), np.count_nonzero(hurt & ~counted)
        problem = f"{self._path}: {steps} line(s) are missing, by its ticks"
        if self._damaged:
            problem = (
                f"{self._path}: {self._damaged} damaged line(s), the first at {self.first_damage}"
            )
            warnings.append(f"{problem}. {steps} lost step(s) count as idle.")
        scattered = max(self._damaged, steps - lost[0])
        if scattered > max(3, length // 20) or lost[0] > max(3, length / 4):
            raise InputError(f"{problem}. That is too many to trust. Copy or download it again.")
        if guesses > 1 or (guesses and lengths and length + cut_off not in lengths):
            raise InputError(
                f"{problem}. Neither its ticks nor the video's length say how many steps were "
                "lost, so later actions could miss their frames. Copy it again, or put `{}` in "
                "place of each lost line."
            )
        places = np.arange(rows) + lost.cumsum().astype(np.int64)
        return Places(places, bool(certain), tuple(warnings))

    def _first_tick(
        self, tick: float, span: float, lengths: Sequence[int], is_opening: bool | None
    ) -> float:
        """As counted from 0. The video's length cannot tell a count from 1 from a lost line."""
        if tick != 1:
            return tick
        if is_opening is None and _fits(span + 1, lengths, short=1):
            raise InputError(
                f"{self._path}: its first tick is 1, so either its first line is lost or its "
                'recorder counts from 1. Put `{"tick": 0}` in place of a lost line, or else '
                "subtract 1 from every tick."
            )
        return 0 if is_opening else 1

    def _gaps(self) -> NDArray[np.float64]:
        """The ticks missing before each good line. NaN where they are absent, or are no count."""
        ahead = np.array(self._ticks) - np.arange(len(self._ticks))
        known = ~np.isnan(ahead)
        if known.mean() > 3 / 4:  # A line such as `{}` follows the one before it.
            ahead = ahead[known][np.maximum(known.cumsum() - 1, 0)]
        gaps: NDArray[np.float64] = np.diff(ahead, prepend=0)
        if not 0 <= gaps[0] < _MOST_LOST or np.isnan(gaps).any():
            gaps[0] = nan
        sound = np.delete(gaps, [0, *(row for row in self._seems_lost if row < len(gaps))])
        sound = sound[~np.isnan(sound)]
        # Ticks go back where lines were written twice. Back to the start, they count anew.
        steps = np.arange(len(gaps)) + np.nancumsum([0, *gaps[1:]])
        wild = (gaps < -1) & (steps <= 0) | (gaps >= _MOST_LOST) | (gaps % 1 > 0)
        if not self._ticks_count or wild.any() or np.count_nonzero(sound) > len(sound) / 4:
            gaps[:] = nan
        return gaps


def _fits(length: float, lengths: Sequence[int], short: int = 0) -> bool:
    """Whether a log covers its video, by frames or by time. A line to spare is normal."""
    if not lengths:
        return False
    frames, by_time = lengths[0], lengths[-1]
    if by_time != frames and abs(length - by_time) <= MOST_ROUNDED:
        return True
    return bool(-short <= length - frames <= 1)
