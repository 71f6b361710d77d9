"""The part of a page that shows animated clips, which the reader can filter and search."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from craftzoo.segmentation.table import Segment
from craftzoo.segmentation.words.captions import plain_words


class Clip(NamedTuple):
    """A segment as a gallery shows it.

    Attributes:
        picture: An animation, as a data URI.
        nearest: The places in the gallery of the clips that look most like it, the nearest first.
        similarity: Its cosine similarity to the query, in the results of a search.
    """

    file: str
    segment: Segment
    picture: str
    nearest: Sequence[int] = ()
    similarity: float | None = None

    @property
    def words(self) -> str:
        """The text that the page's search box matches against."""
        events = dict.fromkeys(self.segment.events)
        return " ".join([self.file, self.segment.label or "", *events, *map(plain_words, events)])


def section(
    clips: Sequence[Clip], *, overview: Mapping[str, Any] | None = None, query: Clip | None = None
) -> dict[str, Any]:
    """What `gallery_section.html.jinja` needs. An `overview` describes the whole library."""
    return {
        "kind": "gallery",
        "script": "gallery.js",
        "clips": clips,
        "skills": [*dict.fromkeys(clip.segment.label for clip in clips)],
        "events": sorted({event for clip in clips for event in clip.segment.events}),
        "overview": overview,
        "query": query,
    }
