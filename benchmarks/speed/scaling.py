"""Segmenting ten times the recordings, or ten times their length, report included."""

from argparse import Namespace
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import craftzoo
from benchmarks.speed.shared import alone, compared, make_corpus, narrow

FRAMES = 1_000


def segment(folder: Path) -> None:
    craftzoo.segment(folder / "in", checkpoint=narrow(), out=folder / "out", device="cpu")


def measure(args: Namespace) -> Iterator[str]:
    def cost(frames: int, copies: int) -> tuple[float, float]:
        with TemporaryDirectory() as folder:
            make_corpus(args.recording, frames, copies, Path(folder, "in"))
            return alone(segment, Path(folder))

    frames = args.frames or FRAMES
    base_seconds, base_peak = cost(frames, 1)
    yield f"Ten times the work, against one recording of {frames:,} frames"
    for name, sizes in {"recordings": (frames, 10), "length": (10 * frames, 1)}.items():
        seconds, peak = cost(*sizes)
        yield compared(f"Ten times the {name}, core-seconds", [seconds], [base_seconds])
        yield compared(f"Ten times the {name}, peak MB", [peak], [base_peak], 0)
