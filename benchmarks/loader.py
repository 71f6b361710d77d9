"""How fast one worker loads batches, and whether its memory grows with the corpus.

    python benchmarks/loader.py RECORDING [--encoding compact] [--copies 20] [--repeats 3]

The corpus is the recording under many names, and then under ten times as many. Each measurement is
a new process that reads one whole epoch. Speed counts the frames in the loss for each second on the
clock, so padding, clips and frames that are decoded on the way to others are all cost.
"""

import argparse
import multiprocessing
import resource
import statistics
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from pathlib import Path

import numpy as np

from craftzoo.corpus.packing import write_shards
from craftzoo.datamodules import Shards
from craftzoo.pipelines.pack import pack
from craftzoo.segmentation.table import Segment, write_table


def make_corpus(one: Path, folder: Path, copies: int, args: argparse.Namespace) -> None:
    source = Shards(one).sources()[0]
    sources = [replace(source, name=f"{copy}-{source.name}") for copy in range(copies)]
    random, table = np.random.default_rng(0), {}
    for name, steps in write_shards(sources, folder, encoding=args.encoding).steps.items():
        cuts = np.cumsum([0, *random.integers(args.segments[0], args.segments[1] + 1, steps)])
        cuts = [*cuts[cuts < steps].tolist(), steps]
        table[name] = [Segment(cuts[i], cuts[i + 1] - 1) for i in range(len(cuts) - 1)]
    write_table(folder / "segments.jsonl", table)


def read_epoch(folder: Path, kind: str, seed: int) -> tuple[float, float]:
    """Frames a second, and this process's peak memory in MB."""
    from craftzoo.datamodules import SegmentDataModule, WindowDataModule

    if kind == "windows":
        data = WindowDataModule(folder, seed=seed, val_fraction=0)
    else:
        data = SegmentDataModule(folder, folder, seed=seed, val_fraction=0)
    data.setup("fit")
    start = time.perf_counter()
    frames = sum(int(batch["mask"].sum()) for batch in data.train_dataloader())
    seconds = time.perf_counter() - start
    unit = 1 if sys.platform == "darwin" else 1024
    return frames / seconds, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / 1e6


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("recording", help="a video with its log, a Crafter .npz, or shards")
    parser.add_argument("--encoding", choices=("compact", "exact"), default="compact")
    parser.add_argument("--copies", type=int, default=20, help="recordings in the smaller corpus")
    parser.add_argument("--repeats", type=int, default=3, help="seeds for the smaller corpus")
    parser.add_argument(
        "--segments", type=int, nargs=2, default=(15, 200), help="shortest and longest, in steps"
    )
    args = parser.parse_args()
    # Workers are forked from a server that has only imported the libraries, so each starts clean.
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["lightning"])
    with tempfile.TemporaryDirectory() as scratch:
        one, folder = Path(scratch, "one"), Path(scratch, "corpus")
        pack(args.recording, one)
        for copies, repeats in ((args.copies, args.repeats), (10 * args.copies, 1)):
            make_corpus(one, folder, copies, args)
            entry = next(iter(Shards(folder).entries.values()))
            print(
                f"{copies} recordings of {entry.steps} steps, {entry.size[0]}x{entry.size[1]}, "
                f"{args.encoding}, {entry.bytes / entry.steps:,.0f} bytes a frame"
            )
            for kind in ("windows", "segments"):
                with ProcessPoolExecutor(1, context, max_tasks_per_child=1) as pool:
                    runs = [pool.submit(read_epoch, folder, kind, s) for s in range(repeats)]
                    speeds, peaks = zip(*(run.result() for run in runs), strict=True)
                print(
                    f"  {kind:9}{statistics.median(speeds):8,.0f} frames/s "
                    f"({min(speeds):,.0f} to {max(speeds):,.0f}), peak memory {max(peaks):,.0f} MB"
                )


if __name__ == "__main__":
    main()
