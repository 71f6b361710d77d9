"""Keeping the names that a user gave, spreading them to like segments, and renaming skills."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from craftzoo.errors import InputError
from craftzoo.io.files import owning
from craftzoo.segmentation.corrections import Corrections, correcting, renaming
from craftzoo.segmentation.names import clean_name, given_name
from craftzoo.segmentation.table import Segment
from craftzoo.skills.clusters import Rows, event_shares, main_events, names
from craftzoo.skills.renames import record_rename
from craftzoo.skills.sequences import recurring
from craftzoo.skills.stored import INDEX_NAME, Row, Skill, as_table, open_library, save_library
from craftzoo.suggestions import suggestion

_EVENTS_LISTED = 5


def spread_names(segments: Sequence[Segment], rows: Rows, clusters: NDArray[np.int64]) -> list[str]:
    """A name for each segment. `rows` are the points that were clustered.

    A segment keeps a given name. Any other takes that of the nearest named segment in its cluster.
    A cluster that has no named segment is named after its events, or numbered.
    """
    from sklearn.metrics import pairwise_distances_argmin

    found = list(map(given_name, segments))
    is_named, nameless = np.array(list(map(bool, found))), []
    for cluster in range(clusters.max() + 1):
        named, rest = (np.flatnonzero((clusters == cluster) & m) for m in (is_named, ~is_named))
        if len(named) and len(rest):
            for place, nearest in zip(
                rest, pairwise_distances_argmin(rows[rest], rows[named]), strict=True
            ):
                found[place] = found[named[nearest]]
        elif len(rest):
            nameless.append(rest)
    nameless.sort(key=lambda rest: (-len(rest), rest[0]))  # the order of `skills_of`
    groups = [[segments[place] for place in rest.tolist()] for rest in nameless]
    for rest, name in zip(nameless, names(groups, taken={*filter(None, found)}), strict=True):
        for place in rest:
            found[place] = name
    return list(map(str, found))


def skills_of(rows: Sequence[Row]) -> list[Skill]:
    """A skill for each label, the largest first."""
    groups = defaultdict(list)
    for _, segment in rows:
        groups[str(segment.label)].append(segment)
    return [
        Skill(
            name,
            next(iter(main_events(group)), None),
            segments=len(group),
            mean_length=sum(map(len, group)) / len(group),
            events=dict([*event_shares(group).items()][:_EVENTS_LISTED]),
        )
        for name, group in sorted(groups.items(), key=lambda item: -len(item[1]))
    ]


def rename_skill(folder: str | Path, old: str, new: str) -> int:
    """Rename a skill in a library, or in a run of `segment`. Returns its number of segments.

    If another skill has the name `new`, the two are merged. A later build or run into the same
    folder keeps the name.
    """
    folder, name = Path(folder).expanduser(), clean_name(new)
    if name is None:
        raise InputError("The new name is empty. Give one.")
    if (folder / INDEX_NAME).exists():
        return _rename_in_library(folder, old, name)
    with correcting(folder):
        corrections = Corrections(folder)
        labels = Counter(s.label for found in corrections.table().values() for s in found)
        if old not in labels:
            others = suggestion(old, [*filter(None, labels)])
            raise InputError(f"{folder}: no segment is named {old!r}. {others}")
        corrections.append(renaming(corrections, old, name))
    return labels[old]


def _rename_in_library(folder: Path, old: str, new: str) -> int:
    with owning(folder):
        skill = (library := open_library(folder)).find(old)
        record_rename(folder, (row for row in library.rows if row[1].label == skill.name), new)
        rows = [(f, replace(s, label=new) if s.label == skill.name else s) for f, s in library.rows]
        renamed = replace(library, rows=rows, skills=skills_of(rows))
        sequences = [run._asdict() for run in recurring(as_table(rows))]
        save_library(renamed, folder, {"sequences": sequences})
    return skill.segments
