"""Time segmentation from file to boundaries, beside upstream's method, in one run.

Upstream's method is our own network and detector, run as the authors' code runs theirs: one frame
at a time, in PyTorch's default memory layout and precision, with decoding in between. Both sides
get the same threads, and neither is charged for loading weights. The weights are random, since
they do not change the arithmetic, and the gap is set to cut about every 100 frames.
"""

import argparse
import os
from collections import defaultdict
from dataclasses import replace
from functools import partial
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import Any

import torch
from torch.utils.flop_counter import FlopCounterMode

import craftzoo
from benchmarks.common import looped, machine, spread, timed
from craftzoo.pipelines.inputs import find_sources
from craftzoo.pipelines.segment import Segmentation
from craftzoo.pipelines.segmenting.job import make_job
from craftzoo.segmentation.method import Method
from craftzoo.segmentation.upstream import UpstreamSBD
from craftzoo.zoo.vpt import VPT

RECORDING_FRAMES = 6_000  # five minutes, as the contractors' files
UPSTREAM_STEPS = 1_000  # Its speed does not depend on the length, so it is timed on no more.
MODES: dict[str, dict[str, Any]] = {
    "float32": {},
    "float16": {"precision": "float16"},
    "compiled": {"precision": "float16", "compile": True},
}


def build(size: int, device: str) -> VPT:
    torch.manual_seed(0)
    encoder = {"kind": "impala", "channels": [64 * size, 128 * size, 128 * size]}
    with torch.device(device):
        return VPT(encoder=encoder, width=1024 * size, heads=8 * size).eval()


@torch.no_grad()
def upstream_method(policy: VPT, recording: Path, gap: float) -> tuple[list[int], int]:
    """The frames of the cuts, and how many frames it went through."""
    (source,) = find_sources(recording)
    episode = source.open()
    job = make_job(source, episode, Method(), None)
    steps = job.signals.steps[:UPSTREAM_STEPS]
    reached = len(episode) if len(steps) == len(job.signals.steps) else int(steps[-1]) + 1
    frames = episode.frames.read(steps.tolist(), policy.encoder.size)
    search = UpstreamSBD(gap, events=False).search(replace(job.signals, steps=steps))
    query, memory = next(search), None
    try:
        while True:
            pixels = torch.from_numpy(next(frames)).to(policy.device)
            image = (pixels.permute(2, 0, 1) / 255).contiguous()[None]
            features = policy.encoder.encode(image)[None]
            log_probs, _, memory = policy.predict(features, None, None if query.fresh else memory)
            loss = -sum(log_probs[h][0, 0, a[query.start]] for h, a in job.actions.items())
            query = search.send([float(loss) * job.discount[query.start]])
    except StopIteration as ended:
        return [cut.frame for cut in ended.value.cuts], reached


def flops_per_frame(size: int) -> float:
    with FlopCounterMode(display=False) as counter:
        build(size, "meta")(torch.empty(1, 64, 128, 128, 3, dtype=torch.uint8, device="meta"))
    return float(counter.get_total_flops()) / 64


def matmul_rate(device: str, precision: str) -> float:
    side = 8192 if device == "cuda" else 2048
    matrix = torch.randn(side, side, device=device, dtype=getattr(torch, precision))
    return 2 * side**3 / min(timed(lambda: matrix @ matrix)[0] for _ in range(8))


def make_corpus(recording: Path, copies: int, folder: Path) -> list[Path]:
    first = looped(recording, RECORDING_FRAMES, folder / "0.mp4")
    for number in range(1, copies):
        for suffix in (".mp4", ".jsonl"):
            os.link(first.with_suffix(suffix), folder / f"{number}{suffix}")
    return [folder / f"{number}.mp4" for number in range(copies)]


def cuts_of(result: Segmentation) -> list[int]:
    return [segment.first for segment in result.recordings[0].segments[1:]]


def shared(cuts: list[int], expected: list[int]) -> str:
    return f"{len(cuts)} against {len(expected)}, {len({*cuts} & {*expected})} the same"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("recording", type=Path, help="a contractor recording")
    parser.add_argument("--size", type=int, default=1, help="VPT's size: 1, 2 or 3")
    parser.add_argument("--device", default="cpu", help="cpu or cuda")
    parser.add_argument("--modes", nargs="+", choices=MODES, default=["float32"], help="ours")
    parser.add_argument("--copies", type=int, help="loop it into this many 5-minute recordings")
    parser.add_argument("--repeats", type=int, default=3, help="rounds, each timing every method")
    parser.add_argument(
        "--gap", type=float, help="a gap that an earlier run found, to start sooner"
    )
    args = parser.parse_args()
    policy = build(args.size, args.device)
    print(f"VPT {args.size}x on {machine(args.device)}")

    with TemporaryDirectory() as scratch:
        folder = Path(scratch)
        corpus = (
            make_corpus(args.recording, args.copies, folder) if args.copies else [args.recording]
        )
        segment = partial(craftzoo.segment, checkpoint=policy, method="sbd-upstream", events=False)
        exact = segment(corpus[0], gap=args.gap, mean_length=None if args.gap else 100)
        gap, frames = exact.summary["method"]["gap"], exact.summary["frames"]
        print(f"{len(corpus)} x {frames:,} frames. Gap {gap:g} cuts every ", end="")
        print(f"{exact.summary['mean_length']:.0f}.")
        for mode in (mode for mode in args.modes if MODES[mode]):
            seconds, _ = timed(partial(segment, args.recording, **MODES[mode]))
            print(f"Warming up {mode} took {seconds:.0f} s, which is not counted.")

        rates: dict[str, list[float]] = defaultdict(list)
        agreement = {}
        for repeat in range(args.repeats):
            seconds, (cuts, reached) = timed(partial(upstream_method, policy, corpus[0], gap))
            rates["upstream"].append(reached / seconds)
            agreement["upstream"] = shared(cuts, [cut for cut in cuts_of(exact) if cut < reached])
            for mode in args.modes:
                cache = folder / f"{mode}-{repeat}"
                for name in (mode, f"{mode}, cut again"):
                    ours = partial(segment, corpus, gap=gap, cache=cache, **MODES[mode])
                    seconds, result = timed(ours)
                    rates[name].append(result.summary["frames"] / seconds)
                    agreement[name] = shared(cuts_of(result), cuts_of(exact))
            print(f"Round {repeat + 1}:", ", ".join(f"{n} {r[-1]:,.0f}" for n, r in rates.items()))

    print(f"{'':<22}{'frames a second':<34}{'times upstream':<30}cuts, against float32's")
    for name, values in rates.items():
        ratios = [rate / base for rate, base in zip(values, rates["upstream"], strict=True)]
        print(f"{name:<22}{spread(values):<34}{spread(ratios, 2):<30}{agreement[name]}")
    work = flops_per_frame(args.size) * exact.recordings[0].scored / frames
    for mode in args.modes:
        limit = matmul_rate(args.device, MODES[mode].get("precision", "float32"))
        achieved = work * median(rates[mode])
        print(
            f"{mode}: {achieved / 1e9:,.0f} GFLOP/s, {achieved / limit:.0%} of the "
            f"{limit / 1e9:,.0f} of a matrix product here."
        )


if __name__ == "__main__":
    main()
