"""What Winograd's convolution and bfloat16 do to a trained predictor's losses and boundaries."""

from argparse import Namespace
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

import numpy as np

import craftzoo
from craftzoo.inference.backend import has_bfloat16
from craftzoo.inference.segmenting.results import load_timeline
from craftzoo.pipelines.segment import Segmentation
from craftzoo.segmentation.scores import score_segments
from craftzoo.zoo.layers.impala import ImpalaEncoder


def measure(args: Namespace) -> Iterator[str]:
    if not (args.predictor and args.shards):
        yield "Rounding: left out. It needs --predictor and --shards."
        return
    if not craftzoo.load(args.predictor).encoder.suits_winograd:
        raise SystemExit(f"{args.predictor}: its encoder is too narrow for Winograd's convolution.")

    def cut(**options: object) -> tuple[Segmentation, np.ndarray]:
        # Events would cut at the same frames whatever the losses, and so flatter the agreement.
        options |= {"checkpoint": args.predictor, "events": False, "device": "cpu", "report": False}
        with TemporaryDirectory() as out:
            result = craftzoo.segment(args.shards, out=out, **options)
            losses = [load_timeline(Path(out), name)[1][:, 0] for name in result.segments]
        return result, np.concatenate(losses)

    with patch.object(ImpalaEncoder, "suits_winograd", False):
        direct, losses = cut()
    summary, gap = direct.summary, direct.summary["method"]["gap"]
    yield f"Against the direct convolution: {summary['frames']:,} frames, gap {gap:g}"
    for head, loss in summary["heads"].items():
        yield f"  The predictor's loss, {head}: {loss['loss']:.2f} (chance {loss['chance']:.2f})"
    for precision in ["float32", *["bfloat16"] * has_bfloat16()]:
        fast, others = cut(gap=gap, precision=precision)
        moved = np.abs(losses - others)
        yield f"  {precision}: losses move {np.nanmean(moved):.1e}, at most {np.nanmax(moved):.1e}"
        for within in (2, 0):
            f1 = score_segments(fast.segments, direct.segments, tolerance=within)["f1"]
            yield f"    F1 within {within} frames, over {summary['segments']:,} segments: {f1:.4f}"
