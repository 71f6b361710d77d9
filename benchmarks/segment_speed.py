"""Time segmentation from file to boundaries, beside upstream's method, in one run.

Upstream's method is our own network and detector, run as the authors' code runs theirs: one frame
at a time, in PyTorch's default memory layout and precision, with decoding in between. Both sides
get the same threads, and neither is charged for loading weights. The weights are random, since
they do not change the arithmetic, and the gap is set to cut about every 100 frames.
"""

import argparse
import os
from collections import defaultdict
from functools import partial
from pathlib import Path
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


def build(size: int, device: str) -> VPT:
    torch.manual_seed(0)
    encoder = {"kind": "impala", "channels": [64 * size, 128 * size, 128 * size]}
    with torch.device(device):
        return VPT(encoder=encoder, width=1024 * size, heads=8 * size).eval()


@torch.no_grad()
def upstream_method(policy: VPT, recording: Path, gap: float) -> list[int]:
    """The frames of the cuts."""
    (source,) = find_sources(recording)
    episode = source.open()
    job = make_job(source, episode, Method(), None)
    frames = episode.frames.read(job.signals.steps.tolist(), policy.encoder.size)
    search = UpstreamSBD(gap, events=False).search(job.signals)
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
        return [cut.frame for cut in ended.value.cuts]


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


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("recording", type=Path, help="a contractor recording")
    parser.add_argument("--size", type=int, default=1, help="VPT's size: 1, 2 or 3")
    parser.add_argument("--device", default="cpu", help="cpu or cuda")
    parser.add_argument("--precision", nargs="+", default=["float32"], help="ours: one or more")
    parser.add_argument("--copies", type=int, help="loop it into this many 5-minute recordings")
    parser.add_argument("--repeats", type=int, default=3, help="rounds, each timing every method")
    args = parser.parse_args()
    policy = build(args.size, args.device)
    print(f"VPT {args.size}x on {machine(args.device)}", flush=True)

    with TemporaryDirectory() as scratch:
        folder = Path(scratch)
        corpus = (
            make_corpus(args.recording, args.copies, folder) if args.copies else [args.recording]
        )
        settings: dict[str, Any] = {"method": "sbd-upstream", "events": False}
        segment = partial(craftzoo.segment, checkpoint=policy, **settings)
        warm = segment(corpus[0], mean_length=100)
        gap, frames = warm.summary["method"]["gap"], warm.summary["frames"]
        for precision in set(args.precision) - {"float32"}:
            seconds, _ = timed(partial(segment, args.recording, precision=precision))
            print(f"The first use of {precision} took {seconds:.0f} s, which is not counted.")
        print(f"{len(corpus)} x {frames:,} frames; upstream's method is timed on the first.")
        print(f"Gap {gap:g} cuts every {warm.summary['mean_length']:.0f} frames.", flush=True)

        rates: dict[str, list[float]] = defaultdict(list)
        cuts = {}
        for repeat in range(args.repeats):
            seconds, cuts["upstream"] = timed(partial(upstream_method, policy, corpus[0], gap))
            rates["upstream"].append(frames / seconds)
            for precision in args.precision:
                cache = folder / f"features-{repeat}"
                for name in (precision, f"{precision}, cut again"):
                    ours = partial(segment, corpus, gap=gap, cache=cache, precision=precision)
                    seconds, result = timed(ours)
                    rates[name].append(result.summary["frames"] / seconds)
                    cuts[name] = cuts_of(result)

    print(f"{'':<20}{'frames a second':<30}{'times upstream':<24}cuts shared with upstream")
    for name, values in rates.items():
        ratios = [rate / base for rate, base in zip(values, rates["upstream"], strict=True)]
        shared = f"{len({*cuts[name]} & {*cuts['upstream']})} of {len(cuts[name])}"
        print(f"{name:<20}{spread(values):<30}{spread(ratios, 2):<24}{shared}")
    work = flops_per_frame(args.size) * warm.recordings[0].scored / frames
    for precision in args.precision:
        ours_rate, limit = work * max(rates[precision]), matmul_rate(args.device, precision)
        print(
            f"{precision}: at best {ours_rate / 1e9:,.0f} GFLOP/s, {ours_rate / limit:.0%} "
            f"of the {limit / 1e9:,.0f} of a matrix product here."
        )


if __name__ == "__main__":
    main()
