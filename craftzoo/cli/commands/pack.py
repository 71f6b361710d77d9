"""Pack recordings into WebDataset shards, for training and segmenting.

Run it again to resume, or to add recordings: those that are already packed are skipped.
"""

from argparse import ArgumentParser, Namespace

from craftzoo.cli.console import print_problems, progress_bars
from craftzoo.cli.corpus_jobs import report_failures
from craftzoo.cli.options import CAMERA, frame_size, positive_int, settings


def configure(parser: ArgumentParser) -> None:
    parser.add_argument(
        "inputs",
        nargs="+",
        metavar="INPUT",
        help="a video (its log, or its table and game.yaml, are found by name), a table, "
        "a dataset, a Crafter .npz, a folder of these, or shards",
    )
    parser.add_argument("--out", required=True, metavar="DIR", help="the folder for the shards")
    parser.add_argument(
        "--encoding",
        choices=("exact", "compact"),
        default="exact",
        help="keep every pixel, or store H.264 that is many times smaller (default: exact)",
    )
    parser.add_argument(
        "--size",
        type=frame_size,
        metavar="N|HxW|native",
        help="the size to store frames at, ideally the input size of your model "
        "(default: 128x128 for larger frames, and their own size for the rest)",
    )
    parser.add_argument(
        "--cursor", metavar="PNG", help="the mouse cursor to draw in menus (default: our own arrow)"
    )
    parser.add_argument("--camera", **CAMERA)
    parser.add_argument(
        "--workers", type=positive_int, metavar="N", help="processes (default: one for each core)"
    )


def run(args: Namespace) -> int:
    from craftzoo.pipelines.pack import pack

    with progress_bars() as progress:
        packed = pack(**settings(args), progress=progress)
    print_problems("warning", packed.warnings, "the `warnings` of the packed episodes")
    status = report_failures(packed.failures, args.out)
    count = len(packed.steps)
    print(
        f"Packed {count:,} recording{'s' * (count != 1)} into {args.out}: "
        f"{sum(packed.steps.values()):,} steps, {packed.bytes / 1e6:,.1f} MB."
        + (f" {packed.reused:,} had been done before." if packed.reused else "")
        + (f" {len(packed.duplicates):,} left out as duplicates." if packed.duplicates else "")
        + (f" The folder holds {packed.others:,} more from earlier runs." if packed.others else "")
    )
    return status
