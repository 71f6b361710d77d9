"""From the `method` that a user gives to a detector with checked settings, and back to a name."""

from dataclasses import asdict
from inspect import isabstract, signature
from typing import Any

from craftzoo.errors import InputError
from craftzoo.plugins import find_class, registered
from craftzoo.segmentation.catalogue import DETECTORS
from craftzoo.segmentation.detector import SIGNALS, Detector, OnlineDetector
from craftzoo.suggestions import check_keys


def detector_class(method: str) -> type[Detector]:
    """The class for a short name, an entry point or a path such as `mine.Pauses`."""
    found: type[Detector] = find_class(method, "detector", DETECTORS, Detector)
    if isabstract(found):
        raise InputError(f"{method} must define {min(found.__abstractmethods__)}().")
    return found


def make_detector(method: str | Detector, **settings: Any) -> Detector:
    """A copy of the detector, with the shared `settings`. Settings that it ignores are refused."""
    if isinstance(method, str):
        kind = detector_class(method)
        try:
            signature(kind).bind()
        except TypeError as error:
            raise InputError(f"{method} is {error}. Give `method` an instance of it.") from error
        method = kind()
    if not isinstance(method, Detector):
        raise InputError(f"`method` must be a name or an instance of a Detector, not {method!r}.")
    detector, name = method.configured(**settings), name_of(method)
    check_keys([*detector.needs, *detector.uses], SIGNALS, noun="signal")
    gap, length = detector.settings.gap, detector.settings.mean_length
    if isinstance(detector, OnlineDetector) and "predictor" not in detector.needs:
        raise InputError(f'{name} is an OnlineDetector, so its needs must include "predictor".')
    if gap is not None and length is not None and not detector.reads_mean_length:
        raise InputError("`mean_length` chooses the gap. Give it or `gap`, not both.")
    if gap is not None and not detector.has_gap:
        raise InputError(f"The method {name} has no threshold. Leave out `gap`.")
    if isinstance(detector, OnlineDetector) and detector.is_resized:
        raise InputError(f"The method {name} has no threshold to tune. Leave out `mean_length`.")
    if "events" in detector.needs and not detector.settings.events:
        raise InputError(
            f"The method {name} needs the log's events. Leave out `events=False`, or choose "
            "another `method`."
        )
    return detector


def name_of(detector: Detector) -> str:
    """The short name of the detector's class if it has one, and otherwise `module.Class`."""
    path = f"{type(detector).__module__}.{type(detector).__qualname__}"
    known = registered("detector", DETECTORS)
    return next((name for name in known if known[name].replace(":", ".") == path), path)


def describe(detector: Detector) -> dict[str, Any]:
    """The `method` entry of `summary.json`. `own` has the constructor's plain settings."""
    own = {
        name: value
        for name in signature(type(detector)).parameters
        if isinstance(value := getattr(detector, name, None), int | float | str)
    }
    signals = {"needs": list(detector.needs), "uses": list(detector.uses)}
    return {"name": name_of(detector), **asdict(detector.settings), **signals, "own": own}
