"""`craftzoo ranges`: a segment table in the terms of the datasets that it was made from."""

from pathlib import Path

from craftzoo.corpus.inputs import Inputs, find_sources
from craftzoo.errors import InputError
from craftzoo.io.ownership import refuse_overwriting
from craftzoo.progress import Progress, silent
from craftzoo.recordings.identity import identify
from craftzoo.segmentation.ranges import Range, dataset_ranges, write_ranges
from craftzoo.segmentation.table import (
    check_made_from,
    read_identities,
    read_table,
    spelt_as,
    table_file,
)


def ranges(
    inputs: Inputs,
    table: str | Path,
    out: str | Path | None = None,
    *,
    camera: str | None = None,
    progress: Progress = silent,
) -> list[Range]:
    """Give each segment its episode's number, its range of frames and its name.

    Episodes have the same names in most datasets, so each is opened and compared with the table.

    Args:
        inputs: The datasets that were segmented, or that the segmented shards were packed from.
        table: A segment table, or a folder that holds one, such as a skill library.
        out: A `.csv` or `.jsonl` file to write, outside the datasets.
        camera: The one that was segmented.
    """
    sources = {source.name: source for source in find_sources(inputs, camera=camera)}
    segments = spelt_as(read_table(table), sources)
    identities = spelt_as(read_identities(table), sources)
    if segments.keys() - sources.keys():
        for name in sorted(sources.keys() - segments.keys())[:1]:
            sources[name].open()  # If a dataset cannot be listed, that is the thing to be told.
    found = dataset_ranges(segments, sources.values())
    for done, name in enumerate(sorted(segments), start=1):
        episode, location = sources[name].open(), sources[name].location
        if name in identities:
            check_made_from(table, name, identities[name], identify(episode), location)
        if (last := max((segment.last for segment in segments[name]), default=0)) >= len(episode):
            raise InputError(
                f"{table}: a segment of {name} ends at frame {last:,}, but the one in {location} "
                f"has {len(episode):,} frames. Give the datasets that were segmented."
            )
        progress("Checking", done, len(segments))
    if out is not None:
        refuse_overwriting([table_file(table)], [Path(out).expanduser()])
        write_ranges(Path(out).expanduser(), found)
    return found
