"""Segmentation from file to boundaries, beside upstream's method.

Upstream's method is our own network and detector, run as the authors' code runs theirs: one frame
at a time, with PyTorch's own layers, and with decoding in between. They only permute each image, so
the convolutions run channels last. Both sides get the same threads, and neither is charged for
loading weights. The gap is set to cut about every 100 frames.
"""

from argparse import Namespace
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from unittest.mock import patch

import torch

import craftzoo
from benchmarks.common import timed
from benchmarks.speed.shared import build, compared, make_corpus
from craftzoo.corpus.inputs import find_sources
from craftzoo.inference.backend import has_bfloat16
from craftzoo.inference.segmenting.job import JobPlan
from craftzoo.segmentation.detectors.upstream import UpstreamSBD
from craftzoo.segmentation.settings import Settings
from craftzoo.zoo.layers.impala import ImpalaEncoder
from craftzoo.zoo.layers.linear import Linear
from craftzoo.zoo.vpt import VPT

MODES: dict[str, dict[str, dict[str, Any]]] = {
    "cpu": {"default": {}, **({"bfloat16": {"precision": "bfloat16"}} if has_bfloat16() else {})},
    "cuda": {
        "default": {},
        "float16": {"precision": "float16"},
        "compiled": {"precision": "float16", "compile": True},
    },
}


@torch.no_grad()
@patch.object(Linear, "forward", torch.nn.Linear.forward)  # Theirs are PyTorch's own.
@patch.object(ImpalaEncoder, "suits_winograd", False)
def upstream_method(policy: VPT, recording: Path, gap: float, most: int) -> tuple[list[int], int]:
    """The frames of the cuts, and how many frames it went through in `most` scored steps."""
    (source,) = find_sources(recording)
    episode = source.open()
    job, _ = JobPlan(Settings())(source, episode)
    steps = job.signals.steps[:most]
    reached = len(episode) if len(steps) == len(job.signals.steps) else int(steps[-1]) + 1
    frames = episode.frames.read(steps.tolist(), policy.encoder.size)
    actions = {head: taken[steps] for head, taken in episode.actions.items()}
    search = (
        UpstreamSBD().configured(gap=gap, events=False).search(replace(job.signals, steps=steps))
    )
    query, memory = next(search), None
    try:
        while True:
            pixels = torch.from_numpy(next(frames)).to(policy.device)
            image = (pixels[None] / 255).permute(0, 3, 1, 2)
            features = policy.encoder.encode(image)[None]
            log_probs, _, memory = policy.predict(features, None, None if query.fresh else memory)
            loss = -sum(log_probs[h][0, 0, a[query.start]] for h, a in actions.items())
            query = search.send([float(loss) * job.discount[query.start]])
    except StopIteration as ended:
        return [cut.frame for cut in ended.value.cuts], reached


def measure(args: Namespace) -> Iterator[str]:
    for size in args.sizes:
        with TemporaryDirectory() as folder:
            yield from _measure_size(args, size, Path(folder))


def _measure_size(args: Namespace, size: int, folder: Path) -> Iterator[str]:
    policy, offered = build(size, args.device), MODES[args.device]
    modes = {name: offered[name] for name in args.modes or offered}
    plainest = next(iter(modes))
    corpus = [args.recording]
    if args.frames or args.copies > 1:
        frames = args.frames or len(craftzoo.read(args.recording))
        corpus = make_corpus(args.recording, frames, args.copies, folder)
    segment = partial(craftzoo.segment, checkpoint=policy, method="sbd-upstream", events=False)
    fastest = partial(segment, **list(modes.values())[-1])
    warm_up = make_corpus(args.recording, 8, 1, folder / "warm-up")
    for options in modes.values():
        segment(warm_up, skip_idle=False, **options)  # compiles
    upstream_method(policy, corpus[0], 1e9, 2)
    gap = args.gap or fastest(corpus[0], mean_length=100).summary["method"]["gap"]

    rates: dict[str, list[float]] = defaultdict(list)
    baseline, cuts = [], {}
    for repeat in range(args.repeats):
        theirs = partial(upstream_method, policy, corpus[0], gap, args.upstream_steps)
        seconds, (cuts["upstream"], reached) = timed(theirs)
        # Idle frames cost neither side anything, and its stretch may have another share of them.
        seconds_a_step = seconds / _scored_before(corpus[0], reached)
        runs = {name: (corpus, options) for name, options in modes.items()}
        runs["cutting again"] = corpus, modes[plainest]
        for name, (inputs, options) in runs.items():
            ours = partial(segment, inputs, gap=gap, cache=folder / str(repeat), **options)
            seconds, result = timed(ours)
            first = result.recordings[0]
            rates[name].append(result.summary["frames"] / seconds)
            cuts[name] = [found.first for found in first.segments[1:]]
        baseline.append(first.frames / (first.scored * seconds_a_step))

    yield (
        f"Segmenting with VPT {size}x, frames a second, against upstream's method "
        f"({len(corpus)} x {first.frames:,} frames, {first.scored:,} scored, gap {gap:g})"
    )
    for name, values in rates.items():
        yield compared(name, values, baseline)
    yield f"  Upstream's cuts before frame {reached}: {cuts.pop('upstream')[:8]}"
    for name, found in cuts.items():
        same = len({*found} & {*cuts[plainest]})
        listed = f": {found[:8]}" if name == plainest else f", {same} as with {plainest}"
        yield f"  {name}: {len(found)} cuts{listed}"


def _scored_before(recording: Path, frame: int) -> int:
    idle = craftzoo.read(recording).idle
    return frame - (0 if idle is None else int(idle[:frame].sum()))
