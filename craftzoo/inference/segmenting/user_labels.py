"""Top-down labels: segments that a user named in a file."""

from dataclasses import replace
from itertools import pairwise
from pathlib import Path

from craftzoo.errors import InputError
from craftzoo.inference.segmenting.job import Job
from craftzoo.io.files import digest
from craftzoo.segmentation.method import Method
from craftzoo.segmentation.table import Segment, check_made_from, spelt_as
from craftzoo.segmentation.timings import Timings, read_segments


def read_labels(path: str | Path | None, method: Method) -> Timings | None:
    """Read a segment table or a CSV file, if the method is the one that takes it."""
    if method.needs("labels") != (path is not None):
        raise InputError("--method labels and --labels FILE go together. Give both, or neither.")
    return None if path is None else read_segments(Path(path).expanduser())


def labels_key(labels: Timings) -> str:
    rows = {name: [s.to_json() for s in found] for name, found in labels.table.items()}
    identities = {name: known.to_json() for name, known in labels.identities.items()}
    return digest(rows, labels.in_time, identities)


def labels_of(job: Job, labels: Timings, location: str) -> list[Segment]:
    """A recording's labels, in order and in frames."""
    table, length = spelt_as(labels.table, [job.name]), job.signals.length
    if job.name not in table:
        raise InputError(
            f"{labels.path}: it has no labels for {job.name}. Add some under that name, or leave "
            "the recording out."
        )
    known = spelt_as(labels.identities, [job.name]).get(job.name)
    check_made_from(labels.path, job.name, known, job.identity, location)
    given = sorted(table[job.name], key=lambda label: label.first)
    for one, other in pairwise(given):
        if other.first <= one.last:
            raise InputError(
                f"{labels.path}: the labels {one.label!r} and {other.label!r} of {job.name} "
                "overlap. A frame can have one label only."
            )
    found = labels.in_frames(given, job.clock)
    if found and found[-1].first >= length:
        raise InputError(
            f"{labels.path}: a label of {job.name} starts at frame {found[-1].first:,}, and it has "
            f"only {length:,}. Check that the labels are this recording's."
        )
    return [replace(s, last=min(s.last, length - 1)) for s in found if s.first <= s.last]
