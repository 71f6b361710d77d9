"""Infer the actions of plain videos with an inverse dynamics model.

The output folder gets a link to each video, with its actions beside it. Give that folder to pack
or segment. Run the same command again to resume.
"""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from craftzoo.cli.console import print_problems
from craftzoo.cli.corpus_jobs import add_model_options, report_failures, run_on_ranks
from craftzoo.cli.options import CAMERA, boolean


def configure(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("inputs", nargs="+", metavar="VIDEO", help="videos, or folders of them")
    add("--out", required=True, type=Path, metavar="DIR", help="the folder to write to")
    add("--camera", **CAMERA)
    add_model_options(parser, "the inverse dynamics model: a name such as idm-4x, or a path")
    add(
        "--model_file",
        metavar="FILE",
        help="OpenAI's .model file, if it is not named as the weights are",
    )
    add(
        "--resample",
        type=boolean,
        default=True,
        metavar="true|false",
        help="leave out frames of a video that is faster than the game (default: true)",
    )


def run(args: Namespace) -> int:
    from craftzoo.pipelines.label import label
    from craftzoo.recordings.labels import SUFFIX

    if (done := run_on_ranks(label, args)) is None:
        return 0
    print_problems("warning", done.warnings, args.out / f"*{SUFFIX}")
    status = report_failures(done.failures, args.out)
    reused = f" ({done.reused} from an earlier run)" if done.reused else ""
    print(f"{len(done.steps)} recording(s){reused}, {sum(done.steps.values()):,} steps: {args.out}")
    return status
