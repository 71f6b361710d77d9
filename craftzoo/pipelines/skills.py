"""The skill library: segments, embedded, grouped and named (docs/skills.md)."""

from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from craftzoo.corpus.inputs import FAILURES_NAME, Failure, Inputs, find_sources, write_failures
from craftzoo.datamodules.store import is_url
from craftzoo.errors import InputError
from craftzoo.inference.backbone import DEFAULT_BACKBONE
from craftzoo.inference.segmenting.results import failure_of
from craftzoo.io.files import owning, remove_partial_files
from craftzoo.io.ownership import refuse_overwriting, remove
from craftzoo.io.urls import without_secrets
from craftzoo.pipelines.segment import FEATURES_FOLDER
from craftzoo.progress import Progress, silent
from craftzoo.recordings.episode import Episode, Source
from craftzoo.recordings.identity import Identity, identify
from craftzoo.reports import gallery
from craftzoo.reports.page import REPORT_NAME, write_report
from craftzoo.segmentation.table import (
    TABLE_NAME,
    Segment,
    check_made_from,
    read_identities,
    read_table,
    spelt_as,
    table_file,
)
from craftzoo.skills.clusters import Rows, bags, cluster, event_shares, names
from craftzoo.skills.describing import Describer
from craftzoo.skills.exports import export_skills
from craftzoo.skills.gallery import film, sample
from craftzoo.skills.projection import Projection
from craftzoo.skills.search import Match, find_similar
from craftzoo.skills.sequences import Recurring, recurring
from craftzoo.skills.stored import (
    INDEX_NAME,
    VECTORS_NAME,
    Library,
    Row,
    Skill,
    as_table,
    check_own,
    open_library,
    save_library,
)

__all__ = [
    "Built",
    "Library",
    "Match",
    "Skill",
    "build_library",
    "export_skills",
    "find_similar",
    "open_library",
]

SIGNALS = ("frames", "actions", "events")
_PROJECTED = 20_000  # about how many segments the projection is fitted to
_EVENTS_LISTED = 5
_EVENT_WEIGHT = 2.0  # With less, a rare event is lost among segments that look alike.


@dataclass(frozen=True)
class Built:
    """What `build_library` made, the runs of skills that recur, and what it could not use."""

    library: Library
    sequences: list[Recurring]
    failures: list[Failure]
    warnings: list[str]


class _Described(NamedTuple):
    """A recording's segments, the file with the model's numbers for them, and their actions."""

    name: str
    identity: Identity
    segments: list[Segment]
    path: Path
    actions: Rows


def build_library(
    inputs: Inputs,
    table: str | Path,
    out: str | Path,
    *,
    checkpoint: str | Path | None = None,
    backbone: str | None = None,
    clusters: int | None = None,
    by: Sequence[str] = SIGNALS,
    shown: int = 300,
    seed: int = 0,
    device: str | None = None,
    progress: Progress = silent,
) -> Built:
    """Group segments into skills, and write the library and its gallery. Embedding resumes.

    Args:
        inputs: The recordings or shards that were segmented.
        table: Their segments, in any form that `read_table` takes.
        out: The folder to write to.
        checkpoint: The model that describes the frames. By default, a pretrained network.
        backbone: That network: a model's name in `timm`, or `pixels`, which needs no weights.
        clusters: How many skills. By default, the number with the best silhouette, up to 48.
        by: What segments are grouped by: `frames`, `actions` and `events`, where there are any.
        shown: The most clips in the gallery.
        seed: Of the clustering.
        device: Where the model runs. The default is a GPU if there is one.
        progress: Called with a phase's name, the work done and the total.

    Raises:
        InputError: A setting, the table or the checkpoint is unusable, or every recording is.
    """
    if not by or set(by) - set(SIGNALS):
        raise InputError(f"--by takes any of {', '.join(SIGNALS)}, not {list(by)}.")
    if (clusters is not None and clusters < 1) or shown < 1 or not 0 <= seed < 2**32:
        raise InputError("--clusters and --shown must be 1 or more, and --seed 0 to 2**32 - 1.")
    out, segments, every = Path(out).expanduser(), read_table(table), find_sources(inputs)
    given_names = [source.name for source in every]
    segments, known = spelt_as(segments, given_names), spelt_as(read_identities(table), given_names)
    outputs = (TABLE_NAME, INDEX_NAME, VECTORS_NAME, REPORT_NAME, FAILURES_NAME)
    refuse_overwriting([table_file(table)], [out / name for name in outputs])
    check_own(out, INDEX_NAME)
    if not (sources := [source for source in every if segments.get(source.name)]):
        every[0].open()  # If the path is mistyped, that is the better thing to be told.
        raise InputError(
            f"{table}: it has no segments of these recordings. Its names are like "
            f"{min(segments, default=None)!r}, and theirs like {every[0].name!r}."
        )
    warnings = [
        f"{table}: using the {len(sources)} recordings that are both among the table's "
        f"{len(segments)} and among the {len(every)} given."
    ] * (len(sources) < max(len(segments), len(every)))
    describer = Describer(str(checkpoint) if checkpoint else None, backbone, device)
    with owning(out):
        remove_partial_files(features := out / FEATURES_FOLDER)
        parts, failures = [], []
        for done, source in enumerate(sources, start=1):
            try:
                name, identity = source.name, identify(episode := source.open())
                check_made_from(table, name, known.get(name), identity, source.location)
                described = _describe(source, episode, segments[name], describer, features)
                parts.append(_Described(name, identity, *described))
            except InputError as error:
                failures.append(failure_of(source, error))
            progress("Embedding", done, len(sources))
        if not parts:
            raise InputError(f"No recording could be used. The first: {failures[0].error}")
        given = [inputs] if isinstance(inputs, str | Path) else inputs
        settings = {
            "inputs": [_anchored(path) for path in given],
            "table": _anchored(table),
            "checkpoint": _anchored(checkpoint) if checkpoint else None,
            "backbone": None if checkpoint else backbone or DEFAULT_BACKBONE,
            "model": describer.key,
            "seed": seed,
        }
        library = _group(parts, by, clusters, settings)
        built = Built(library, recurring(as_table(library.rows)), failures, warnings)
        remove(out / REPORT_NAME)  # An earlier one shows other skills.
        save_library(library, out, {"sequences": [run._asdict() for run in built.sequences]})
        write_failures(out, failures)
        write_report(out, "Skill library", [_gallery(built, shown, progress)])
    return built


