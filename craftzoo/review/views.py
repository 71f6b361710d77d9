"""What the page is told about a run, as JSON values."""

from base64 import b64encode
from collections import Counter
from contextlib import suppress
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np
from numpy.typing import NDArray

from craftzoo.errors import InputError
from craftzoo.inference.segmenting.results import load_timeline
from craftzoo.inference.segmenting.summary import SUMMARY_NAME
from craftzoo.io.documents import MALFORMED, read_json
from craftzoo.recordings.datasets.sources import DatasetSource
from craftzoo.recordings.episode import Episode
from craftzoo.review.run import Run
from craftzoo.segmentation.overlay import Piece

_MOST_ACTIONS, _MOST_TRACKS = 4, 10
_LEVELS = 255
_SEGMENTS_LISTED = 24


def overview(run: Run) -> dict[str, Any]:
    """The list of recordings, the names in use, and what teaching last found."""
    corrections, names, rows = run.corrections, Counter[str](), []
    for number, file in enumerate(corrections.files):
        pieces = corrections.pieces(file)
        names.update(p.segment.label or "" for p in pieces if not p.discarded)
        rows.append(row_of(run, number, pieces))
    summaries = (run.folder / name / SUMMARY_NAME for name in corrections.proposals())
    taught = next(filter(Path.exists, summaries), None)
    scores = read_json(taught)["evidence"].get("examples", []) if taught else []
    return history(run) | {
        "name": run.folder.absolute().name,
        "recordings": rows,
        "names": names.most_common(),
        "scores": scores,
        "isDataset": any(isinstance(source, DatasetSource) for source in run.sources.values()),
    }


def history(run: Run) -> dict[str, Any]:
    """The run's revision, and what the next undo and redo would do."""
    stacks = {"undo": run.corrections.undoable, "redo": run.corrections.redoable}
    return {"revision": run.revision()} | {k: s[-1].what if s else None for k, s in stacks.items()}


def row_of(run: Run, number: int, pieces: list[Piece]) -> dict[str, Any]:
    """A recording's line in the list. Its `certainty` is the mean confidence of its cuts."""
    file = run.file(number)
    known = [1 if p.marked else p.segment.confidence for p in pieces[:-1]]
    return {
        "number": number,
        "file": file,
        "frames": pieces[-1].segment.last + 1 if pieces else 0,
        "segments": sum(not piece.discarded for piece in pieces),
        "certainty": fmean([0.5 if one is None else one for one in known] or [0.5]),
        "reviewed": run.corrections.is_reviewed(file),
        "missing": file not in run.sources,
    }


def segments(run: Run, number: int) -> dict[str, Any]:
    """What an edit can change of a recording."""
    pieces = run.corrections.pieces(file := run.file(number))
    return {
        "revision": run.revision(file),
        "row": row_of(run, number, pieces),
        "segments": [
            [s.first, s.last, s.label, s.reason, s.confidence, marked, discarded]
            for s, marked, discarded in pieces
        ],
        "history": history(run),
    }


def signals(run: Run, number: int) -> dict[str, Any]:
    """What an edit cannot change: a recording's clock, events and tracks."""
    episode = run.episode(file := run.file(number))
    height, width = episode.frames.size
    tracks = [*_evidence(run, file, len(episode)), *_tracks(episode)]
    return {
        "frames": len(episode),
        "fps": episode.fps,
        "times": run.clock(file).times,
        "shape": float(width * episode.frames.pixel_aspect / height) if height else None,
        "events": sorted(episode.events.items()),
        "tracks": tracks[:_MOST_TRACKS],
        "hiddenTracks": len(tracks[_MOST_TRACKS:]),
    }


def members(run: Run, name: str | None, skip: int) -> list[dict[str, Any]]:
    """Some segments that have this name, taking the recordings in turn."""
    found = []
    for number, file in enumerate(run.corrections.files):
        named = (
            p for p in run.corrections.pieces(file) if p.segment.label == name and not p.discarded
        )
        found += [(turn, number, piece.segment) for turn, piece in enumerate(named)]
    return [
        {"number": n, "file": run.file(n), "first": s.first, "last": s.last}
        | {"revision": run.revision(run.file(n))}
        for _, n, s in sorted(found, key=lambda one: one[:2])[skip : skip + _SEGMENTS_LISTED]
    ]


def _evidence(run: Run, file: str, length: int) -> list[dict[str, Any]]:
    """The strength of a cut at each frame, or the predictor's loss, if the run's cache has it."""
    for folder in (*run.corrections.proposals(), "."):
        with suppress(OSError, InputError, *MALFORMED):
            if len(trace := load_timeline(run.folder / folder, file)[1]) == length:
                return [_track("evidence", "evidence", np.nan_to_num(trace[:, 0], posinf=0))]
    return []


def _tracks(episode: Episode) -> list[dict[str, Any]]:
    space = episode.action_space
    choices = space.split(episode.actions) if space else {}
    busiest = sorted(choices, key=lambda part: -np.count_nonzero(np.diff(choices[part])))
    tracks = [_track(part, "choice", choices[part]) for part in busiest[:_MOST_ACTIONS]]
    columns = () if episode.state is None else episode.state.T
    state = [_track(n, "state", v) for n, v in zip(episode.state_names, columns, strict=True)]
    numbers = [_track(h, "action", episode.actions[h]) for h in (space.numbers if space else ())]
    return [*tracks, *numbers[:_MOST_ACTIONS], *state, *numbers[_MOST_ACTIONS:]]


def _track(name: str, kind: str, values: NDArray[Any]) -> dict[str, Any]:
    """A byte for each frame. A curve's bytes run from `low` to `high`."""
    low, high = float(values.min()), float(values.max())
    levels = (
        values % 256 if kind == "choice" else (values - low) / (high - low or 1) * _LEVELS + 0.5
    )
    content = b64encode(levels.astype(np.uint8).tobytes()).decode()
    return {"name": name, "kind": kind, "low": low, "high": high, "values": content}
