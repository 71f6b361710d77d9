"""The settings that all methods share."""

from dataclasses import dataclass
from numbers import Real
from typing import Any

from craftzoo.errors import InputError
from craftzoo.limits import FRAMES

LARGEST = 1e30  # Traces are float32, and the report draws a few times the gap.

_NUMBERS: dict[str, tuple[type, int, float]] = {
    "gap": (float, 0, LARGEST),
    "gui_discount": (float, 0, 1e6),
    "mean_length": (float, 1, FRAMES),
    "min_length": (int, 1, LARGEST),
    "max_length": (int, 1, LARGEST),
}


def checked_number(name: str, value: Any, kind: type, least: int, most: float) -> Any:
    """The setting `name` as a plain `int` or `float`. NumPy's numbers cannot be saved as JSON."""
    is_number = isinstance(value, Real)
    if not (is_number and least <= value <= most and kind(value) == value):
        what = "a whole number" if kind is int else "a number"
        raise InputError(
            f"`{name}` must be {what} of {least} or more, up to {most:,.12g}, not {value!r:.40}."
        )
    return kind(value)


@dataclass(frozen=True, kw_only=True)
class Settings:
    """The arguments of `craftzoo.segment` with these names. Its docstring describes them."""

    gap: float | None = None
    mean_length: float | None = None
    events: bool = True
    skip_idle: bool = True
    gui_discount: float = 0.75
    truncate_camera: bool = True
    min_length: int | None = None
    max_length: int | None = None

    def __post_init__(self) -> None:
        for name, bounds in _NUMBERS.items():
            if (value := getattr(self, name)) is not None:
                object.__setattr__(self, name, checked_number(name, value, *bounds))
        if self.min_length and self.max_length and self.min_length > self.max_length:
            raise InputError(
                f"`min_length={self.min_length}` is more than `max_length={self.max_length}`."
            )
