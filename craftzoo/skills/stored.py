"""A skill library in memory, and the files that store it."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError
from safetensors import numpy as safetensors

from craftzoo.corpus.inputs import Inputs, find_sources
from craftzoo.errors import InputError
from craftzoo.io.documents import check_format, expecting, read_json
from craftzoo.io.files import digest, write_bytes, write_json
from craftzoo.io.urls import without_secrets
from craftzoo.recordings.episode import Episode, Source
from craftzoo.recordings.identity import Identity, identify
from craftzoo.segmentation.table import (
    TABLE_NAME,
    Segment,
    check_events,
    read_identities,
    read_table,
    write_table,
)
from craftzoo.skills.projection import Floats, Projection
from craftzoo.suggestions import suggestion

FORMAT = 1
FEATURES_FOLDER = "features"
INDEX_NAME, VECTORS_NAME = "library.json", "vectors.safetensors"
_NEEDED = ("inputs", "checkpoint", "model")  # settings

Row = tuple[str, Segment]
"""A recording's name, and one of its segments."""


@dataclass(frozen=True)
class Skill:
    """A cluster of segments.

    Attributes:
        name: Unique in its library, and the label of its segments.
        event: Its main event, if half of its segments or more have one.
        segments: How many it has.
        mean_length: Their mean length in frames.
        events: For its commonest events, the fraction of its segments that have the event.
    """

    name: str
    event: str | None
    segments: int
    mean_length: float
    events: dict[str, float]


@dataclass(frozen=True, eq=False)
class Library:
    """Segments, grouped into skills.

    Attributes:
        skills: The largest first.
        rows: The N segments, ordered by recording and frame. Each one's label names its skill.
        vectors: The embedding of each segment, as unit vectors `(N, W)`.
        distances: The distance of each segment from its cluster's centre, `(N,)`.
        projection: The map from the model's features to `vectors`.
        lengths: The number of frames of each recording.
        settings: What it was built from.
        identities: What tells each recording from others of its name, where that is known.
        folder: Where it was opened from, and its features are cached.
    """

    skills: list[Skill]
    rows: list[Row]
    vectors: Floats
    distances: Floats
    projection: Projection
    lengths: dict[str, int]
    settings: dict[str, Any]
    identities: dict[str, Identity] = field(default_factory=dict)
    folder: Path | None = None

    def members(self, skill: Skill) -> list[int]:
        """The skill's indices in `rows`. Those with its event, and near its centre, come first."""
        places = [place for place, (_, s) in enumerate(self.rows) if s.label == skill.name]
        return sorted(
            places, key=lambda p: (skill.event not in self.rows[p][1].events, self.distances[p])
        )

    def find(self, name: str) -> Skill:
        """The skill of this name, in which underscores may stand for spaces."""
        for skill in self.skills:
            if skill.name in (name, name.replace("_", " ")):
                return skill
        known = [skill.name for skill in self.skills]
        raise InputError(f"The library has no skill {name!r}. {suggestion(name, known)}")

    def moved(self, recordings: Inputs | None) -> "Library":
        """A copy that looks for its recordings in `recordings`, if that is given."""
        return (
            replace(self, settings=self.settings | {"inputs": recordings}) if recordings else self
        )

    def episode(self, name: str) -> Episode:
        """Open a recording, and refuse it if it is not the one that the library was built from."""
        advice = "If they have moved or need a password, give their location as `recordings`."
        if name not in self.lengths:
            raise InputError(f"The library has no recording {name!r}.")
        try:
            if name not in self._sources:
                place = self.settings["inputs"]
                place = place if isinstance(place, str | Path) else ", ".join(map(str, place))
                raise InputError(f"{name} is not in {place}.")
            episode = self._sources[name].open()
        except InputError as error:
            cause = without_secrets(str(error))
            raise InputError(f"The library needs its recordings. {cause} {advice}") from error
        if difference := self._difference(name, episode):
            raise InputError(
                f"{without_secrets(self._sources[name].location)}: this {name} is another "
                f"recording, or has changed since the library was built: it has {difference}. Give "
                "the original as `recordings`, or build the library again."
            )
        return episode

    def _difference(self, name: str, episode: Episode) -> str | None:
        """How `episode` differs from the recording that the library was built from."""
        if known := self.identities.get(name):
            return known.difference(identify(episode))
        if len(episode) != self.lengths[name]:
            return f"{len(episode):,} frames, not {self.lengths[name]:,}"
        try:  # In a library without identities, only the events tell recordings apart.
            check_events(TABLE_NAME, name, [s for f, s in self.rows if f == name], episode, name)
        except InputError:
            return "other events"
        return None

    def by_recording(self, places: Iterable[int]) -> Iterator[tuple[str, list[int]]]:
        """Group indices in `rows` by the name of their recording."""
        for name, group in groupby(sorted(places), lambda place: self.rows[place][0]):
            yield name, list(group)

    @cached_property
    def _sources(self) -> dict[str, Source]:
        sources = find_sources(self.settings["inputs"], camera=self.settings.get("camera"))
        return {source.name: source for source in sources}


