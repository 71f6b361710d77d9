"""The tokens that are added to a language model, and their order in a sequence."""

from collections.abc import Sequence
from itertools import accumulate, pairwise
from typing import NamedTuple

_MARKERS = 4


class Turn(NamedTuple):
    """What the model writes on seeing a frame: a thought's token ids, and a behaviour's digits."""

    thought: Sequence[int]
    digits: Sequence[int]


class Layout:
    """Lays out a sequence as `instruction, memory, (observation, thought, behaviour), ...`

    After the text's ids come four markers, and then an id for each value of each digit.

    Args:
        words: How many ids are text.
        levels: The FSQ levels of the behaviour tokenizer.
        views: The number of tokens in an observation. Each has the id of the observation marker.
    """

    def __init__(self, words: int, levels: Sequence[int], views: int) -> None:
        self.words, self.views = words, views
        self.instruction, self.memory, self.observation, self.behaviour = range(
            words, words + _MARKERS
        )
        edges = list(accumulate(levels, initial=words + _MARKERS))
        self.digits = [range(*pair) for pair in pairwise(edges)]
        self.size = edges[-1]

    def sequence(
        self, instruction: Sequence[int], memory: Sequence[int], turns: Sequence[Turn]
    ) -> list[int]:
        ids = [self.instruction, *instruction, self.memory, *memory]
        for thought, digits in turns:
            ids += [*[self.observation] * self.views, *thought, self.behaviour]
            ids += [place[digit] for place, digit in zip(self.digits, digits, strict=True)]
        return ids

    def turn(self, written: Sequence[int]) -> Turn:
        """The turn that the ids after an observation begin with."""
        end = written.index(self.behaviour)
        pairs = zip(self.digits, written[end + 1 :], strict=False)
        return Turn(tuple(written[:end]), tuple(place.index(token) for place, token in pairs))
