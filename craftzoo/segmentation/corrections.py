"""A user's corrections of a run: a journal of edits, kept apart from the method's own table.

An edit *marks* segments as the user's own. The corrected table has those, and the method's
segments wherever nothing is marked. So a new run of the method changes only the rest.
"""

import json
import os
import re
import warnings
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple, Self

from filelock import Timeout

from craftzoo.errors import InputError
from craftzoo.io.documents import check_format, expecting, parse_json, read_bytes
from craftzoo.io.files import digest, owning
from craftzoo.limits import FRAMES, JSON_BYTES
from craftzoo.recordings.identity import Identity
from craftzoo.segmentation.table import (
    CORRECTIONS_NAME,
    TABLE_NAME,
    Segment,
    Table,
    read_uncorrected,
)

FORMAT = 1
PROPOSALS_FOLDER = "proposals"
_PROPOSAL = re.compile(rf"{PROPOSALS_FOLDER}/\d+", re.ASCII)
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


@dataclass(frozen=True)
class Change:
    """What one edit does to one recording.

    Attributes:
        removed: The marks that it takes away.
        added: The marks that it makes.
        reviewed: Whether the recording counts as reviewed, before and after.
        identity: That of the recording which the user saw, if the table knows it.
    """

    file: str
    removed: Sequence[Piece]
    added: Sequence[Piece]
    reviewed: tuple[bool, bool]
    identity: Identity | None

    def to_json(self) -> dict[str, Any]:
        pieces = {key: [p.to_json() for p in getattr(self, key)] for key in ("removed", "added")}
        return vars(self) | pieces | {"identity": self.identity and self.identity.to_json()}

    @classmethod
    def from_json(cls, row: Mapping[str, Any]) -> Self:
        removed, added = (list(map(Piece.from_json, row[key])) for key in ("removed", "added"))
        before, after = map(bool, row["reviewed"])
        identity = row["identity"] and Identity.from_json(row["identity"])
        return cls(str(row["file"]), removed, added, (before, after), identity)


@dataclass(frozen=True)
class Edit:
    """One line of the journal.

    Attributes:
        what: What was done, in a few words.
        proposal: The folder whose table stands in for the method's, before and after. Teaching
            and grouping write such tables.
        table: A digest of the method's table. A proposal lapses when that changes.
        kind: `edit`, `undo` or `redo`.
    """

    what: str
    changes: Sequence[Change] = ()
    proposal: tuple[str | None, str | None] | None = None
    table: str = ""
    kind: str = "edit"

    def inverse(self, kind: str) -> Self:
        changes = [
            replace(c, removed=c.added, added=c.removed, reviewed=c.reviewed[::-1])
            for c in self.changes
        ]
        return replace(
            self, changes=changes, proposal=self.proposal and self.proposal[::-1], kind=kind
        )

    def to_json(self) -> dict[str, Any]:
        return {"format": FORMAT, **vars(self), "changes": [c.to_json() for c in self.changes]}

    @classmethod
    def from_json(cls, row: Mapping[str, Any]) -> Self:
        proposal = row["proposal"] and (row["proposal"][0], row["proposal"][1])
        if not all(_PROPOSAL.fullmatch(name) for name in filter(None, proposal or ())):
            raise ValueError(f"it names a folder outside {PROPOSALS_FOLDER}/")
        changes = list(map(Change.from_json, row["changes"]))
        return cls(str(row["what"]), changes, proposal, row["table"], row["kind"])


@dataclass
class _Marks:
    pieces: dict[int, Piece] = field(default_factory=dict)  # by their first frames
    reviewed: bool = False


