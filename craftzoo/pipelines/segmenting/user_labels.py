"""Top-down labels: segments that a user named in a file."""

from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path

from craftzoo.errors import InputError
from craftzoo.files import digest
from craftzoo.segmentation.detector import Signals
from craftzoo.segmentation.method import Method
from craftzoo.segmentation.table import Segment, Table, read_table, spelt_as
from craftzoo.segmentation.timings import read_timings

_TICKS = 1_000_000  # a second. Times are read in these, since each video has a rate of its own.


@dataclass(frozen=True)
class Labels:
    """The `table` in the file `path`. If it is `in_time`, it counts ticks and not frames."""

    path: Path
    table: Table
    in_time: bool

    @property
    def key(self) -> str:
        rows = {name: [s.to_json() for s in found] for name, found in self.table.items()}
        return digest(rows, self.in_time)

    def of(self, signals: Signals) -> list[Segment]:
        """A recording's labels, in order."""
        table = spelt_as(self.table, [signals.name])
        if signals.name not in table:
            raise InputError(
                f"{self.path}: it has no labels for {signals.name}. Add some under that name, or "
                "leave the recording out."
            )
        labels = sorted(table[signals.name], key=lambda label: label.first)
        for one, other in pairwise(labels):
            if other.first <= one.last:
                raise InputError(
                    f"{self.path}: the labels {one.label!r} and {other.label!r} of {signals.name} "
                    "overlap. A frame can have one label only."
                )
        scale = signals.fps / _TICKS if self.in_time else 1
        spans = [(round(s.first * scale), round((s.last + 1) * scale), s) for s in labels]
        if spans and spans[-1][0] >= signals.length:
            raise InputError(
                f"{self.path}: a label of {signals.name} starts at frame {spans[-1][0]:,}, and it "
                f"has only {signals.length:,}. Check that the labels are this recording's."
            )
        return [
            replace(label, first=start, last=min(stop, signals.length) - 1)
            for start, stop, label in spans
            if start < stop
        ]


def read_labels(path: str | Path | None, method: Method) -> Labels | None:
    """Read a segment table or a CSV file, if the method is the one that takes it."""
    if method.needs("labels") != (path is not None):
        raise InputError("--method labels and --labels FILE go together. Give both, or neither.")
    if path is None:
        return None
    path = Path(path).expanduser()
    if path.suffix.lower() not in (".csv", ".tsv"):
        return Labels(path, read_table(path), in_time=False)
    table = read_timings(path, _TICKS)
    return Labels(path, table, in_time=table != read_timings(path, 2 * _TICKS))
