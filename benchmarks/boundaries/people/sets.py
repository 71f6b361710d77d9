"""The sets in a folder. Each gives a row of the table, and another for its videos alone."""

import shutil
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import craftzoo
from craftzoo.errors import InputError
from craftzoo.io.files import replacing
from craftzoo.recordings.episode import Episode
from craftzoo.segmentation.clock import Clock
from craftzoo.segmentation.table import Segment
from craftzoo.segmentation.timings import read_sheet
from craftzoo.suggestions import check_keys

DEV = "dev"
TOLERANCE_SECONDS = 0.25
EXAMPLES = 5
VIDEO_SUFFIX = "-video"

Truth = dict[Path, list[Segment]]
"""The true segments of each recording, by its absolute path."""


@dataclass(frozen=True)
class Row:
    """One split of one set.

    Attributes:
        source: The name of the set.
        tolerance: In frames.
        truth: That of the split which is scored.
        examples: That of the first few recordings of `dev`.
        dev: The folder of the recordings that a predictor may learn from.
    """

    name: str
    source: str
    tolerance: int
    truth: Truth
    examples: Truth
    dev: Path

    @cached_property
    def signals(self) -> set[str]:
        """What its first recording has, named as in a detector's `needs`."""
        episode = craftzoo.read(min(self.truth))
        present = {
            "state": episode.state is not None,
            "actions": bool(episode.actions),
            "events": bool(episode.events),
            "rewards": episode.rewards is not None,
            "features": episode.has_frames,
            "motion": episode.has_frames,
        }
        return {name for name, is_present in present.items() if is_present}


def find_rows(
    folder: Path, split: str, tolerances: Mapping[str, int], only: Sequence[str], out: Path
) -> list[Row]:
    """The rows named in `only`, or all. Videos are copied under `out`, away from their tables."""
    sets = sorted(path.parent for path in folder.absolute().glob(f"*/{split}_truth.csv"))
    if not sets:
        raise InputError(
            f"{folder}: no folder in it has a {split}_truth.csv. Give that of the sets."
        )
    names = [path.name for path in sets]
    check_keys(tolerances, names, noun="set")
    check_keys(only, [name + suffix for name in names for suffix in ("", VIDEO_SUFFIX)], noun="set")
    rows = []
    for path in sets:
        name, alone = path.name, path.name + VIDEO_SUFFIX
        if only and not {name, alone} & {*only}:
            continue
        truth, examples = _truth(path, split), dict(sorted(_truth(path, DEV).items())[:EXAMPLES])
        episode = craftzoo.read(min(truth))
        tolerance = tolerances.get(name, max(round(TOLERANCE_SECONDS * episode.fps), 1))
        if not only or name in only:
            rows.append(Row(name, name, tolerance, truth, examples, path / DEV))
        if _has_more_than_video(episode) and (not only or alone in only):
            copies = out.absolute() / alone / "videos"
            truth, examples = (_copied(some, path, copies) for some in (truth, examples))
            rows.append(Row(alone, name, tolerance, truth, examples, copies / DEV))
    if not rows:
        raise InputError(
            f"{folder}: {only[0]} is no row, since that set has no videos with tables."
        )
    return rows


def _truth(folder: Path, split: str) -> Truth:
    timings, truth = read_sheet(folder / f"{split}_truth.csv"), Truth()
    for file in sorted(timings.table):
        path = folder / split / file
        clock = Clock.of(craftzoo.read(path)) if timings.in_time else None
        truth[path] = timings.in_frames(file, clock)
    if not truth:
        raise InputError(f"{timings.path}: it lists no segments. Add them, or leave this set out.")
    return truth


def _has_more_than_video(episode: Episode) -> bool:
    return episode.has_frames and (bool(episode.actions) or episode.state is not None)


def _copied(truth: Truth, source: Path, target: Path) -> Truth:
    copies = {path: target / path.relative_to(source) for path in truth}
    for path, copy in copies.items():
        if not copy.exists() or copy.stat().st_mtime != path.stat().st_mtime:
            with replacing(copy) as temporary:
                shutil.copy2(path, temporary)
    return {copies[path]: segments for path, segments in truth.items()}
