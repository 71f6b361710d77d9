"""How library code reports the progress of a long job to its caller."""

import sys
import time
from collections.abc import Callable

Progress = Callable[[str, float, float], None]
"""Called with the name of a phase, the work done in it, and its total."""

_LOG_EVERY = 30.0  # seconds


def silent(phase: str, done: float, total: float) -> None:
    """The default `Progress`."""


class ProgressLines:
    """A `Progress` for log files: it prints a line at most once in `every` seconds."""

    def __init__(self, every: float = _LOG_EVERY) -> None:
        self._every = every
        self._shown: dict[str, tuple[float, float]] = {}

    def __call__(self, phase: str, done: float, total: float) -> None:
        share = min(done / total, 1.0) if total else 1.0
        when, shown = self._shown.get(phase, (-self._every, -1.0))
        if share != shown and (share == 1 or time.monotonic() - when >= self._every):
            self._shown[phase] = time.monotonic(), share
            print(f"{phase}: {share:.0%}", file=sys.stderr, flush=True)
