"""Infer the actions of plain videos with an inverse dynamics model.

The folder gets a link to each video with its actions beside it, which makes a recording for pack
and segment. Run the same command again to resume.
"""

from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import Any

from craftzoo.cli.console import print_problems, progress_bars
from craftzoo.cli.options import boolean, positive_int
from craftzoo.training.launch import launch

_COUNT: dict[str, Any] = {"type": positive_int, "metavar": "N", "default": 1}


def configure(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("inputs", nargs="+", metavar="VIDEO", help="videos, or folders of them")
    add(
        "--checkpoint", required=True, metavar="C", help="the IDM: a name such as idm-4x, or a path"
    )
    add("--out", required=True, type=Path, metavar="DIR", help="the folder to write to")
    add("--model_file", metavar="FILE", help="OpenAI's .model file, if its stem is another")
    add(
        "--resample",
        type=boolean,
        default=True,
        metavar="true|false",
        help="leave out frames of a video that is faster than the game (default: true)",
    )
    add("--device", metavar="D", help="cpu, cuda or cuda:N (default: a GPU if there is one)")
    add("--devices", **_COUNT, help="GPUs, or CPU processes, on each node (default: 1)")
    add("--num_nodes", **_COUNT, help="nodes, under torchrun or SLURM (default: 1)")


def run(args: Namespace) -> int:
    from craftzoo.corpus.inputs import FAILURES_NAME
    from craftzoo.pipelines.label import label
    from craftzoo.recordings.labels import SUFFIX

    device, is_first = launch(args.devices, args.num_nodes, args.device)
    with progress_bars(is_first) as progress:
        done = label(
            args.inputs,
            args.out,
            checkpoint=args.checkpoint,
            model_file=args.model_file,
            resample=args.resample,
            device=device,
            distributed=args.devices * args.num_nodes > 1,
            progress=progress,
        )
    if not is_first:
        return 0  # Any other status would have Lightning kill the first rank.
    print_problems("warning", done.warnings, args.out / f"*{SUFFIX}")
    print_problems("failed", [f.error for f in done.failures], args.out / FAILURES_NAME)
    reused = f" ({done.reused} from an earlier run)" if done.reused else ""
    print(f"{len(done.steps)} video(s){reused}, {sum(done.steps.values()):,} steps: {args.out}")
    return 1 if done.failures else 0
