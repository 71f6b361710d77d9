"""What `segment` returns, and the tables that it writes."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from craftzoo.corpus.inputs import FAILURES_NAME, Failure, write_failures
from craftzoo.errors import InputError
from craftzoo.inference.segmenting.results import Recording
from craftzoo.inference.segmenting.summary import SUMMARY_NAME
from craftzoo.io.files import replacing, write_json
from craftzoo.io.ownership import refuse_overwriting, remove
from craftzoo.recordings.episode import Source
from craftzoo.segmentation import table
from craftzoo.segmentation.clock import TIMES_NAME, Clock, write_clocks

_BESIDE_TABLE = (SUMMARY_NAME, "report.html", FAILURES_NAME, table.BOUNDARIES_NAME, TIMES_NAME)
_FAILURES_QUOTED = 10


@dataclass(frozen=True)
class Segmentation:
    """What `segment` found.

    Attributes:
        recordings: Those that were segmented, in name order.
        failures: Those that were not, each with its `file` and `error`.
        summary: The contents of `summary.json`.
    """

    recordings: list[Recording]
    failures: list[Failure]
    summary: dict[str, Any]

    @property
    def segments(self) -> dict[str, list[table.Segment]]:
        """Each recording's segments, by its name."""
        return {recording.file: recording.segments for recording in self.recordings}

    @property
    def boundaries(self) -> dict[str, list[list[int]]]:
        """The first and last frame of each segment, by recording, as in `boundaries.jsonl`."""
        return {file: [[s.first, s.last] for s in found] for file, found in self.segments.items()}


def write_tables(folder: Path, result: Segmentation) -> None:
    """Write the tables, and last the summary. An interruption never mixes two runs' files."""
    identities = {r.file: r.identity for r in result.recordings if r.identity}
    with replacing(folder / table.TABLE_NAME) as temporary:
        table.write_table(temporary, result.segments, identities)
        for name in _BESIDE_TABLE:
            remove(folder / name)
    table.write_boundaries(folder / table.BOUNDARIES_NAME, result.segments)
    write_clocks(folder / TIMES_NAME, {r.file: Clock(r.fps, r.times) for r in result.recordings})
    write_failures(folder, result.failures)
    write_json(folder / SUMMARY_NAME, result.summary)


def protect_inputs(sources: Sequence[Source], labels: str | Path | None, out: Path) -> None:
    """Refuse to overwrite the labels, or a log with an output's name, as `segments.mp4` has."""
    names = (table.TABLE_NAME, *_BESIDE_TABLE)
    logs = (Path(source.location).with_suffix(".jsonl") for source in sources)
    read = [log for log in logs if log.name in names]
    if labels is not None:
        read += [Path(labels), Path(labels, table.TABLE_NAME)]
    refuse_overwriting(read, [out / name for name in names])


def give_up(folder: Path, failures: Sequence[Failure]) -> None:
    """Raise that nothing could be segmented. An earlier run's files are left as they are."""
    if not (folder / SUMMARY_NAME).exists():
        write_failures(folder, failures)
    if len(failures) == 1:
        raise InputError(failures[0].error)
    quoted = [failure.error for failure in failures[:_FAILURES_QUOTED]]
    if len(failures) > len(quoted):
        quoted.append(f"... and {len(failures) - len(quoted)} more")
    raise InputError("\n  ".join([f"None of the {len(failures)} recordings is usable.", *quoted]))
