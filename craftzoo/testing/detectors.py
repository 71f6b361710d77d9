"""The contract of a `Detector`."""

import json
import pickle
from collections.abc import Sequence
from copy import deepcopy
from dataclasses import replace

import numpy as np

from craftzoo.actions import CRAFTER
from craftzoo.errors import InputError
from craftzoo.segmentation.detector import Detection, Detector, Signals, as_detection
from craftzoo.segmentation.methods import make_detector
from craftzoo.segmentation.table import Segment

_LENGTHS = (240, 97, 2, 1)
_GAPS = (0.5, 1000.0)


def check_detector(detector: Detector | str, recordings: Sequence[Signals] | None = None) -> None:
    """Fit and run a detector as `craftzoo.segment` would, and check its answers.

    It must work with only the signals that it `needs`, give whole frame numbers, give the same cuts
    each time, leave the signals unchanged, and cut no more often at a much larger gap.

    Args:
        detector: An instance, or a name as for `method`.
        recordings: What to try it on. By default, four made-up recordings of 1 to 240 frames.

    Raises:
        AssertionError: It breaks the contract. The message says how.
    """
    try:
        detector = make_detector(detector)
    except InputError as error:
        raise AssertionError(str(error)) from error
    full = recordings or [_made_up(length) for length in _LENGTHS]
    name = type(detector).__name__
    for listed in dict.fromkeys([(*detector.needs, *detector.uses), detector.needs]):
        try:
            _check(deepcopy(detector), [_only(listed, deepcopy(signals)) for signals in full])
        except AssertionError as error:
            raise AssertionError(f"{name}: {error}") from error
        except Exception as error:
            raise AssertionError(
                f"{name} raised {error!r} when it was given only the signals {list(listed)}. Check "
                "its `needs`, and that it handles very short recordings and returns whole numbers."
            ) from error


def _check(detector: Detector, sample: Sequence[Signals]) -> None:
    before = pickle.dumps(sample)
    detector.fit(sample)
    json.dumps(detector.findings())
    for signals in sample:
        counts = []
        for gap in _GAPS if detector.has_gap else [None]:
            at_gap = detector.configured(gap=gap, events=signals.action_space is not None)
            found, again = (as_detection(at_gap.detect(signals), signals) for _ in range(2))
            assert found.cuts == again.cuts, "two calls on one recording gave different cuts."
            _check_detection(found, signals)
            if gap is not None:
                same = at_gap.prepare(signals)(gap).cuts == found.cuts
                assert same, "`prepare` and `detect` gave different cuts."
            counts.append(len(found.cuts))
        assert counts[0] >= counts[-1], "a larger gap gave more cuts."
    assert pickle.dumps(sample) == before, "it changed the signals that it was given."


def _check_detection(found: Detection, signals: Signals) -> None:
    frames = [cut.frame for cut in found.cuts]
    inside = sorted({frame for frame in frames if 0 < frame < found.end})
    assert frames == inside, "a Detection's cuts must increase, and lie between 0 and its end."
    assert found.end <= signals.length, "a Detection ends after its recording."
    assert all(isinstance(cut.reason, str) for cut in found.cuts), "a cut's reason is no string."
    is_shaped = found.trace is None or found.trace.shape == (signals.length, 2)
    assert is_shaped, "a Detection's trace must have the shape (length, 2)."


def _made_up(length: int) -> Signals:
    """Skills of 12 frames, each with its own action and look, a pause, and an event at its end."""
    frames = np.arange(length)
    skill, idle, starts = frames // 12 % 5, frames % 12 >= 9, frames % 12 == 0
    return Signals(
        length,
        frames,
        {frame: (f"event_{skill[frame]}",) for frame in range(12, length, 12)},
        name=f"{length}.mp4",
        action_space=CRAFTER,
        actions={"action": np.where(idle, 0, skill + 1)},
        idle=idle,
        gui=np.zeros(length, np.bool_),
        rewards=(frames % 12 == 11).astype(np.float32),
        features=np.eye(5, dtype=np.float32)[skill],
        state=np.column_stack([np.cumsum(~idle * skill), np.cumsum(~idle)]).astype(np.float32),
        state_names=("x", "y"),
        thumbnails=np.eye(48, dtype=np.float32)[skill],
        motion=np.eye(64, dtype=np.float32)[skill] * ~idle[:, None],
        losses=np.where(starts, 6, 0.2).astype(np.float32),
        labels=[Segment(start, min(start + 12, length) - 1) for start in range(0, length, 12)],
    )


def _only(listed: Sequence[str], signals: Signals) -> Signals:
    """`signals` without those that are not `listed`. A log gives actions and events together."""
    if not {"actions", "events", "predictor"} & {*listed}:
        signals = replace(signals, action_space=None, actions={}, events={}, idle=None, gui=None)
    if "state" not in listed:
        signals = replace(signals, state=None, state_names=())
    if "motion" not in listed:
        signals = replace(signals, thumbnails=None, motion=None)
    return replace(
        signals,
        rewards=signals.rewards if "rewards" in listed else None,
        features=signals.features if "features" in listed else None,
        losses=signals.losses if "predictor" in listed else None,
        labels=signals.labels if "labels" in listed else (),
    )
