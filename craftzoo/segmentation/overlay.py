"""Laying a user's marks and names over the segments that a method found."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple, Self

from craftzoo.limits import FRAMES
from craftzoo.recordings.episode import Events
from craftzoo.segmentation.table import Segment

_SLIVER = 0.25  # What is left of a segment beside a mark joins its neighbour, below this share.


class Piece(NamedTuple):
    """A segment of the corrected table, or a stretch that the user discarded."""

    segment: Segment
    marked: bool = False
    discarded: bool = False

    def to_json(self) -> dict[str, Any]:
        return self.segment.to_json() | {"discarded": self.discarded}

    @classmethod
    def from_json(cls, row: Mapping[str, Any]) -> Self:
        if (segment := Segment.from_json(row)).last >= FRAMES:
            raise ValueError(f"a segment ends at frame {segment.last}")
        return cls(segment, True, bool(row["discarded"]))


def with_events(segment: Segment, events: Events) -> Segment:
    """`segment`, with the events that it caused. An event shows one frame after its action."""
    shown = sorted(at for at in events if segment.first <= max(at - 1, 0) <= segment.last)
    return replace(segment, events=tuple(name for at in shown for name in events[at]))


def with_names(found: Sequence[Segment], named: Sequence[Segment]) -> list[Segment]:
    """Give each nameless segment of `found` the name that `named` has for most of its frames."""
    lasts, result = [segment.last for segment in named], []
    for segment in found:
        frames = Counter[str | None]()
        for one in named[bisect_left(lasts, segment.first) : bisect_left(lasts, segment.last) + 1]:
            frames[one.label] += min(one.last, segment.last) - max(one.first, segment.first) + 1
        name = next((name for name in frames if 2 * frames[name] > len(segment)), None)
        result.append(replace(segment, label=segment.label or name))
    return result


def overlay(found: Sequence[Segment], marks: Sequence[Piece], events: Events) -> list[Piece]:
    """`marks`, and what they leave of the segments that a method `found`."""
    if not marks:
        return list(map(Piece, found))
    lasts, rest = [mark.segment.last for mark in marks], list[tuple[Segment, bool]]()
    for segment in found:
        first, place = segment.first, bisect_left(lasts, segment.first)
        while first <= segment.last:
            mark = marks[place].segment if place < len(marks) else None
            last = min(mark.first - 1, segment.last) if mark else segment.last
            if first <= last:
                is_whole = last - first + 1 == len(segment)
                part = segment if is_whole else replace(segment, first=first, last=last)
                is_sliver = len(part) < _SLIVER * len(segment)
                if rest and rest[-1][0].last + 1 == first and (is_sliver or rest[-1][1]):
                    before = rest.pop()[0]
                    part = (
                        replace(before, last=last)
                        if is_sliver
                        else replace(part, first=before.first)
                    )
                    is_sliver = False
                rest.append((part, is_sliver))
            first, place = (mark or segment).last + 1, place + 1
    whole = {(segment.first, segment.last) for segment in found}
    parts = (s if (s.first, s.last) in whole else with_events(s, events) for s, _ in rest)
    return sorted([*marks, *map(Piece, parts)], key=lambda piece: piece.segment.first)
