"""The encoder alone beside decoding alone, to see which limits segmentation on a machine."""

from argparse import Namespace
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import torch

from benchmarks.common import timed
from benchmarks.speed.shared import build, compared, make_corpus
from craftzoo.actions import MINECRAFT
from craftzoo.corpus.inputs import find_sources
from craftzoo.corpus.workers import core_count
from craftzoo.inference.encoding import BatchEncoder, WinogradEncoder
from craftzoo.inference.extraction import Decoder
from craftzoo.inference.features import FeatureStore
from craftzoo.inference.segmenting.job import JobPlan
from craftzoo.segmentation.settings import Settings

BATCHES = {"cpu": 4, "cuda": 20}
FRAMES = {"cpu": 1_000, "cuda": 6_000}  # for each decoder


def encoder_rate(encoder: BatchEncoder, device: str) -> float:
    frames = torch.randint(256, (encoder.batch, 128, 128, 3), dtype=torch.uint8)
    frames = frames.pin_memory() if device == "cuda" else frames
    with encoder.running():
        encoder.start(frames)()
        batches = [frames] * max(BATCHES[device], encoder.ahead)
        seconds, _ = timed(lambda: [wait() for wait in list(map(encoder.start, batches))])
    return len(batches) * len(frames) / seconds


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
            encoders = {
                "default": BatchEncoder(module, device, torch.float32, compile=False),
                "Winograd": WinogradEncoder(module),
            }
        for name, encoder in encoders.items():
            yield compared(f"VPT {size}x, {name}", [encoder_rate(encoder, args.device)], [decoding])
