"""The two halves of building a library: describing each recording, then clustering them all."""

from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from craftzoo.corpus.loop import Advance, Step
from craftzoo.errors import InputError
from craftzoo.io.documents import MALFORMED, read_json
from craftzoo.io.files import digest, write_json
from craftzoo.recordings.episode import Episode, Source
from craftzoo.recordings.identity import Identity, identify
from craftzoo.segmentation.names import given_name
from craftzoo.segmentation.table import Segment, Table, check_events, check_made_from
from craftzoo.skills.clusters import Rows, bags, cluster, joined
from craftzoo.skills.describer import Describer, StateDescriber, first_episodes
from craftzoo.skills.naming import skills_of, spread_names
from craftzoo.skills.projection import Projection
from craftzoo.skills.stored import Library, Row

_PROJECTED = 20_000  # about how many segments the projection is fitted to
_EVENT_WEIGHT = 2.0  # With less, a rare event is lost among segments that look alike.


class Described(NamedTuple):
    """One recording's segments, the `.npy` files of their features, and their action counts."""

    identity: Identity
    segments: list[Segment]
    paths: dict[str, Path]
    actions: Rows


@dataclass
class DescribeStep(Step[Described]):
    """Describes the `segments` of each recording, and caches the result in `folder`.

    Attributes:
        describers: By the signal that they describe. The first gives the library's vectors.
        table: The file that the segments were read from, for messages.
        identities: What that file knows about the recordings that it was made from.
    """

    describers: Mapping[str, Describer]
    table: str | Path
    segments: Table
    identities: Mapping[str, Identity]
    folder: Path
    phase = "Embedding"

    def key(self, source: Source) -> str:
        known = self.identities.get(source.name)
        spans = [(s.first, s.last, s.events) for s in self._sorted(source)]
        model = {signal: (one.key, one.settings) for signal, one in self.describers.items()}
        return digest(model, source.stamp, spans, known and known.to_json())

    def load(self, source: Source, key: str) -> Described | None:
        try:
            saved = read_json(self.folder / f"{key}.json")
            for name in saved["features"].values():
                np.load(self.folder / name, mmap_mode="r")  # It must still be whole.
            return self._described(source, saved)
        except (OSError, EOFError, *MALFORMED):
            return None

    def run(self, source: Source, advance: Advance) -> Described:
        name, segments = source.name, self._sorted(source)
        identity = identify(episode := source.open())
        known = self.identities.get(name)
        check_made_from(self.table, name, known, identity, source.location)
        if (last := max(segment.last for segment in segments)) >= len(episode):
            raise InputError(
                f"{source.location}: it has {len(episode)} frames, but one of its segments ends at "
                f"{last}. Segment this recording again."
            )
        if not (known and known.is_complete):  # Then only its events can tell another recording.
            check_events(self.table, name, segments, episode, source.location)
        saved = {
            "identity": identity.to_json(),
            "features": {
                signal: describer.keep(episode, segments, self.folder).name
                for signal, describer in self.describers.items()
            },
            "events": _events(episode, segments),
            "actions": [_action_counts(episode, segment) for segment in segments],
        }
        write_json(self.folder / f"{self.key(source)}.json", saved, cache=True)
        return self._described(source, saved)

    def _sorted(self, source: Source) -> list[Segment]:
        return sorted(self.segments[source.name], key=lambda segment: (segment.first, segment.last))

    def _described(self, source: Source, saved: Mapping[str, Any]) -> Described:
        segments = self._sorted(source)
        if not any(segment.events for segment in segments):  # The table lists none.
            pairs = zip(segments, saved["events"], strict=True)
            segments = [replace(segment, events=tuple(events)) for segment, events in pairs]
        identity = Identity.from_json(saved["identity"])
        paths = {signal: self.folder / saved["features"][signal] for signal in self.describers}
        return Described(identity, segments, paths, bags(saved["actions"]))


def _action_counts(episode: Episode, segment: Segment) -> Counter[str]:
    return Counter(
        f"{head} {action}"
        for head in (episode.action_space.heads if episode.action_space else ())
        for action in episode.actions[head][segment.first : segment.last + 1].tolist()
    )


