"""Choosing the segments that a page shows, and filming them."""

from collections.abc import Sequence
from dataclasses import asdict
from itertools import zip_longest

from craftzoo.io.urls import without_secrets
from craftzoo.progress import Progress
from craftzoo.recordings.episode import Episode
from craftzoo.reports.clips import segment_clip
from craftzoo.reports.gallery import Clip
from craftzoo.reports.pictures import (
    data_uri,
)
from craftzoo.reports.previews import spread
from craftzoo.segmentation.table import Segment
from craftzoo.skills.stored import Library

_NEIGHBOURS = 12


def sample(library: Library, most: int) -> list[int]:
    """Choose indices in `library.rows` that cover every skill and event, alternating skills."""
    members = [library.members(skill) for skill in library.skills]
    share = -(-most // len(members))
    turns = _in_turns([spread(places, share) for places in members]) + _in_turns(members)
    examples = {event: p for p in reversed(turns) for event in library.rows[p][1].events}
    chosen = set([*dict.fromkeys([*turns[: len(members)], *examples.values(), *turns])][:most])
    return _in_turns([[place for place in places if place in chosen] for places in members])


def _in_turns(lists: Sequence[Sequence[int]]) -> list[int]:
    return [place for turn in zip_longest(*lists) for place in turn if place is not None]


def film(library: Library, places: Sequence[int], progress: Progress) -> list[Clip]:
    """A clip for each of `places`, with the positions of its nearest neighbours among them."""
    vectors = library.vectors[list(places)]
    nearest = {
        place: (-(vectors @ vector)).argsort(kind="stable")[:_NEIGHBOURS].tolist()
        for place, vector in zip(places, vectors, strict=True)
    }
    clips: dict[int, Clip] = {}
    for name, group in library.by_recording(places):
        episode = library.episode(name)
        for place in group:
            segment = library.rows[place][1]
            clips[place] = Clip(name, segment, picture(episode, segment), nearest[place])
            progress("Filming", len(clips), len(places))
    return [clips[place] for place in places]


def overview(library: Library, **more: object) -> dict[str, object]:
    """What the top of a gallery says about the whole library."""
    return {
        "skills": [asdict(skill) for skill in library.skills],
        "segments": len(library.rows),
        "recordings": len(library.lengths),
        "settings": without_secrets(library.settings),
        **more,
    }


def picture(episode: Episode, segment: Segment) -> str:
    """The segment's `segment_clip`, in a data URI."""
    return data_uri("image/webp", segment_clip(episode, segment.first, segment.last))
