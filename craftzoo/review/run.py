"""A folder that `segment` wrote, with its corrections and its recordings."""

from collections import OrderedDict
from collections.abc import Iterable
from pathlib import Path
from threading import RLock
from typing import Any

from craftzoo.corpus.inputs import Inputs, find_sources
from craftzoo.errors import InputError
from craftzoo.inference.segmenting.summary import SUMMARY_NAME
from craftzoo.io.documents import expecting, read_json
from craftzoo.io.files import stamp
from craftzoo.io.urls import without_secrets
from craftzoo.recordings.episode import Episode, Source
from craftzoo.recordings.identity import identify
from craftzoo.segmentation.clock import TIMES_NAME, Clock, read_clocks
from craftzoo.segmentation.corrections import Corrections, Edit
from craftzoo.segmentation.table import TABLE_NAME, check_made_from

_OPEN_EPISODES = 16
_WAY_OUT = "If the recordings have moved or need a password, give their place as `recordings`."


class Conflict(InputError):
    """The page asked to change something that has changed since the page last saw it."""


class Run:
    """Everything that the page shows. Hold `lock` to use `corrections`, or to save an edit.

    Attributes:
        inputs: Where the recordings are.
        summary: The contents of the run's `summary.json`, if it has one.
        decoding: Held while frames are read, because a dataset's episodes may share an open file.
    """

    def __init__(self, folder: Path, recordings: Inputs | None = None) -> None:
        self.folder, self.lock, self.decoding = folder, RLock(), RLock()
        self._recordings, self._stamp = recordings, ""
        self.refresh()

    def refresh(self) -> None:
        """Read the run again if `segment` has written a new table since the last call."""
        table, summary = self.folder / TABLE_NAME, self.folder / SUMMARY_NAME
        if (
            now := "".join(stamp(path) for path in (table, summary) if path.exists())
        ) == self._stamp:
            return
        with expecting(summary, "the summary of a run", "Run `craftzoo segment` again."):
            self.summary: dict[str, Any] = dict(read_json(summary)) if summary.exists() else {}
            self.reading = dict(self.summary.get("inputs", {}))
        self.inputs = self._recordings or self.reading.pop("paths", [])
        self.reading = {name: self.reading.get(name) for name in ("camera", "cursor")}
        self.corrections = Corrections(self.folder)
        self.sources = self._find_sources()
        times = self.folder / TIMES_NAME
        self._clocks = read_clocks(times) if times.exists() else {}
        self._episodes: OrderedDict[str, Episode] = OrderedDict()
        self._changed = dict.fromkeys(self.corrections.files, self.corrections.edits)
        self._stamp = now

    def revision(self, file: str | None = None) -> str:
        """Changes with the segments of `file`, or of any recording."""
        edits = self.corrections.edits if file is None else self._changed[file]
        return f"{self.corrections.key[:12]}-{edits}"

    def check_revision(self, seen: object, file: str | None = None) -> None:
        if seen != self.revision(file):
            raise Conflict(
                "This was changed elsewhere, so your edit was not made. Here is the latest."
            )

    def save(self, edit: Edit) -> None:
        self.corrections.append(edit)
        files: Iterable[str] = self._changed if edit.proposal else [c.file for c in edit.changes]
        self._changed |= dict.fromkeys(files, self.corrections.edits)

    def file(self, number: int) -> str:
        """The name of the recording that the page knows by `number`."""
        if not 0 <= number < len(self.corrections.files):
            raise InputError(f"There is no recording number {number}. Reload the page.")
        return self.corrections.files[number]

    def episode(self, file: str) -> Episode:
        """Open a recording, and refuse it if it is not the one that was segmented."""
        with self.decoding:
            if file not in self._episodes:
                if (source := self.sources.get(file)) is None:
                    raise InputError(f"{file} is not in {self._place}. {_WAY_OUT}")
                episode, known = source.open(), self.corrections.identities.get(file)
                check_made_from(self.folder, file, known, identify(episode), source.location)
                self._episodes[file] = episode
            self._episodes.move_to_end(file)
            if len(self._episodes) > _OPEN_EPISODES:
                self._episodes.popitem(last=False)
            return self._episodes[file]

    def clock(self, file: str) -> Clock:
        return self._clocks.get(file) or Clock.of(self.episode(file))

    @property
    def _place(self) -> str:
        paths = self.inputs if isinstance(self.inputs, list) else [self.inputs]
        return without_secrets(", ".join(map(str, paths)))

    def _find_sources(self) -> dict[str, Source]:
        if not self.inputs:
            raise InputError(
                f"{self.folder}: it does not say where its recordings are. Give `recordings`."
            )
        try:
            found = {source.name: source for source in find_sources(self.inputs, **self.reading)}
        except InputError as error:
            raise InputError(f"{error} {_WAY_OUT}") from error
        files = self.corrections.files
        sources = {file: found[file] for file in files if file in found and found[file].stamp}
        if files and not sources:
            raise InputError(
                f"{self.folder}: none of its recordings, such as {files[0]}, is in {self._place}. "
                + _WAY_OUT
            )
        return sources
