"""Time the encoder alone and decoding alone, to see which limits segmentation on a machine."""

import argparse
from pathlib import Path
from tempfile import TemporaryDirectory

import torch

from benchmarks.common import machine, timed
from benchmarks.segment_speed import RECORDING_FRAMES, build, make_corpus
from craftzoo.pipelines.inputs import find_sources
from craftzoo.pipelines.segmenting.decoding import Decoder
from craftzoo.pipelines.segmenting.encoding import BatchEncoder
from craftzoo.pipelines.segmenting.features import FeatureStore
from craftzoo.segmentation.method import Method

BATCHES = 20


def encoder_rate(encoder: BatchEncoder, frames: torch.Tensor) -> float:
    encoder.start(frames)()
    seconds, _ = timed(lambda: [wait() for wait in [encoder.start(frames) for _ in range(BATCHES)]])
    return BATCHES * len(frames) / seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("recording", type=Path, help="a contractor recording, which is looped")
    parser.add_argument("--size", type=int, default=1, help="VPT's size: 1, 2 or 3")
    parser.add_argument("--device", default="cpu", help="cpu, or cuda for half precision")
    parser.add_argument("--workers", type=int, default=2, help="decoders, with a recording each")
    args = parser.parse_args()
    on_gpu, module = args.device == "cuda", build(args.size, args.device).encoder
    print(f"VPT {args.size}x on {machine(args.device)}, in frames a second")

    dtype = torch.float16 if on_gpu else torch.float32
    for compiled in (False, True)[: 1 + on_gpu]:
        encoder = BatchEncoder(module, torch.device(args.device), dtype, compiled)
        frames = torch.randint(256, (encoder.batch, *module.size, 3), dtype=torch.uint8)
        rate = encoder_rate(encoder, frames.pin_memory() if on_gpu else frames)
        print(f"Encoder, {dtype}{', compiled' * compiled}: {rate:,.0f}")

    with TemporaryDirectory() as folder:
        sources = find_sources(make_corpus(args.recording, args.workers, Path(folder)))
        store = FeatureStore(Path(folder), "none", module.size, module.shape)
        decoder = Decoder(sources, Method(), "minecraft", store, encoder.batch)
        seconds, _ = timed(lambda: sum(1 for _ in decoder.in_background(args.workers, on_gpu)))
    print(f"Decoding, {args.workers} workers: {args.workers * RECORDING_FRAMES / seconds:,.0f}")


if __name__ == "__main__":
    main()
