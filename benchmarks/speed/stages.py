"""The encoder alone beside decoding alone, to see which limits segmentation on a machine."""

from argparse import Namespace
from collections.abc import Iterator
from copy import deepcopy
from pathlib import Path
from tempfile import TemporaryDirectory

import torch
from torch.utils.flop_counter import FlopCounterMode

from benchmarks.common import timed
from benchmarks.speed.shared import build, compared, make_corpus
from craftzoo.actions import MINECRAFT
from craftzoo.corpus.inputs import find_sources
from craftzoo.corpus.workers import core_count
from craftzoo.inference.backend import has_bfloat16
from craftzoo.inference.encoding import BatchEncoder
from craftzoo.inference.extraction import Decoder
from craftzoo.inference.features import FeatureStore
from craftzoo.inference.segmenting.job import JobPlan
from craftzoo.segmentation.settings import Settings
from craftzoo.zoo.layers.linear import Linear

BATCHES = {"cpu": 4, "cuda": 20}
FRAMES = {"cpu": 1_000, "cuda": 6_000}  # for each decoder


def encoder_rate(encoder: BatchEncoder, device: str) -> float:
    frames = torch.randint(256, (encoder.batch, 128, 128, 3), dtype=torch.uint8)
    frames = frames.pin_memory() if device == "cuda" else frames
    encoder.start(frames)()
    batches = [frames] * BATCHES[device]
    seconds, _ = timed(lambda: [wait() for wait in list(map(encoder.start, batches))])
    return len(batches) * len(frames) / seconds


def encoder_flops(encoder: torch.nn.Module) -> float:
    """The arithmetic in the matrix products for one frame. Winograd's need a quarter."""
    with FlopCounterMode(display=False) as counter:
        deepcopy(encoder).to("meta")(torch.zeros(1, 128, 128, 3, dtype=torch.uint8, device="meta"))
    first = 2 * 128 * 128 * encoder.stacks[0].widen.layer.weight.numel()
    direct = first + 2 * encoder.dense.layer.weight.numel()
    return direct + (counter.get_total_flops() - direct) / 4


@torch.inference_mode()
def product_rate(dtype: torch.dtype, side: int = 2048) -> float:
    """FLOP/s of the fastest large matrix product that PyTorch has here."""
    layer, rows = Linear(side, side, bias=False).to(dtype), torch.randn(side, side).to(dtype)
    ways = [lambda: layer(rows), lambda: rows @ layer.weight.T]
    return 2 * side**3 / min(timed(way)[0] for way in ways * 4)


def decoding_rate(recording: Path, device: str) -> float:
    on_gpu = device == "cuda"
    workers = max(core_count() - 1, 1) if on_gpu else 1
    with TemporaryDirectory() as folder:
        sources = find_sources(make_corpus(recording, FRAMES[device], workers, Path(folder)))
        store = FeatureStore(Path(folder), "none", (128, 128), (256,))
        decoder = Decoder(
            sources, JobPlan(Settings(), space=MINECRAFT), store, 128 if on_gpu else 4
        )
        seconds, _ = timed(lambda: sum(1 for _ in decoder.in_background(workers, on_gpu)))
    return workers * FRAMES[device] / seconds


def measure(args: Namespace) -> Iterator[str]:
    device, decoding = torch.device(args.device), decoding_rate(args.recording, args.device)
    yield "The encoder alone, frames a second, against decoding alone"
    for size in args.sizes:
        module = build(size, args.device).encoder
        if args.device == "cuda":
            encoders = {
                "float16": BatchEncoder(module, device, torch.float16, compile=False),
                "float16, compiled": BatchEncoder(module, device, torch.float16, compile=True),
            }
        else:
            kinds = ["float32", *["bfloat16"] * has_bfloat16()]
            encoders = {k: BatchEncoder(module, device, getattr(torch, k), False) for k in kinds}
        for name, encoder in encoders.items():
            rate = encoder_rate(encoder, args.device)
            yield compared(f"VPT {size}x, {name}", [rate], [decoding])
            if args.device == "cpu":
                done, best = rate * encoder_flops(module), product_rate(getattr(torch, name))
                yield compared(
                    "  GFLOP/s, against a large matrix product", [done / 1e9], [best / 1e9]
                )
