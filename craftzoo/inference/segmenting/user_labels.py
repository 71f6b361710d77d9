"""The segments that a user marked in a file."""

from collections.abc import Iterable
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

from craftzoo.errors import InputError
from craftzoo.inference.segmenting.job import Job
from craftzoo.io.files import digest
from craftzoo.segmentation.corrections import Corrections
from craftzoo.segmentation.table import (
    Segment,
    check_made_from,
    corrections_file,
    spelt_as,
    table_file,
)
from craftzoo.segmentation.timings import read_segments

_SPARE = (
    0.1  # A label may end this share of a recording after its end, or a second if that is more.
)


class UserLabels:
    """A segment table or a CSV file of timings, for the recordings with these `names`.

    Attributes:
        key: A digest of its content.
        warnings: What the user should know about it.
    """

    def __init__(self, path: str | Path, names: Iterable[str], as_examples: bool = False) -> None:
        read, known = read_segments(path := Path(path).expanduser()), set(names)
        if as_examples and (journal := corrections_file(table_file(path))):
            read = replace(read, table=Corrections(journal.parent).examples())
            if not read.table:
                raise InputError(
                    f"{path}: none of its recordings is marked as reviewed, and only those are "
                    "examples. Mark some in `craftzoo review`."
                )
        table, identities = spelt_as(read.table, known), spelt_as(read.identities, known)
        self._timings = replace(read, table=table, identities=identities)
        self.key = digest(repr(table), repr(identities), read.in_time)
        self.warnings: list[str] = []
        if spare := table.keys() - known:
            self.warnings.append(
                f"{read.path}: {len(spare):,} of the recordings that it labels are not among the "
                f"inputs, such as {min(spare)}."
            )

    def __contains__(self, name: str) -> bool:
        return name in self._timings.table

    def of(self, job: Job) -> list[Segment]:
        """A recording's labels, in order and in frames."""
        timings, name, length = self._timings, job.name, job.signals.length
        if name not in self:
            raise InputError(
                f"{timings.path}: it has no labels for {name}. Add some under that name, or leave "
                "the recording out."
            )
        known = timings.identities.get(name)
        check_made_from(timings.path, name, known, job.identity, job.location)
        for one, other in pairwise(sorted(timings.table[name], key=lambda label: label.first)):
            if other.first <= one.last:
                raise InputError(
                    f"{timings.path}: the labels {one.label!r} and {other.label!r} of {name} "
                    "overlap. A frame can have one label only."
                )
        found = timings.in_frames(name, job.clock)
        if found and found[-1].first >= length:
            raise InputError(
                f"{timings.path}: a label of {name} starts at frame {found[-1].first:,}, and it "
                f"has only {length:,}. Check that the labels are this recording's."
            )
        if found and found[-1].last >= length + max(job.clock.fps, _SPARE * length):
            raise InputError(
                f"{timings.path}: a label of {name} ends at frame {found[-1].last:,}, and it has "
                f"only {length:,}. Check that the labels are this recording's, and their unit."
            )
        return [replace(label, last=min(label.last, length - 1)) for label in found]
