"""The instruction, memory and thoughts of an episode, written from its events by templates."""

from collections.abc import Iterable, Mapping
from typing import Any

from craftzoo.errors import InputError
from craftzoo.recordings.episode import Events
from craftzoo.segmentation.words.captions import Captions, plain_words


def final_goal(events: Events) -> tuple[int, str] | None:
    """The step and name of the last event to happen for the first time: what the play led up to."""
    firsts = {name: step for step in sorted(events, reverse=True) for name in events[step]}
    return max(((step, name) for name, step in firsts.items()), default=None)


class Narrator:
    """Words events. The templates are those of `Captions`.

    Args:
        instructions: The `templates` and `phrases` for an episode's goal. Training draws from them.
        thought: For the event that comes next.
        memory: For each event that has happened.
        memory_length: How many events the memory holds. It lists each once, in the order in which
            they first happened, and drops the oldest.
    """

    def __init__(
        self,
        *,
        instructions: Mapping[str, Any] | None = None,
        thought: str = "{event}",
        memory: str = "{event}",
        memory_length: int = 16,
    ) -> None:
        given = instructions or {}
        if not isinstance(given, Mapping) or given.keys() - {"templates", "phrases"}:
            raise InputError(f"The instructions are {instructions!r}. Give templates and phrases.")
        if memory_length < 0:
            raise InputError(f"The memory_length is {memory_length}. Make it 0 or more.")
        self._instructions = Captions(**given)
        self._thought, self._memory = Captions(templates=[thought]), Captions(templates=[memory])
        self._memory_length = memory_length

    def instructions(self, goal: str) -> list[str]:
        return _worded(self._instructions, goal)

    def thought(self, event: str) -> str:
        return _worded(self._thought, event)[0]

    def memory(self, events: Iterable[str]) -> str:
        """What `events`, in the order of time, leave to remember."""
        distinct = list(dict.fromkeys(events))
        kept = distinct[max(len(distinct) - self._memory_length, 0) :]
        return ", ".join(_worded(self._memory, event)[0] for event in kept)

    def texts(self, events: Iterable[str]) -> list[str]:
        """Everything that it can say of each of `events`."""
        return [
            text
            for event in events
            for text in (*self.instructions(event), self.thought(event), self.memory([event]))
        ]


def _worded(captions: Captions, event: str) -> list[str]:
    return captions(event) or [plain_words(event)]
