"""A method with its settings: everything but the predictor that decides where cuts fall."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from numbers import Real
from typing import Any

from craftzoo.errors import InputError
from craftzoo.limits import FRAMES
from craftzoo.segmentation.catalogue import KINDS, AnyDetector
from craftzoo.segmentation.detector import Cut, Detection
from craftzoo.segmentation.pruning import prune
from craftzoo.segmentation.table import Segment
from craftzoo.suggestions import check_keys

PAPER_GAP = 18.0
LABELLED_GAP = 17.0  # The authors' gap for actions from the inverse dynamics model.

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
            f"--{name} must be {what} of {least} or more, up to {most:,.12g}, not {value!r:.40}."
        )
    return kind(value)


@dataclass(frozen=True, kw_only=True)
class Method:
    """The arguments of `craftzoo.segment` with these names. It describes each of them."""

    name: str = "sbd"
    gap: float | None = None
    mean_length: float | None = None
    events: bool = True
    skip_idle: bool = True
    gui_discount: float = 0.75
    truncate_camera: bool = True
    min_length: int | None = None
    max_length: int | None = None

    def __post_init__(self) -> None:
        check_keys([self.name], KINDS, noun="method")
        for name, bounds in _NUMBERS.items():
            if (value := getattr(self, name)) is not None:
                object.__setattr__(self, name, checked_number(name, value, *bounds))
        if self.min_length and self.max_length and self.min_length > self.max_length:
            raise InputError(
                f"--min_length {self.min_length} is more than --max_length {self.max_length}."
            )
        if self.gap is not None and self.mean_length is not None and self.name != "sbd-plus":
            raise InputError("--mean_length chooses the gap. Give it or --gap, not both.")
        if self.gap is not None and not self.has_gap:
            raise InputError(f"The method {self.name} has no threshold. Leave out --gap.")
        if self.needs("events") and not self.events:
            raise InputError(
                "The method events cuts at the log's events alone. Leave out --events false, or "
                "choose another method."
            )

    @property
    def threshold(self) -> float:
        return PAPER_GAP if self.gap is None else self.gap

    @property
    def detector(self) -> AnyDetector:
        return KINDS[self.name].build(self)

    @property
    def has_gap(self) -> bool:
        return KINDS[self.name].has_gap

    @property
    def needs_predictor(self) -> bool:
        return self.needs("predictor")

    def needs(self, signal: str) -> bool:
        return signal in KINDS[self.name].needs

    def uses(self, signal: str) -> bool:
        return self.needs(signal) or signal in KINDS[self.name].likes

    def segments(self, detection: Detection, labels: Sequence[Segment] = ()) -> list[Segment]:
        """Prune the cuts if limits are set, and describe the segments between them."""
        if detection.end == 0:
            return []
        cuts = prune(detection.cuts, detection.end, self.min_length, self.max_length)
        starts = [0, *(cut.frame for cut in cuts)]
        events: list[list[str]] = [[] for _ in starts]
        for frame, names in sorted(detection.events.items()):
            # An event shows one frame after the action that brought it about.
            events[bisect_right(starts, max(frame - 1, 0)) - 1].extend(names)
        return [
            Segment(first, cut.frame - 1, cut.reason, _rounded(cut.surprise), tuple(names), label)
            for first, cut, names, label in zip(
                starts,
                [*cuts, Cut(detection.end, "end")],
                events,
                _main_labels([*starts, detection.end], labels),
                strict=True,
            )
        ]


def _main_labels(edges: Sequence[int], labels: Sequence[Segment]) -> list[str | None]:
    """Between each two `edges`, the label that most frames have."""
    if not labels:
        return [None] * (len(edges) - 1)
    by_frame: list[str | None] = [None] * edges[-1]
    for named in labels:
        by_frame[named.first : named.last + 1] = [named.label] * len(named)
    return [Counter(by_frame[start:stop]).most_common(1)[0][0] for start, stop in pairwise(edges)]


def _rounded(surprise: float | None) -> float | None:
    return None if surprise is None else round(surprise, 3)
