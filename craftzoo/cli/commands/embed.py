"""Compute MineCLIP's embeddings of shards, for training the prior and STEVE-1.

It embeds the clip that ends at each frame, and the captions of each event. Run the same command
again to resume, or to add new recordings.
"""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from craftzoo.cli.console import print_problems
from craftzoo.cli.corpus_jobs import add_model_options, report_failures, run_on_ranks
from craftzoo.cli.options import positive_int


def configure(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("shards", metavar="SHARDS", help="a folder of shards, or its URL")
    add("--out", required=True, type=Path, metavar="DIR", help="the folder to write to")
    add_model_options(parser, "a MineCLIP, or a STEVE-1 that holds one")
    add("--table", metavar="TABLE", help="a segment table whose names are embedded as captions too")
    text = "frames encoded at once (default: 128)"
    add("--batch_size", type=positive_int, default=128, metavar="N", help=text)


def run(args: Namespace) -> int:
    from craftzoo.datamodules.shards import Shards
    from craftzoo.segmentation.table import read_table

    Shards(args.shards)  # A wrong folder or table is refused before PyTorch loads.
    if getattr(args, "table", None):
        read_table(args.table)
    from craftzoo.pipelines.embed import embed

    if (result := run_on_ranks(embed, args)) is None:
        return 0
    print_problems("warning", result.warnings, args.out)
    status = report_failures(result.failures, args.out)
    captions = sum(map(len, result.captions.values()))
    print(
        f"{args.out} holds {result.frames:,} frames of {result.recordings:,} recordings "
        f"({result.reused:,} from before), and {captions:,} captions."
    )
    return status
