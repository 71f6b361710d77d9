"""Segments in a dataset's own terms: an episode's number, a range of its frames, and a name."""

from collections.abc import Iterable, Sequence
from dataclasses import asdict, astuple, dataclass, fields
from pathlib import Path

from craftzoo.errors import InputError
from craftzoo.io.files import csv_text, write_json_lines, write_text
from craftzoo.io.urls import without_secrets
from craftzoo.recordings.datasets.sources import DatasetSource
from craftzoo.recordings.episode import Source
from craftzoo.segmentation.table import Table, spelt_as

SUFFIXES = (".csv", ".jsonl")


@dataclass(frozen=True)
class Range:
    """One segment. As in LeRobot and in Python's slices, a range stops before its `to` index.

    Attributes:
        dataset: The folder, file or id that holds the episode.
        episode: The episode's name in the segment table.
        episode_index: The dataset's number for the episode, if it numbers them.
        from_frame: The segment's first frame within the episode.
        dataset_from_index: Its first row among those of all episodes, in LeRobot and in Zarr.
        name: The name of its skill, if it has one.
    """

    dataset: str
    episode: str
    episode_index: int | None
    from_frame: int
    to_frame: int
    dataset_from_index: int | None
    dataset_to_index: int | None
    name: str | None


def dataset_ranges(table: Table, sources: Iterable[Source]) -> list[Range]:
    """The segments of `table`, whose recordings are among `sources`. No recording is opened."""
    by_name = {source.name: source for source in sources}
    ranges = []
    for name, segments in sorted(spelt_as(table, by_name).items()):
        if (source := by_name.get(name)) is None:
            raise InputError(
                f"The table has segments of {name}, which is not among the inputs. Give the same "
                "datasets that were segmented."
            )
        index = source.index if isinstance(source, DatasetSource) else None
        offset = source.offset if isinstance(source, DatasetSource) else None
        dataset = without_secrets(source.location)
        for segment in sorted(segments, key=lambda segment: (segment.first, segment.last)):
            start, stop = segment.first, segment.last + 1
            top, end = (None, None) if offset is None else (offset + start, offset + stop)
            ranges.append(Range(dataset, name, index, start, stop, top, end, segment.label))
    return ranges


def write_ranges(path: Path, ranges: Sequence[Range]) -> None:
    """Write CSV or JSON Lines, by the suffix of `path`. It may not lie inside a dataset."""
    if path.suffix not in SUFFIXES:
        raise InputError(f"{path}: ranges are written to a file ending in {' or '.join(SUFFIXES)}.")
    for dataset in {one.dataset for one in ranges}:
        if path.resolve().is_relative_to(Path(dataset).resolve()):
            raise InputError(
                f"{path}: it would change the dataset {dataset}, and craftzoo never does that. "
                "Write it somewhere else."
            )
    if path.suffix == ".jsonl":
        write_json_lines(path, map(asdict, ranges))
    else:
        write_text(path, ranges_as_csv(ranges))


def ranges_as_csv(ranges: Sequence[Range]) -> str:
    return csv_text([[field.name for field in fields(Range)], *map(astuple, ranges)])
