"""The figures that describe a segmented corpus."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from math import log
from typing import Any

import numpy as np

from craftzoo.corpus.inputs import Failure
from craftzoo.inference.segmenting.results import Recording
from craftzoo.segmentation.method import Method

FORMAT = 1
SUMMARY_NAME = "summary.json"
QUANTILES = {"min": 0, "p10": 0.1, "p25": 0.25, "median": 0.5, "p75": 0.75, "p90": 0.9, "max": 1}
_NEAR_CHANCE = 0.9
_LENGTH_TOLERANCE = 0.1


def summarise(
    recordings: Sequence[Recording],
    failures: Sequence[Failure],
    method: Method,
    heads: Mapping[str, int],
    target_length: float | None,
    gap: float | None,
    evidence: Mapping[str, Any],
) -> dict[str, Any]:
    """The contents of `summary.json`. `heads` has the choices of each head that was scored."""
    segments = [segment for recording in recordings for segment in recording.segments]
    lengths = np.array([len(segment) for segment in segments] or [0])
    scored = sum(recording.scored for recording in recordings)
    losses = {
        head: {
            "loss": sum(r.head_loss[head] * r.scored for r in recordings if r.scored) / scored,
            "chance": log(choices),
        }
        for head, choices in heads.items()
        if scored
    }

    warnings = []
    # Every head must fail: some training leaves the camera's untrained on frames where it is still.
    if losses and all(head["loss"] > _NEAR_CHANCE * head["chance"] for head in losses.values()):
        warnings.append(
            "The checkpoint does not fit these recordings: it predicts their actions about as well "
            "as chance, or worse, so its surprise says little about skills. Check that it was "
            "trained on this game, and that the logs belong to the videos."
        )
    if method.needs_predictor and scored and not any(s.reason == "surprise" for s in segments):
        warnings.append(
            f"Surprise made no cut at a gap of {gap:g} nats, so the segments owe nothing to the "
            "checkpoint. For cuts by surprise, give a lower --gap or a shorter --mean_length."
        )
    if target_length and abs(lengths.mean() / target_length - 1) > _LENGTH_TOLERANCE:
        warnings.append(
            f"The mean length is {lengths.mean():.1f} frames, not the {target_length:g} asked for. "
            "Events, length limits and the ends of recordings cut at any gap, and a few segments "
            "allow only a few means."
        )
    return {
        "format": FORMAT,
        "recordings": len(recordings),
        "failed": len(failures),
        "frames": sum(recording.frames for recording in recordings),
        "hours": sum(recording.seconds for recording in recordings) / 3600,
        "segments": len(segments),
        "mean_length": float(lengths.mean()),
        "length_quantiles": {
            name: int(np.quantile(lengths, share, method="nearest"))
            for name, share in QUANTILES.items()
        },
        "reasons": dict(Counter(segment.reason for segment in segments).most_common()),
        "heads": losses,
        "method": asdict(method) | {"gap": gap if method.has_gap else None},
        "evidence": dict(evidence),
        "warnings": warnings + [text for recording in recordings for text in recording.warnings],
    }