def as_table(rows: Iterable[Row]) -> dict[str, list[Segment]]:
    table: dict[str, list[Segment]] = {}
    for name, segment in rows:
        table.setdefault(name, []).append(segment)
    return table


def check_own(folder: Path, mark: str) -> None:
    """Refuse a folder with another command's table. This command's has `mark` beside it."""
    if (folder / TABLE_NAME).exists() and not (folder / mark).exists():
        raise InputError(f"{folder}: its {TABLE_NAME} would be replaced. Choose another `out`.")


def save_library(library: Library, folder: Path, more: Mapping[str, Any]) -> None:
    """Write the index first, with a hash of the other files, so that a partial write is noticed."""
    arrays = {"vectors": library.vectors, "distances": library.distances}
    arrays |= library.projection._asdict()
    content = safetensors.save({name: np.ascontiguousarray(a) for name, a in arrays.items()})
    index = {
        "format": FORMAT,
        "key": _key(content, library.rows),
        "settings": without_secrets(library.settings),
        "skills": [asdict(skill) for skill in library.skills],
        **more,
        "lengths": library.lengths,
    }
    write_json(folder / INDEX_NAME, index)
    write_table(folder / TABLE_NAME, as_table(library.rows), library.identities)
    write_bytes(folder / VECTORS_NAME, content)


def open_library(folder: str | Path, recordings: Inputs | None = None) -> Library:
    """Open a library that `build_library` wrote. Give its `recordings` if they have moved."""
    folder = Path(folder).expanduser()
    with expecting(folder, "a skill library", "Make one with `craftzoo skills build`."):
        check_format(index := read_json(_part(folder, INDEX_NAME)), FORMAT, folder)
        content = _part(folder, VECTORS_NAME).read_bytes()
        rows = [(name, s) for name, segments in read_table(folder).items() for s in segments]
        if index["key"] != _key(content, rows):
            raise ValueError("its files do not belong together")
        try:
            arrays = safetensors.load(content)
        except SafetensorError as error:
            raise ValueError(error) from error
        return Library(
            [Skill(**skill) for skill in index["skills"]],
            rows,
            arrays["vectors"],
            arrays["distances"],
            Projection(arrays["mean"], arrays["axes"]),
            dict(index["lengths"]),
            {"backbone": None, **index["settings"]} | {n: index["settings"][n] for n in _NEEDED},
            {name: known for name, known in read_identities(folder).items() if known.is_complete},
            folder,
        ).moved(recordings)


def _part(folder: Path, name: str) -> Path:
    if not (folder / name).is_file():
        raise ValueError(f"it has no {name}")
    return folder / name


def _key(content: bytes, rows: Sequence[Row]) -> str:
    return digest(content, [(name, s.first, s.last, s.label) for name, s in rows])
