"""What `--winograd` does to a trained predictor's losses and boundaries."""

from argparse import Namespace
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

import craftzoo
from craftzoo.inference.segmenting.results import load_timeline
from craftzoo.segmentation.scores import score_segments

MEAN_LENGTH = 12


def measure(args: Namespace) -> Iterator[str]:
    if not (args.predictor and args.shards):
        yield "Rounding: left out. It needs --predictor and --shards."
        return
    # Events would cut at the same frames whatever the losses, and so flatter the agreement.
    options = {"checkpoint": args.predictor, "events": False, "device": "cpu", "report": False}
    with TemporaryDirectory() as scratch:
        outs = Path(scratch, "default"), Path(scratch, "winograd")
        exact = craftzoo.segment(args.shards, out=outs[0], mean_length=MEAN_LENGTH, **options)
        gap = exact.summary["method"]["gap"]
        fast = craftzoo.segment(args.shards, out=outs[1], gap=gap, winograd=True, **options)
        default, winograd = (
            np.concatenate([load_timeline(out, name)[1][:, 0] for name in exact.segments])
            for out in outs
        )
    moved, summary = np.abs(default - winograd), exact.summary
    yield f"--winograd against the default: {summary['frames']:,} frames, gap {gap:g}"
    for head, loss in summary["heads"].items():
        yield f"  The predictor's loss, {head}: {loss['loss']:.2f} (chance {loss['chance']:.2f})"
    yield f"  Losses move by {np.nanmean(moved):.1e} nats, and {np.nanmax(moved):.1e} at most"
    for within in (2, 0):
        f1 = score_segments(fast.segments, exact.segments, tolerance=within)["f1"]
        yield f"  F1 within {within} frames, over {summary['segments']:,} segments: {f1:.4f}"
