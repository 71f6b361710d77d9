"""The requests that the page can make. Each is a function of the run and the request's values."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any

from starlette.responses import Response

from craftzoo.errors import InputError
from craftzoo.recordings.episode import Events
from craftzoo.reports.clips import segment_clip
from craftzoo.review import exports, media, views
from craftzoo.review.edits import make_edit
from craftzoo.review.jobs import Jobs
from craftzoo.review.run import Run
from craftzoo.segmentation.corrections import renaming
from craftzoo.segmentation.ranges import dataset_ranges, ranges_as_csv

Values = Mapping[str, Any]
Handler = Callable[[Values], Any]
"""Returns a `Response`, or a JSON value."""


class Api:
    """The methods named `get_` read, and those named `post_` change something."""

    def __init__(self, run: Run) -> None:
        self._run, self._jobs = run, Jobs(run)

    def get_overview(self, values: Values) -> Any:
        with self._run.lock:
            self._run.refresh()
            return views.overview(self._run)

    def get_segments(self, values: Values) -> Any:
        with self._run.lock:
            return views.segments(self._run, int(values["number"]))

    def get_signals(self, values: Values) -> Any:
        return views.signals(self._run, int(values["number"]))

    def get_members(self, values: Values) -> Any:
        with self._run.lock:
            return views.members(self._run, values["name"] or None, int(values["skip"]))

    def get_status(self, values: Values) -> Any:
        with self._run.lock:
            self._run.refresh()
            return {"job": self._jobs.status, "revision": self._run.revision()}

    def get_frames(self, values: Values) -> Response:
        with self._run.decoding:
            episode = self._run.episode(self._file(values))
            return Response(media.pictures(episode, int(values["first"]), int(values["count"])))

    def get_clip(self, values: Values) -> Response:
        with self._run.decoding:
            episode, first, last = (
                self._run.episode(self._file(values)),
                int(values["first"]),
                int(values["last"]),
            )
            if not 0 <= first <= last < len(episode):
                raise InputError(f"{episode.name} has no frames {first} to {last}.")
            return Response(segment_clip(episode, first, last), media_type="image/webp")

    def get_export(self, values: Values) -> Response:
        run, kind = self._run, values["kind"]
        with run.lock:
            table = run.corrections.table()
        if kind == "vtt":
            file = self._file(values)
            text = exports.as_webvtt(run.clock(file), table.get(file, []))
        elif kind == "ranges":
            text = ranges_as_csv(dataset_ranges(table, run.sources.values()))
        else:
            text = exports.as_csv(run, table)
        return Response(
            text.encode(errors="backslashreplace"), media_type="text/plain; charset=utf-8"
        )

    def post_edit(self, values: Values) -> Any:
        with self._run.lock:
            self._run.refresh()
            self._run.check_revision(values["revision"], file := self._file(values))
            self._run.save(make_edit(self._run.corrections, file, values, self._events(file)))
            return self.get_segments(values)

    def post_rename(self, values: Values) -> Any:
        with self._run.lock:
            self._check(values)
            self._run.save(renaming(self._run.corrections, values["old"], values["new"]))
            return {}

    def post_undo(self, values: Values) -> Any:
        """Undo or redo. Returns the number of the recording that changed, if it is only one."""
        with self._run.lock:
            self._check(values)
            corrections, kind = self._run.corrections, "redo" if values["redo"] else "undo"
            if not (stack := corrections.redoable if values["redo"] else corrections.undoable):
                raise InputError(f"There is nothing to {kind}.")
            self._run.save(edit := stack[-1].inverse(kind))
            files = [change.file for change in edit.changes if change.file in corrections.files]
            is_one = len(files) == 1 and not edit.proposal
            return {"number": corrections.files.index(files[0]) if is_one else None}

    def post_job(self, values: Values) -> Any:
        with self._run.lock:
            self._jobs.start(values["name"])
            return {}

    def _check(self, values: Values) -> None:
        self._run.refresh()
        self._run.check_revision(values["revision"])

    def _file(self, values: Values) -> str:
        return self._run.file(int(values["number"]))

    def _events(self, file: str) -> Events:
        with suppress(InputError):  # The cuts of a missing recording can still be corrected.
            return self._run.episode(file).events
        return {}
