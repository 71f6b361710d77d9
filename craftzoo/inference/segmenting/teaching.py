"""The `examples` and `learnt` of `segment`: saving and loading, and what to mark next."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from statistics import fmean

from craftzoo.errors import InputError
from craftzoo.inference.segmenting.results import Recording
from craftzoo.io.ownership import move_aside
from craftzoo.io.urls import without_secrets
from craftzoo.segmentation.detector import Detector
from craftzoo.segmentation.detectors.plus.detector import SBDPlus

LEARNT_NAME = "learnt.safetensors"
_SUGGESTED = 5

Models = Mapping[str, Mapping[str, str]]
"""The name and the weights' digest of each model that gives signals, by its role."""


def load_learnt(place: str | Path) -> tuple[SBDPlus, Models]:
    """The detector in a file, or in the folder of a run, and the models that it learnt with."""
    from craftzoo.segmentation.examples.stored import read_learnt

    path = Path(place).expanduser()
    return read_learnt(path / LEARNT_NAME if path.is_dir() else path)


def save_learnt(folder: Path, detector: Detector, models: Models) -> None:
    """Only `sbd-plus` has a format. A detector of the user's own saves itself."""
    if type(detector) is SBDPlus:
        from craftzoo.segmentation.examples.stored import write_learnt

        write_learnt(folder / LEARNT_NAME, detector, without_secrets(dict(models)))


def set_aside_learnt(folder: Path) -> None:
    """It is kept, because the examples that taught it may be gone."""
    if (path := folder / LEARNT_NAME).exists():
        move_aside(path, "this run has no examples")


def check_same_models(place: object, then: Models, now: Models) -> None:
    """Features and losses from other weights have the right shape, but mean something else."""
    for role in ("checkpoint", "backbone"):
        if then.get(role, {}).get("weights") != now.get(role, {}).get("weights"):
            way_out = (
                f"Give `{role}` {then[role]['name']}" if role in then else f"Leave out `{role}`"
            )
            raise InputError(f"{place}: it was learnt with another {role}, or none. {way_out}.")


def worth_marking(recordings: Sequence[Recording]) -> list[str]:
    """The unmarked recordings with the least certain cuts."""
    certainty = {}
    for recording in recordings:
        if not any(segment.reason == "label" for segment in recording.segments):
            values = [s.confidence for s in recording.segments if s.confidence is not None]
            certainty[recording.file] = fmean(values or [0.5])
    return sorted(certainty, key=certainty.__getitem__)[:_SUGGESTED]
