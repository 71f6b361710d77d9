"""The corrections that a user can make to one recording."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from craftzoo.errors import InputError
from craftzoo.recordings.episode import Events
from craftzoo.segmentation.corrections import Corrections, Edit
from craftzoo.segmentation.names import clean_name
from craftzoo.segmentation.overlay import Piece, with_events


def make_edit(
    corrections: Corrections, file: str, request: Mapping[str, Any], events: Events
) -> Edit:
    """The edit for a request from the page.

    Its `action` is one of these. `frame` is any frame of a segment, and the cut that is meant is
    the one at that segment's start.

    - `split`: start a new segment at `frame`.
    - `merge`: remove the cut.
    - `move`: put the cut at the frame `to`.
    - `name`: give the segment the name `value`, or none.
    - `discard`: leave the segment out of the table, or with a false `value`, take it back in.
    - `review`: mark every segment as right, or with a false `value`, the recording as unreviewed.
    """
    pieces, action, value = corrections.pieces(file), request["action"], request.get("value")
    if action == "review":
        unmarked = [piece for piece in pieces if value and not piece.marked]
        return Edit("review", [corrections.change(file, [], unmarked, bool(value), events)])
    frame = int(request["frame"])
    place = next(
        (n for n, p in enumerate(pieces) if p.segment.first <= frame <= p.segment.last), None
    )
    if place is None:
        raise InputError(f"No segment has frame {frame}.")
    old = [piece := pieces[place]]
    if action == "name":
        new = [piece._replace(segment=replace(piece.segment, label=clean_name(value)))]
    elif action == "discard":
        new = [piece._replace(discarded=bool(value))]
    elif action == "split":
        new = _cut(piece, piece, frame, events)
    elif action not in ("merge", "move") or place == 0:
        raise InputError("The first segment has no cut at its start.")
    elif action == "move":
        old = [pieces[place - 1], piece]
        new = _cut(old[0], piece, int(request["to"]), events)
    else:
        old = [pieces[place - 1], piece]
        new = [_merged(old[0], piece)]
    return Edit(action, [corrections.change(file, old, new, events=events)])


def _cut(left: Piece, right: Piece, frame: int, events: Events) -> list[Piece]:
    """`left` up to `frame`, and `right` from there on."""
    first, last = left.segment.first, right.segment.last
    if not first < frame <= last:
        raise InputError("A segment needs at least one frame. Merge the two instead.")

    own: dict[str, Any] = {"reason": "label", "surprise": None, "confidence": 1.0}
    before = with_events(replace(left.segment, last=frame - 1, **own), events)
    after = with_events(replace(right.segment, first=frame), events)
    return [left._replace(segment=before), right._replace(segment=after)]


def _merged(left: Piece, right: Piece) -> Piece:
    """It has the name of the longer of the two, or else of the other."""
    longer, shorter = sorted((left.segment, right.segment), key=len, reverse=True)
    segment = replace(
        right.segment,
        first=left.segment.first,
        events=left.segment.events + right.segment.events,
        label=longer.label or shorter.label,
    )
    return Piece(segment, discarded=left.discarded and right.discarded)
