"""A user's corrections of a run: a journal of edits, kept apart from the method's own table.

An edit *marks* segments as the user's own. The corrected table has those, and the method's
segments wherever nothing is marked. So a new run of the method changes only the rest.
"""

import json
import os
import re
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field, replace
from itertools import count
from pathlib import Path
from typing import Any, Self

from filelock import Timeout

from craftzoo.errors import InputError
from craftzoo.io.documents import check_format, expecting, parse_json, read_bytes
from craftzoo.io.files import digest, owning
from craftzoo.limits import JSON_BYTES
from craftzoo.recordings.episode import Events
from craftzoo.recordings.identity import Identity
from craftzoo.segmentation.names import clean_name, given_name
from craftzoo.segmentation.overlay import Piece, overlay, with_names
from craftzoo.segmentation.table import (
    CORRECTIONS_NAME,
    TABLE_NAME,
    Identities,
    Segment,
    Table,
    read_uncorrected,
    write_table,
)

FORMAT = 1
PROPOSALS_FOLDER = "proposals"
_PROPOSAL = re.compile(rf"{PROPOSALS_FOLDER}/\d+", re.ASCII)


@dataclass(frozen=True)
class Change:
    """What one edit does to one recording.

    Attributes:
        removed: The marks that it takes away.
        added: The marks that it makes.
        reviewed: Whether the recording counts as reviewed, before and after.
        identity: That of the recording which the user saw, if the table knows it.
        events: The recording's events by frame, in the first change that has them. A method's
            segment that a mark cuts short gets its events from these.
    """

    file: str
    removed: Sequence[Piece]
    added: Sequence[Piece]
    reviewed: tuple[bool, bool]
    identity: Identity | None
    events: Events = field(default_factory=dict)

    def to_json(self) -> dict[str, Any]:
        pieces = {key: [p.to_json() for p in getattr(self, key)] for key in ("removed", "added")}
        return vars(self) | pieces | {"identity": self.identity and self.identity.to_json()}

    @classmethod
    def from_json(cls, row: Mapping[str, Any]) -> Self:
        removed, added = (list(map(Piece.from_json, row[key])) for key in ("removed", "added"))
        before, after = map(bool, row["reviewed"])
        identity = row["identity"] and Identity.from_json(row["identity"])
        events = {int(at): tuple(map(str, names)) for at, names in dict(row["events"]).items()}
        return cls(str(row["file"]), removed, added, (before, after), identity, events)