def _events(episode: Episode, segments: Sequence[Segment]) -> list[list[str]]:
    """The events of each segment. An event shows one frame after the action that caused it."""
    frames = sorted(episode.events)
    spans = (
        frames[bisect_right(frames, s.first) : bisect_left(frames, s.last + 2)] for s in segments
    )
    return [[name for frame in span for name in episode.events[frame]] for span in spans]


def _project(paths: Sequence[Path], count: int) -> tuple[Projection, NDArray[np.float32]]:
    """The projection of the `count` segments' features in `paths`, and their vectors."""
    stride = -(-count // _PROJECTED)
    some = [np.load(path)[n % stride :: stride].copy() for n, path in enumerate(paths)]
    projection = Projection.fit(np.concatenate(some))
    return projection, np.concatenate([projection(np.load(path)) for path in paths])


def choose_describers(
    sources: Sequence[Source], by: Sequence[str], **model: Any
) -> tuple[dict[str, Describer], dict[str, Any]]:
    """The describers for these recordings, and the library's settings that stand for the first.

    `model` has the arguments of `ModelDescriber`. If they name no model and the recordings have no
    video, the state alone describes them.
    """
    episodes, checkpoint, backbone = first_episodes(sources), model["checkpoint"], model["backbone"]
    state = StateDescriber.of(episodes)
    if episodes and not (checkpoint or backbone or any(e.has_frames for e in episodes)):
        if state is None:
            raise InputError("The recordings have neither a video nor numbers to describe them by.")
        return {"state": state}, {"backbone": None, "model": state.key, "state": state.scales}
    from craftzoo.inference.backbone import DEFAULT_BACKBONE
    from craftzoo.skills.model_describer import ModelDescriber

    describers: dict[str, Describer] = {"frames": ModelDescriber(**model)}
    backbone = None if checkpoint else backbone or DEFAULT_BACKBONE
    settings = {"backbone": backbone, "model": describers["frames"].key}
    return describers | ({"state": state} if state and "state" in by else {}), settings


def group_into_skills(
    described: Mapping[str, Described],
    by: Sequence[str],
    count: int | None,
    settings: dict[str, Any],
) -> Library:
    """Cluster the segments of all recordings into `count` skills, using the signals in `by`."""
    from scipy import sparse
    from sklearn.metrics import pairwise_distances

    parts = described.values()
    rows: list[Row] = [(name, s) for name, part in described.items() for s in part.segments]
    signals = next(iter(parts)).paths
    projected = {s: _project([part.paths[s] for part in parts], len(rows)) for s in signals}
    projection, vectors = next(iter(projected.values()))
    blocks: dict[str, Rows] = {signal: found for signal, (_, found) in projected.items()}
    if (actions := sparse.vstack([part.actions for part in parts])).nnz:
        blocks["actions"] = actions
    if any(segment.events for _, segment in rows):
        blocks["events"] = _EVENT_WEIGHT * bags(dict.fromkeys(s.events or [""], 1) for _, s in rows)
    if not (used := [signal for signal in blocks if signal in by]):
        raise InputError(
            f"The recordings have no {' or '.join(by)}. Add {next(iter(blocks))} to `by`."
        )
    chosen, segments = [blocks[signal] for signal in used], [segment for _, segment in rows]
    clusters, distances = cluster(chosen, count, settings["seed"])
    labels = spread_names(segments, points := joined(chosen), clusters)
    if any(map(given_name, segments)):  # A skill is then no longer one cluster.
        for places in (np.flatnonzero(np.equal(labels, name)) for name in set(labels)):
            centre = np.asarray(points[places].mean(axis=0))
            distances[places] = pairwise_distances(points[places], centre)[:, 0]
    rows = [(f, replace(s, label=name)) for (f, s), name in zip(rows, labels, strict=True)]
    skills = skills_of(rows)
    identities = {name: part.identity for name, part in described.items()}
    lengths = {name: identity.frames for name, identity in identities.items()}
    settings = settings | {"by": used}
    return Library(skills, rows, vectors, distances, projection, lengths, settings, identities)
