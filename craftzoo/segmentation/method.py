"""A method with its settings: everything but the predictor that decides where cuts fall."""

from bisect import bisect_right
from collections.abc import Callable
from dataclasses import dataclass
from math import inf
from numbers import Real

from craftzoo.errors import InputError
from craftzoo.segmentation.baselines import EventsAlone, FixedLength
from craftzoo.segmentation.detector import Cut, Detection, Detector, PredictiveDetector
from craftzoo.segmentation.pruning import prune
from craftzoo.segmentation.sbd import SBD
from craftzoo.segmentation.table import Segment
from craftzoo.segmentation.upstream import UpstreamSBD

PAPER_GAP = 18.0
LABELLED_GAP = 17.0  # The authors' gap for actions from the inverse dynamics model.
FIXED_LENGTH = 128

_DETECTORS: dict[str, Callable[["Method"], Detector | PredictiveDetector]] = {
    "sbd": lambda method: SBD(method.threshold, method.events),
    "sbd-upstream": lambda method: UpstreamSBD(method.threshold, method.events),
    "events": lambda method: EventsAlone(),
    "fixed": lambda method: FixedLength(round(method.mean_length or FIXED_LENGTH)),
}
METHODS = tuple(_DETECTORS)
_NUMBERS: dict[str, tuple[type, int]] = {
    "gap": (float, 0),
    "gui_discount": (float, 0),
    "mean_length": (float, 1),
    "min_length": (int, 1),
    "max_length": (int, 1),
}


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
        if self.name not in METHODS:
            raise InputError(f"Unknown method {self.name!r}. Choose one of: {', '.join(METHODS)}.")
        for name, (kind, least) in _NUMBERS.items():
            if (value := getattr(self, name)) is None:
                continue
            if not (
                isinstance(value, Real) and least <= float(value) < inf and kind(value) == value
            ):
                what = "a whole number" if kind is int else "a number"
                raise InputError(f"--{name} must be {what} of {least} or more, not {value!r}.")
            object.__setattr__(self, name, kind(value))  # NumPy's numbers cannot be saved as JSON.
        if self.min_length and self.max_length and self.min_length > self.max_length:
            raise InputError(
                f"--min_length {self.min_length} is more than --max_length {self.max_length}."
            )
        if self.gap is not None and self.mean_length is not None:
            raise InputError("--mean_length chooses the gap. Give it or --gap, not both.")
        if self.gap is not None and not self.needs_predictor:
            raise InputError(f"The method {self.name} has no threshold. Leave out --gap.")
        if self.name == "events" and (self.mean_length is not None or not self.events):
            raise InputError(
                "The method events cuts at the log's events alone. Leave out --mean_length and "
                "--events false, or choose another method."
            )

    @property
    def threshold(self) -> float:
        return PAPER_GAP if self.gap is None else self.gap

    @property
    def detector(self) -> Detector | PredictiveDetector:
        return _DETECTORS[self.name](self)

    @property
    def needs_predictor(self) -> bool:
        return isinstance(self.detector, PredictiveDetector)

    def segments(self, detection: Detection) -> list[Segment]:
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
            Segment(first, cut.frame - 1, cut.reason, _rounded(cut.surprise), tuple(names))
            for first, cut, names in zip(
                starts, [*cuts, Cut(detection.end, "end")], events, strict=True
            )
        ]


def _rounded(surprise: float | None) -> float | None:
    return None if surprise is None else round(surprise, 3)
