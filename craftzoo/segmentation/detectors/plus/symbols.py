"""Play as a few streams of small integers, whatever its game."""

from collections import Counter
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from craftzoo.segmentation.detector import Signals

_ACTIONS, _EVENTS, _OUTCOMES = 24, 32, 48  # the commonest of each; the others share a symbol


class Stream(NamedTuple):
    """A symbol below `size` for each step."""

    symbols: NDArray[np.int64]
    size: int


@dataclass(frozen=True, eq=False)
class Play:
    """One recording, or several end to end.

    Attributes:
        heads: The action of each head.
        events: What the action brought about. 0 is nothing.
        outcomes: The first head's action and its events together.
        indicators: `(kinds, T)`: the hints at a boundary.
        starts: Where a recording begins.
    """

    heads: list[Stream]
    events: Stream
    outcomes: Stream
    indicators: NDArray[np.bool_]
    starts: NDArray[np.bool_]

    def __len__(self) -> int:
        return len(self.starts)

    def __getitem__(self, span: slice) -> "Play":
        """A part, which begins as a recording does."""
        *heads, events, outcomes = (Stream(s[span], size) for s, size in self._streams)
        starts = self.starts[span].copy()
        starts[:1] = True
        return Play(heads, events, outcomes, self.indicators[:, span], starts)

    @property
    def _streams(self) -> list[Stream]:
        return [*self.heads, self.events, self.outcomes]

    @classmethod
    def join(cls, parts: Sequence["Play"]) -> "Play":
        *heads, events, outcomes = (
            Stream(np.concatenate([stream.symbols for stream in streams]), streams[0].size)
            for streams in zip(*(part._streams for part in parts), strict=True)
        )
        indicators = np.concatenate([part.indicators for part in parts], axis=1)
        return cls(heads, events, outcomes, indicators, np.concatenate([p.starts for p in parts]))


@dataclass(frozen=True)
class Alphabet:
    """The symbols of one game's corpus. Unless it `uses_events`, nothing ever happens in it."""

    heads: Mapping[str, Mapping[Hashable, int]]
    events: Mapping[Hashable, int]
    outcomes: Mapping[Hashable, int]
    uses_events: bool

    @classmethod
    def learn(cls, sample: Sequence[Signals], uses_events: bool) -> "Alphabet":
        heads = {
            head: _commonest((a for s in sample for a in s.actions[head].tolist()), _ACTIONS)
            for head in sample[0].actions
        }
        results = [names for s in sample for names in _results(s, uses_events)]
        events = _commonest(filter(None, results), _EVENTS)
        actions = (action for s in sample for action in s.actions[next(iter(heads))].tolist())
        return cls(
            heads,
            {(): 0} | {names: symbol + 1 for names, symbol in events.items()},
            _commonest(zip(actions, results, strict=True), _OUTCOMES),
            uses_events,
        )

    def spell(self, signals: Signals, indicators: NDArray[np.bool_]) -> Play:
        actions = [signals.actions[head].tolist() for head in self.heads]
        results = _results(signals, self.uses_events)
        return Play(
            heads=list(map(_stream, actions, self.heads.values())),
            events=_stream(results, self.events),
            outcomes=_stream(zip(actions[0], results, strict=True), self.outcomes),
            indicators=indicators,
            starts=np.arange(signals.length) == 0,
        )


def _results(signals: Signals, uses_events: bool) -> list[tuple[str, ...]]:
    """An event shows one frame after the action that brought it about."""
    events = signals.events if uses_events else {}
    return [tuple(events.get(frame + 1, ())) for frame in range(signals.length)]


def _commonest(values: Iterable[Hashable], count: int) -> dict[Hashable, int]:
    return {value: symbol for symbol, (value, _) in enumerate(Counter(values).most_common(count))}


def _stream(values: Iterable[Hashable], symbols: Mapping[Hashable, int]) -> Stream:
    other = len(symbols)
    return Stream(np.array([symbols.get(value, other) for value in values], np.int64), other + 1)
