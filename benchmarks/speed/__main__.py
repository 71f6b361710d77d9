"""Measure the speed figures, and print each beside its baseline from the same run."""

import argparse
from importlib import import_module
from pathlib import Path

from benchmarks.common import machine
from craftzoo.cli.allocator import keep_freed_memory

PARTS = [
    "segmenting",
    "stages",
    "rounding",
    "refusing",
    "ranks",
    "scaling",
    "resuming",
    "acting",
    "fitting",
    "memory",
    "training",
]


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.speed", description=__doc__)
    add = parser.add_argument
    add("recording", type=Path, help="a contractor recording, which is looped where need be")
    add("--parts", nargs="+", choices=PARTS, default=PARTS, help="(default: all)")
    add("--sizes", nargs="+", type=int, default=[1, 3], help="VPT's, to segment with")
    add("--device", default="cpu", help="cpu or cuda, for segmenting, stages and training")
    add("--modes", nargs="+", help="of default, bfloat16, float16, compiled (default: all)")
    add("--frames", type=int, help="of each recording to segment (default: as it is)")
    add("--copies", type=int, default=1, help="recordings to segment")
    add("--upstream_steps", type=int, default=100, help="to time upstream's method on")
    add("--gap", type=float, help="a gap that an earlier run found, to start sooner")
    add("--repeats", type=int, default=3, help="rounds, each timing every side")
    add("--predictor", type=Path, help="for rounding: the last.ckpt of vpt/impala-crafter")
    add("--shards", type=Path, help="for rounding: Crafter recordings that it has not seen")
    args = parser.parse_args()
    keep_freed_memory()  # as every command does
    print(machine(args.device))
    print(f"{'':<50}{'':<26}{'baseline':<26}ratio")
    for part in args.parts:
        for line in import_module(f"benchmarks.speed.{part}").measure(args):
            print(line, flush=True)


if __name__ == "__main__":
    main()
