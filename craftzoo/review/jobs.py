"""Work that takes more than a moment. It runs in a thread, while the user goes on correcting."""

import logging
from collections.abc import Callable
from pathlib import Path
from threading import Thread
from typing import Any

from craftzoo.errors import InputError
from craftzoo.pipelines.segment import FEATURES_FOLDER, segment
from craftzoo.progress import Progress
from craftzoo.review.exports import write_clips
from craftzoo.review.run import Conflict, Run
from craftzoo.segmentation.corrections import Edit
from craftzoo.segmentation.table import write_table

Work = Callable[[Run, Progress], str]
"""Does a job, and says in a sentence what came of it."""


class Jobs:
    """Runs one job at a time.

    Attributes:
        status: `running`, the `phase` and `share` of the work, and at last a `message` or `error`.
    """

    def __init__(self, run: Run) -> None:
        self._run = run
        self.status: dict[str, Any] = {"running": False}

    def start(self, name: str) -> None:
        if self.status["running"]:
            raise Conflict("Another job is still running. Wait for it to end.")
        work = JOBS[name]
        self.status = {"running": True, "phase": "Starting", "share": 0}
        Thread(target=self._do, args=[work], daemon=True).start()

    def _do(self, work: Work) -> None:
        def progress(phase: str, done: float, total: float) -> None:
            self.status = {"running": True, "phase": phase, "share": done / (total or 1)}

        try:
            self.status = {"message": work(self._run, progress), "running": False}
        except Exception as error:
            if not isinstance(error, InputError | OSError):
                logging.getLogger(__name__).exception("A job failed.")
            self.status = {"error": str(error), "running": False}


def teach(run: Run, progress: Progress) -> str:
    """Learn from the reviewed recordings, and propose cuts and names for the others."""
    with run.lock:
        corrections, key = run.corrections, run.corrections.key
        examples = corrections.examples()
    if not examples:
        raise InputError("Correct a recording and mark it as reviewed. Teaching learns from those.")
    folder, method = _new_proposal(run), run.summary.get("method", {})
    write_table(folder / "examples.jsonl", examples, corrections.identities)
    result = segment(
        run.inputs,
        out=folder,
        examples=folder / "examples.jsonl",
        cache=run.folder / FEATURES_FOLDER,
        report=False,
        progress=progress,
        **run.reading,
        **{name: method[name] for name in ("min_length", "max_length") if name in method},
    )
    changed = _propose(run, "teach", folder, key)
    failed = f" {len(result.failures):,} could not be read." * bool(result.failures)
    return f"Learnt from {len(examples):,} recording(s), and changed {changed:,}.{failed}"


def group(run: Run, progress: Progress) -> str:
    """Cluster the segments, and propose a name or a cluster for each that has no name."""
    from craftzoo.pipelines.skills import build_library

    with run.lock:
        table, key, folder = run.corrections.table(), run.corrections.key, _new_proposal(run)
    write_table(folder / "given.jsonl", table, run.corrections.identities)
    has_frames = run.episode(next(file for file in table if file in run.sources)).has_frames
    built = build_library(
        run.inputs,
        folder / "given.jsonl",
        folder,
        backbone="pixels" if has_frames else None,  # It is quick, and needs no download.
        camera=run.reading["camera"],
        shown=1,
        progress=progress,
    )
    _propose(run, "group", folder, key)
    return f"Found {len(built.library.skills):,} skills."


def export_clips(run: Run, progress: Progress) -> str:
    with run.lock:
        table = run.corrections.table()
    return write_clips(run, table, progress)


JOBS: dict[str, Work] = {"teach": teach, "group": group, "clips": export_clips}


def _new_proposal(run: Run) -> Path:
    with run.lock:
        return run.folder / run.corrections.new_proposal()


def _propose(run: Run, what: str, folder: Path, key: str) -> int:
    """Returns the number of recordings whose cuts or names the proposal changes."""

    def seen() -> list[list[tuple[int, str | None]]]:
        pieces = map(run.corrections.pieces, run.corrections.files)
        return [[(p.segment.first, p.segment.label) for p in some] for some in pieces]

    with run.lock:
        run.refresh()
        if run.corrections.key != key:
            raise Conflict("The run was segmented again meanwhile. Try once more.")
        name, before = folder.relative_to(run.folder).as_posix(), seen()
        run.save(Edit(what, proposal=(run.corrections.proposal, name)))
        return sum(old != new for old, new in zip(before, seen(), strict=True))