@dataclass(frozen=True)
class Edit:
    """One line of the journal.

    Attributes:
        what: What was done, in a few words.
        proposal: The folder whose table stands in for the method's, before and after. Teaching,
            grouping and renaming write such tables.
        table: A digest of the method's table. When that changes, only a proposal's names count.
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
    events: Events = field(default_factory=dict)


class Corrections:
    """The table of the run in `folder`, with the journal's edits applied.

    Attributes:
        files: The names of the recordings.
        proposal: The folder, within the run, of the latest proposal that was not undone.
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
        self._proposed: tuple[str | None, Table, Identities] = None, {}, {}
        self._made_by: dict[str | None, Edit] = {}  # for each proposal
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
        marks = self._marks.get(file, _Marks())
        pieces = [marks.pieces[at] for at in sorted(marks.pieces)]
        return overlay(self.unmarked(file), pieces, marks.events)

    def unmarked(self, file: str) -> list[Segment]:
        """A recording's segments before any marks: the proposal's, or else the method's."""
        if self._proposed[0] != self.proposal:
            path = self.folder / (self.proposal or "") / TABLE_NAME
            self._proposed = self.proposal, *(read_uncorrected(path) if self.proposal else ({}, {}))
        own, proposed = (
            sorted(table.get(file, ()), key=lambda segment: segment.first)
            for table in (self._own, self._proposed[1])
        )
        if not proposed or self._is_another(file, self._proposed[2].get(file)):
            return own
        return proposed if self.proposals() else with_names(own, proposed)

    def proposals(self) -> list[str]:
        """The present proposal and those before it, back to the last run of the method."""
        found, name = list[str](), self.proposal
        while name and name not in found and (edit := self._made_by.get(name)):
            if edit.table != self.key:
                break
            found.append(name)
            name = edit.proposal and edit.proposal[0]
        return found

    def new_proposal(self) -> str:
        """Make an empty folder for a proposal, and return its name within the run."""
        names = (f"{PROPOSALS_FOLDER}/{number}" for number in count(1))
        name = next(name for name in names if not (self.folder / name).exists())
        (self.folder / name).mkdir(parents=True)
        return name

    def is_reviewed(self, file: str) -> bool:
        return file in self._marks and self._marks[file].reviewed

    def table(self, files: Iterable[str] | None = None) -> dict[str, list[Segment]]:
        """The corrected table. A recording that is wholly discarded is left out."""
        kept = (
            (file, [piece.segment for piece in self.pieces(file) if not piece.discarded])
            for file in (self.files if files is None else files)
        )
        return {file: segments for file, segments in kept if segments}

    def examples(self) -> dict[str, list[Segment]]:
        """The reviewed recordings' segments, without the labels that only number a cluster."""
        table = self.table(filter(self.is_reviewed, self.files))
        return {file: [replace(s, label=given_name(s)) for s in table[file]] for file in table}

    def change(
        self,
        file: str,
        old: Iterable[Piece],
        new: Iterable[Piece],
        reviewed: bool | None = None,
        events: Events | None = None,
    ) -> Change:
        """The change that puts `new` pieces in the place of `old` ones, and marks them."""
        before = self.is_reviewed(file)
        removed, added = [p for p in old if p.marked], [p._replace(marked=True) for p in new]
        after = before if reviewed is None else reviewed
        events = events if events and not self._marks.get(file, _Marks()).events else {}
        return Change(file, removed, added, (before, after), self.identities.get(file), events)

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
        if edit.proposal:
            self.proposal = edit.proposal[1]
            self._made_by.setdefault(self.proposal, edit)
        for change in edit.changes:
            if self._is_another(change.file, change.identity):
                self._strangers.add(change.file)
                continue
            marks = self._marks.setdefault(change.file, _Marks())
            for piece in change.removed:
                marks.pieces.pop(piece.segment.first, None)
            marks.pieces |= {piece.segment.first: piece for piece in change.added}
            marks.reviewed, marks.events = change.reviewed[1], change.events or marks.events
        if edit.kind == "undo":
            self.undoable[-1:], self.redoable = [], [*self.redoable, edit]
        else:
            self.undoable.append(edit)
            self.redoable = self.redoable[:-1] if edit.kind == "redo" else []

    def _is_another(self, file: str, seen: Identity | None) -> bool:
        known = self.identities.get(file)
        return bool(known and seen and seen.difference(known))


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


def renaming(corrections: Corrections, old: str, new: object) -> Edit:
    """The edit that gives every segment named `old` the name `new`. It marks no more of them."""
    if (name := clean_name(new)) is None:
        raise InputError("The new name is empty. Give one.")

    def renamed(segment: Segment) -> Segment:
        return replace(segment, label=name) if segment.label == old else segment

    changes, proposal = [], None
    for file in corrections.files:
        if named := [p for p in corrections.pieces(file) if p.marked and p.segment.label == old]:
            pieces = [piece._replace(segment=renamed(piece.segment)) for piece in named]
            changes.append(corrections.change(file, named, pieces))
    rest = {file: corrections.unmarked(file) for file in corrections.files}
    if any(segment.label == old for segments in rest.values() for segment in segments):
        proposal = corrections.proposal, (folder := corrections.new_proposal())
        table = {file: list(map(renamed, rest[file])) for file in rest}
        write_table(corrections.folder / folder / TABLE_NAME, table, corrections.identities)
    return Edit(f"rename {old}", changes, proposal)


def warn_if_recut(folder: Path) -> None:
    """Say so if the run's new table has taken the place of a proposal."""
    if (folder / CORRECTIONS_NAME).exists():
        corrections = Corrections(folder)
        if corrections.proposal and not corrections.proposals():
            warnings.warn(
                f"{folder}: your marks and names are kept, but the other cuts are now this run's. "
                "If you had taught it in `craftzoo review`, teach it again.",
                stacklevel=1,
            )


def _is_whole(line: bytes) -> bool:
    """Whether a last line lacks only its line break, as some editors save it."""
    with suppress(ValueError):
        return bool(parse_json(line))
    return False
