"""The figures that describe a segmented corpus."""

from collections import Counter
from collections.abc import Sequence
from math import e, log, tau
from typing import Any

import numpy as np

from craftzoo.actions.space import ActionSpace
from craftzoo.errors import InputError
from craftzoo.inference.segmenting.cutter import Cutter
from craftzoo.inference.segmenting.results import Recording
from craftzoo.inference.segmenting.signal_reader import SignalReader
from craftzoo.segmentation.calibration import mean
from craftzoo.segmentation.detector import Detector, OnlineDetector
from craftzoo.segmentation.methods import describe, name_of
from craftzoo.segmentation.settings import LARGEST, checked_number

FORMAT = 1
SUMMARY_NAME = "summary.json"
QUANTILES = {"min": 0, "p10": 0.1, "p25": 0.25, "median": 0.5, "p75": 0.75, "p90": 0.9, "max": 1}
_NEAR_CHANCE = 0.9
_LENGTH_TOLERANCE = 0.1
_SWEEP_FACTORS = (1 / 4, 1 / 2, 0.7, 1.4, 2, 4)  # of the gap in use


def summarise(
    recordings: Sequence[Recording], failed: int, reader: SignalReader, cutter: Cutter
) -> dict[str, Any]:
    """The contents of `summary.json`."""
    detector, gap = reader.detector, cutter.gap
    chances = _chance_losses(reader.predictor.space) if reader.predictor else {}
    segments = [segment for recording in recordings for segment in recording.segments]
    lengths = [len(segment) for segment in segments]
    scored = sum(recording.scored for recording in recordings)
    losses = {
        head: {
            "loss": sum(r.head_loss[head] * r.scored for r in recordings if r.scored) / scored,
            "chance": chance,
        }
        for head, chance in chances.items()
        if scored
    }

    warnings = list(reader.labels.warnings) if reader.labels else []
    # Every head must fail: some training leaves the camera's untrained on frames where it is still.
    if losses and all(head["loss"] > _NEAR_CHANCE * head["chance"] for head in losses.values()):
        warnings.append(
            "The checkpoint does not fit these recordings: it predicts their actions about as well "
            "as chance, or worse, so its surprise says little about skills. Check that it was "
            "trained on this game, and that the logs belong to the videos."
        )
    is_online = isinstance(detector, OnlineDetector) and detector.has_gap
    if is_online and scored and all(s.reason in ("event", "length", "end") for s in segments):
        warnings.append(
            f"Surprise made no cut at a gap of {gap:g} nats, so the segments owe nothing to the "
            "checkpoint. For cuts by surprise, give a lower `gap` or a shorter `mean_length`."
        )
    average = sum(lengths) / max(len(lengths), 1)
    target = gap is not None and detector.settings.gap is None and detector.settings.mean_length
    if target and abs(average / target - 1) > _LENGTH_TOLERANCE:
        warnings.append(
            f"The mean length is {average:.1f} frames, not the {target:g} asked for. "
            "No gap comes closer: events, length limits and the ends of recordings always cut, and "
            "a small corpus allows only a few mean lengths."
        )
    evidence = dict(cutter.findings)
    if detector.reads("features"):
        backbone = reader.models.get("backbone", {}).get("name")
        evidence["features"] = "checkpoint" if reader.predictor else backbone
    return {
        "format": FORMAT,
        "recordings": len(recordings),
        "failed": failed,
        "frames": sum(recording.frames for recording in recordings),
        "hours": sum(recording.seconds for recording in recordings) / 3600,
        "segments": len(segments),
        "mean_length": average,
        "length_quantiles": _quantiles(lengths, *QUANTILES),
        "reasons": dict(Counter(segment.reason for segment in segments).most_common()),
        "heads": losses,
        "method": describe(detector) | {"gap": gap if detector.has_gap else None},
        "evidence": evidence,
        "warnings": warnings + [text for recording in recordings for text in recording.warnings],
        **reader.models,
    }


def _chance_losses(space: ActionSpace) -> dict[str, float]:
    """The loss of a uniform choice, or of a Gaussian with a continuous head's own spread."""
    return {h: log(space.heads[h]) if h in space.heads else log(tau * e) / 2 for h in space.names}


def check_sweep(sweep: bool | Sequence[float], detector: Detector) -> list[float]:
    """The gaps that were asked for by number."""
    if sweep and not detector.has_gap:
        raise InputError(f"The method {name_of(detector)} has no threshold. Leave out `sweep`.")
    gaps = [] if isinstance(sweep, bool) else list(sweep)
    return [checked_number("sweep", gap, float, 0, LARGEST) for gap in gaps]


def sweep_gaps(cutter: Cutter, gaps: Sequence[float]) -> list[dict[str, float]]:
    """The lengths at the gap in use and at each of `gaps`, or by default at six around it."""
    assert cutter.gap is not None
    around = [min(float(f"{cutter.gap * factor:.3g}"), LARGEST) for factor in _SWEEP_FACTORS]
    rows = []
    for gap in sorted({cutter.gap, *(gaps or around)}):
        lengths = cutter.lengths(gap)
        quantiles = _quantiles(lengths, "p10", "median", "p90")
        rows.append({"gap": gap, "segments": len(lengths), "mean": mean(lengths), **quantiles})
    return rows


def _quantiles(lengths: Sequence[int], *names: str) -> dict[str, int]:
    values = np.quantile(lengths or [0], [QUANTILES[name] for name in names], method="nearest")
    return dict(zip(names, map(int, values), strict=True))
