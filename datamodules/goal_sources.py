"""Where a segment's goal comes from: the clip that ends it, or the instruction that was given."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from craftzoo.datamodules.base import Indices
from craftzoo.datamodules.embeddings import Embeddings
from craftzoo.recordings.episode import Episode


@dataclass(frozen=True)
class ClipGoals:
    """The feature of the clip that ends on the frame after a segment's last action."""

    embeddings: Embeddings

    @property
    def width(self) -> int:
        return self.embeddings.width

    def goals(self, episode: Episode, segments: Indices) -> NDArray[np.float32]:
        """The goal of each `(first, stop)` pair, `(S, G)`."""
        return self.embeddings.video(episode.name, segments[:, 1].clip(max=len(episode) - 1))

    def skills(self, episode: Episode, segments: Indices) -> list[str]:
        """The events that each segment ends with."""
        return [" ".join(episode.events.get(stop, ())) for stop in segments[:, 1].tolist()]


@dataclass(frozen=True)
class TextGoals:
    """The model's own goal for the instruction that a segment lies in."""

    by_text: Mapping[str, NDArray[np.float32]]

    @property
    def width(self) -> int:
        return len(next(iter(self.by_text.values())))

    def goals(self, episode: Episode, segments: Indices) -> NDArray[np.float32]:
        return np.stack([self.by_text[text] for text in self.skills(episode, segments)])

    def skills(self, episode: Episode, segments: Indices) -> list[str]:
        firsts, _, texts = zip(*sorted(episode.instructions), strict=True)
        return [texts[place] for place in np.searchsorted(firsts, segments[:, 0], side="right") - 1]


GoalSource = ClipGoals | TextGoals


def instructed_spans(episode: Episode, within: list[tuple[int, int]] | None) -> Indices:
    """`(first, stop)` of each instruction, or of its parts that lie `within` such pairs."""
    told = np.array([(first, last + 1) for first, last, _ in episode.instructions]).reshape(-1, 2)
    kept = np.array(within or [(0, len(episode))])
    firsts = np.maximum(told[:, :1], kept[:, 0])
    stops = np.minimum(told[:, 1:], kept[:, 1])
    return np.column_stack([firsts[firsts < stops], stops[firsts < stops]]).astype(np.int64)