class Corrections:
    """The table of the run in `folder`, with the journal's edits applied.

    Attributes:
        files: The names of the recordings.
        proposal: The folder, within the run, whose table now stands in for the method's.
        edits: How many lines the journal has.
        undoable: The edits that `undo` would take back, the next one last. `redoable` likewise.
    """

    def __init__(self, folder: Path) -> None:
        self.folder, self.path = folder, folder / CORRECTIONS_NAME
        self.key = digest((folder / TABLE_NAME).read_bytes())
        self._own, self.identities = read_uncorrected(folder / TABLE_NAME)
        self.files = list(self._own)
        self.proposal: str | None = None
        self.edits, self._size, self._ends_line = 0, 0, True
        self.undoable: list[Edit] = []
        self.redoable: list[Edit] = []
        self._marks: dict[str, _Marks] = {}
        self._proposed: tuple[str | None, Table] = None, {}
        self._strangers: set[str] = set()
        for edit in self._read():
            self._apply(edit)
        if strangers := self._strangers - self._marks.keys():
            warnings.warn(
                f"{self.path}: the corrections of {min(strangers)} are not used, because they were "
                "made for another recording of that name.",
                stacklevel=1,
            )

    def pieces(self, file: str) -> list[Piece]:
        """A recording's segments in order, with those that were discarded."""
        marks = self._marks.get(file, _Marks()).pieces
        found = self._proposals().get(file) or self._own[file]
        return _overlay(sorted(found, key=lambda s: s.first), [marks[at] for at in sorted(marks)])

    def is_reviewed(self, file: str) -> bool:
        return file in self._marks and self._marks[file].reviewed

    def table(self, files: Iterable[str] | None = None) -> dict[str, list[Segment]]:
        """The corrected table. A recording that is wholly discarded is left out."""
        kept = (
            (file, [piece.segment for piece in self.pieces(file) if not piece.discarded])
            for file in (self.files if files is None else files)
        )
        return {file: segments for file, segments in kept if segments}

    def change(
        self, file: str, old: Iterable[Piece], new: Iterable[Piece], reviewed: bool | None = None
    ) -> Change:
        """The change that puts `new` pieces in the place of `old` ones, and marks them."""
        before = self.is_reviewed(file)
        removed, added = [p for p in old if p.marked], [p._replace(marked=True) for p in new]
        after = before if reviewed is None else reviewed
        return Change(file, removed, added, (before, after), self.identities.get(file))

    def append(self, edit: Edit) -> None:
        """Put `edit` on disk, and only then apply it. The caller must keep other writers out."""
        edit = edit if edit.table else replace(edit, table=self.key)
        line = b"\n" * (not self._ends_line) + json.dumps(edit.to_json()).encode() + b"\n"
        with self.path.open("ab") as file:
            file.truncate(self._size)  # A kill may have left half a line, which nobody was shown.
            file.write(line)
            file.flush()
            os.fsync(file.fileno())
        self._size, self._ends_line = self._size + len(line), True
        self._apply(edit)

    def _read(self) -> Iterator[Edit]:
        content = read_bytes(self.path, JSON_BYTES) if self.path.exists() else b""
        for number, line in enumerate(content.splitlines(keepends=True), start=1):
            if not line.endswith(b"\n") and not _is_whole(line):
                return
            self._size, self._ends_line = self._size + len(line), line.endswith(b"\n")
            if line.strip():
                where = f"{self.path}, line {number}"
                with expecting(where, "an edit", "Restore the file, or delete that line."):
                    check_format(row := parse_json(line), FORMAT, where)
                    yield Edit.from_json(row)

    def _apply(self, edit: Edit) -> None:
        self.edits += 1
        if edit.proposal and edit.table == self.key:
            self.proposal = edit.proposal[1]
        for change in edit.changes:
            known = self.identities.get(change.file)
            if known and change.identity and change.identity.difference(known):
                self._strangers.add(change.file)
                continue
            marks = self._marks.setdefault(change.file, _Marks())
            for piece in change.removed:
                marks.pieces.pop(piece.segment.first, None)
            marks.pieces |= {piece.segment.first: piece for piece in change.added}
            marks.reviewed = change.reviewed[1]
        if edit.kind == "undo":
            self.undoable[-1:], self.redoable = [], [*self.redoable, edit]
        else:
            self.undoable.append(edit)
            self.redoable = self.redoable[:-1] if edit.kind == "redo" else []

    def _proposals(self) -> Table:
        if self._proposed[0] != self.proposal:
            path = self.folder / (self.proposal or "") / TABLE_NAME
            self._proposed = self.proposal, read_uncorrected(path)[0] if self.proposal else {}
        return self._proposed[1]


@contextmanager
def correcting(folder: Path) -> Iterator[None]:
    """Become the only writer of a run's corrections. `segment` may still run meanwhile."""
    if not (folder / TABLE_NAME).is_file():
        raise InputError(f"{folder}: it has no {TABLE_NAME}. Give a folder that `segment` wrote.")
    if not all(os.access(p, os.W_OK) for p in (folder, folder / CORRECTIONS_NAME) if p.exists()):
        raise InputError(
            f"{folder}: it is read-only, so corrections could not be saved. Work on a copy of it."
        )
    with ExitStack() as stack:
        try:
            stack.enter_context(owning(folder, job="review"))
        except InputError as error:
            if not isinstance(error.__context__, Timeout):
                raise
            raise InputError(
                f"{folder}: `craftzoo review` already has it open. Use that page, or stop it first."
            ) from None
        yield


def renaming(corrections: Corrections, old: str, new: str | None) -> Edit:
    """The edit that gives every segment named `old` the name `new`."""
    changes = []
    for file in corrections.files:
        if named := [piece for piece in corrections.pieces(file) if piece.segment.label == old]:
            renamed = [p._replace(segment=replace(p.segment, label=new)) for p in named]
            changes.append(corrections.change(file, named, renamed))
    return Edit(f"rename {old}", changes)


def _is_whole(line: bytes) -> bool:
    """Whether a last line lacks only its line break, as some editors save it."""
    with suppress(ValueError):
        return bool(parse_json(line))
    return False


def _overlay(found: Sequence[Segment], marks: Sequence[Piece]) -> list[Piece]:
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
                part = segment if is_whole else replace(segment, first=first, last=last, events=())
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
    return sorted([*marks, *(Piece(part) for part, _ in rest)], key=lambda p: p.segment.first)