def _describe(
    source: Source,
    episode: Episode,
    segments: Sequence[Segment],
    describer: Describer,
    folder: Path,
) -> tuple[list[Segment], Path, Rows]:
    if (last := max(segment.last for segment in segments)) >= len(episode):
        raise InputError(
            f"{source.location}: it has {len(episode)} frames, but one of its segments ends at "
            f"{last}. Segment this recording again."
        )
    segments = _with_events(sorted(segments, key=lambda s: (s.first, s.last)), episode)
    actions = bags(
        Counter(
            f"{head} {action}"
            for head, indices in episode.actions.items()
            for action in indices[segment.first : segment.last + 1].tolist()
        )
        for segment in segments
    )
    path = describer.keep(episode.frames, segments, folder)
    return segments, path, actions


def _with_events(segments: list[Segment], episode: Episode) -> list[Segment]:
    """Fill in the events of a table that lists none. Each shows one frame after its action."""
    if any(segment.events for segment in segments):
        return segments
    frames = sorted(episode.events)
    spans = [
        frames[bisect_right(frames, s.first) : bisect_left(frames, s.last + 2)] for s in segments
    ]
    return [
        replace(segment, events=tuple(name for frame in span for name in episode.events[frame]))
        for segment, span in zip(segments, spans, strict=True)
    ]


def _group(
    parts: Sequence[_Described], by: Sequence[str], count: int | None, settings: dict[str, Any]
) -> Library:
    rows: list[Row] = [(part.name, segment) for part in parts for segment in part.segments]
    stride = -(-len(rows) // _PROJECTED)
    some = [np.load(part.path)[n % stride :: stride].copy() for n, part in enumerate(parts)]
    projection = Projection.fit(np.concatenate(some))
    vectors = np.concatenate([projection(np.load(part.path)) for part in parts])
    blocks = {"frames": vectors}
    if (actions := sparse.vstack([part.actions for part in parts])).nnz:
        blocks["actions"] = actions
    if any(segment.events for _, segment in rows):
        blocks["events"] = _EVENT_WEIGHT * bags(dict.fromkeys(s.events or [""], 1) for _, s in rows)
    if not (used := [signal for signal in blocks if signal in by]):
        raise InputError(f"The recordings have no {' or '.join(by)}. Add frames to --by.")
    labels, distances = cluster([blocks[signal] for signal in used], count, settings["seed"])
    groups = [[rows[p][1] for p in np.flatnonzero(labels == n)] for n in range(labels.max() + 1)]
    skills = [
        Skill(
            *name,
            segments=len(group),
            mean_length=sum(map(len, group)) / len(group),
            events=dict([*event_shares(group).items()][:_EVENTS_LISTED]),
        )
        for name, group in zip(names(groups), groups, strict=True)
    ]
    rows = [(f, replace(s, label=skills[n].name)) for (f, s), n in zip(rows, labels, strict=True)]
    identities = {part.name: part.identity for part in parts}
    lengths = {name: identity.frames for name, identity in identities.items()}
    settings = settings | {"by": used}
    return Library(skills, rows, vectors, distances, projection, lengths, settings, identities)


def _gallery(built: Built, shown: int, progress: Progress) -> dict[str, Any]:
    library = built.library
    overview = {
        "skills": [asdict(skill) for skill in library.skills],
        "sequences": built.sequences,
        "segments": len(library.rows),
        "recordings": len(library.lengths),
        "settings": without_secrets(library.settings),
        "errors": [failure.error for failure in built.failures],
        "warnings": built.warnings,
    }
    clips = film(library, sample(library, shown), progress)
    return gallery.section(clips, overview=overview)


def _anchored(place: str | Path) -> str:
    """A path that holds from any folder. A URL, or a checkpoint's name, stays as it is."""
    path = Path(place).expanduser()
    return str(place) if is_url(place) or not path.exists() else str(path.absolute())
