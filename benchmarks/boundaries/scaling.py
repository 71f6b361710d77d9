"""How much longer each method takes for ten times the frames. A linear one takes about 10 times.

    python -m benchmarks.boundaries.scaling

The recording is made up: skills of about 40 frames, each with its own actions, state and features.
The time is that of cutting it at the gap that gives this length, once the method has been fitted
to its start. Decoding and encoding frames are left out.
"""

from argparse import ArgumentParser
from functools import partial

import numpy as np

from benchmarks.boundaries.cells import markdown
from benchmarks.common import machine, timed
from craftzoo.actions import CRAFTER
from craftzoo.errors import InputError
from craftzoo.segmentation.calibration import find_gap
from craftzoo.segmentation.catalogue import DETECTORS
from craftzoo.segmentation.detector import Detector, Signals, as_detection
from craftzoo.segmentation.methods import make_detector
from craftzoo.segmentation.table import Segment

LENGTH, SKILLS, FACTOR = 40, 8, 10


def made_up(frames: int) -> Signals:
    random = np.random.default_rng(0)
    starts = np.cumsum(random.integers(LENGTH // 2, 3 * LENGTH // 2, frames))
    starts = starts[starts < frames]
    changes = np.bincount(starts, random.integers(1, SKILLS, len(starts)), frames)
    skill = np.cumsum(changes).astype(int) % SKILLS

    def noisy(width: int) -> np.ndarray:
        values = random.normal(size=(SKILLS, width))[skill] + random.normal(0, 0.3, (frames, width))
        return values.astype(np.float32)

    features, is_slip = noisy(128), random.random(frames) < 0.1
    return Signals(
        frames,
        np.arange(frames),
        {frame: (f"skill_{skill[frame]}",) for frame in starts.tolist()},
        action_space=CRAFTER,
        actions={"action": np.where(is_slip, random.integers(17, size=frames), skill + 1)},
        idle=np.zeros(frames, np.bool_),
        gui=np.zeros(frames, np.bool_),
        rewards=(changes > 0).astype(np.float32),
        features=features / np.linalg.norm(features, axis=1, keepdims=True),
        losses=np.where(changes > 0, 6, random.random(frames)).astype(np.float32),
        labels=[Segment(start, start) for start in starts.tolist()],
        state=noisy(8),
        state_names=tuple("abcdefgh"),
    )


def fitted(method: str, signals: Signals) -> Detector:
    detector = make_detector(method, mean_length=LENGTH)
    detector.fit([signals])
    if not detector.has_gap:
        return detector
    cut = detector.prepare(signals)
    gap = find_gap(lambda gap: signals.length / (len(cut(gap).cuts) + 1), LENGTH)
    return detector.configured(gap=gap)


def seconds(detector: Detector, signals: Signals, repeats: int) -> float:
    def cut(signals: Signals) -> object:
        return as_detection(detector.detect(signals), signals)

    return min(timed(partial(cut, signals))[0] for _ in range(repeats))


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--frames", type=int, default=10_000, help="of the shorter recording")
    parser.add_argument("--methods", nargs="+", choices=DETECTORS, default=list(DETECTORS))
    parser.add_argument("--repeats", type=int, default=3, help="the fastest one counts")
    args = parser.parse_args()

    long = made_up(FACTOR * args.frames)
    short, rows = long.head(args.frames), []
    for method in args.methods:
        try:
            detector = fitted(method, short)
        except InputError as error:
            print(f"Left out: {error}")
            continue
        detector.detect(short)  # Imports and compilation are not timed.
        less, more = (seconds(detector, signals, args.repeats) for signals in (short, long))
        rows.append([method, f"{less:.3f}", f"{more:.3f}", f"{more / less:.1f}"])
    header = ["Seconds", *(f"{one.length:,} frames" for one in (short, long)), "ratio"]
    print(machine(), markdown(header, rows), sep="\n\n")


if __name__ == "__main__":
    main()
