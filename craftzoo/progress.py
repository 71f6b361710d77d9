"""How library code tells its caller where a long job stands, without printing."""

from collections.abc import Callable

Progress = Callable[[str, float, float], None]
"""Called with the name of a phase, the work done in it, and its total."""


def silent(phase: str, done: float, total: float) -> None:
    """The default `Progress`."""
