"""Building a skill library: segments are embedded, clustered into skills, and named."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from craftzoo.corpus.inputs import (
    FAILURES_NAME,
    Failure,
    Inputs,
    as_stored,
    find_sources,
    input_paths,
)
from craftzoo.corpus.loop import CorpusJob
from craftzoo.errors import InputError
from craftzoo.io.ownership import refuse_overwriting, remove
from craftzoo.progress import Progress, silent
from craftzoo.recordings.episode import Episode
from craftzoo.reports import gallery
from craftzoo.reports.page import REPORT_NAME, write_report
from craftzoo.segmentation.table import (
    TABLE_NAME,
    read_identities,
    read_table,
    spelt_as,
    table_file,
)
from craftzoo.skills.building import DescribeStep, choose_describers, group_into_skills
from craftzoo.skills.exports import export_skills
from craftzoo.skills.gallery import film, overview, sample
from craftzoo.skills.naming import rename_skill
from craftzoo.skills.renames import with_earlier_names
from craftzoo.skills.search import Match, find_similar
from craftzoo.skills.sequences import Recurring, recurring
from craftzoo.skills.stored import (
    FEATURES_FOLDER,
    INDEX_NAME,
    VECTORS_NAME,
    Library,
    Skill,
    as_table,
    check_own,
    open_library,
    save_library,
)

if TYPE_CHECKING:  # Recordings without a video need no PyTorch.
    from craftzoo.zoo.model import Model

__all__ = [
    "Built",
    "Library",
    "Match",
    "Skill",
    "build_library",
    "export_skills",
    "find_similar",
    "open_library",
    "rename_skill",
]

SIGNALS = ("frames", "state", "actions", "events")


@dataclass(frozen=True)
class Built:
    """The library, the sequences of skills that recur, and the recordings that failed."""

    library: Library
    sequences: list[Recurring]
    failures: list[Failure]
    warnings: list[str]


def build_library(
    inputs: Inputs,
    table: str | Path,
    out: str | Path,
    *,
    checkpoint: str | Path | None = None,
    model_class: "str | type[Model] | None" = None,
    backbone: str | None = None,
    camera: str | None = None,
    clusters: int | None = None,
    by: Sequence[str] = SIGNALS,
    shown: int = 300,
    seed: int = 0,
    device: str | None = None,
    progress: Progress = silent,
) -> Built:
    """Group segments into skills, and write the library and its gallery.

    The features of each recording are cached in `out`, so running it again only clusters.
    Segments that have a name keep it, and pass it on to like segments that have none.

    Args:
        inputs: The recordings or shards that were segmented.
        table: Their segments, in any form that `read_table` takes.
        out: The folder to write to.
        checkpoint: The model that embeds the frames. By default, a pretrained image network does.
        model_class: The checkpoint's class, if it is your own.
        backbone: The image network: a model's name in `timm`, or `pixels`, which needs no weights.
        camera: Which video to read, in a dataset that has several for each episode.
        clusters: How many skills. By default, the number with the best silhouette, up to 48.
        by: What segments are grouped by: those of `frames`, `state`, `actions` (the discrete ones)
            and `events` that the recordings have.
        shown: How many clips the gallery shows, at most.
        seed: The random seed of the clustering.
        device: Where the model runs. The default is a GPU if there is one.
        progress: Called with a phase's name, the work done and the total.

    Raises:
        InputError: A setting, the table or the checkpoint is unusable, or every recording is.
    """
    if not by or set(by) - set(SIGNALS):
        raise InputError(f"`by` takes any of {', '.join(SIGNALS)}, not {list(by)}.")
    if (clusters is not None and clusters < 1) or shown < 1 or not 0 <= seed < 2**32:
        raise InputError("`clusters` and `shown` must be 1 or more, and `seed` 0 to 2**32 - 1.")
    out, segments, every = (
        Path(out).expanduser(),
        read_table(table),
        find_sources(inputs, camera=camera),
    )
    paths = input_paths(inputs)
    if not paths or (isinstance(inputs, Sequence) and any(isinstance(i, Episode) for i in inputs)):
        raise InputError(
            "A library refers to recordings on disk. Pack the episodes, and give that."
        )
    segments = with_earlier_names(segments, out)
    given_names = [source.name for source in every]
    segments, known = spelt_as(segments, given_names), spelt_as(read_identities(table), given_names)
    outputs = (TABLE_NAME, INDEX_NAME, VECTORS_NAME, REPORT_NAME, FAILURES_NAME)
    refuse_overwriting([table_file(table)], [out / name for name in outputs])
    check_own(out, INDEX_NAME)
    if not (sources := [source for source in every if segments.get(source.name)]):
        every[0].open()  # If the path is mistyped, that is the better thing to be told.
        raise InputError(
            f"{table}: it has no segments of these recordings. It has names such as "
            f"{min(segments, default=None)!r}, and the recordings such as {every[0].name!r}."
        )
    warnings = []
    if len(sources) < max(len(segments), len(every)):
        warnings.append(
            f"{table}: it lists {len(segments)} recordings, and {len(every)} were given. Using the "
            f"{len(sources)} that are in both."
        )
    model: dict[str, Any] = {"backbone": backbone, "device": device, "model_class": model_class}
    describers, used = choose_describers(
        sources, by, checkpoint=checkpoint and str(checkpoint), **model
    )
    step = DescribeStep(describers, table, segments, known, out / FEATURES_FOLDER)
    settings = {
        "inputs": [*map(as_stored, paths)],
        **({"camera": camera} if camera else {}),
        "table": as_stored(table),
        "checkpoint": as_stored(checkpoint) if checkpoint else None,
        **used,
        "seed": seed,
    }
    with CorpusJob(out, progress=progress, tidy=[step.folder]) as job:
        outcome = job.run(step, sources)
        job.finish(outcome, "embedded")
        library = replace(group_into_skills(outcome.results, by, clusters, settings), folder=out)
        sequences = recurring(as_table(library.rows))
        remove(out / REPORT_NAME)  # An earlier one shows other skills.
        save_library(library, out, {"sequences": [run._asdict() for run in sequences]})
        errors = [failure.error for failure in outcome.failures]
        summary = overview(library, sequences=sequences, errors=errors, warnings=warnings)
        clips = film(library, sample(library, shown), progress)
        write_report(out, "Skill library", [gallery.section(clips, overview=summary)])
    return Built(library, sequences, outcome.failures, warnings)
