"""Write segments in their dataset's own terms: episode index, frame range and name.

The dataset is only read. Use the file to train on the segments with the dataset's own library.
"""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from craftzoo.cli.console import progress_bars
from craftzoo.cli.options import CAMERA


def configure(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("inputs", nargs="+", metavar="INPUT", help="the datasets that were segmented")
    text = "their segment table, or the folder of `segment` or `skills build`"
    add("--table", required=True, type=Path, metavar="TABLE", help=text)
    add("--out", required=True, type=Path, metavar="FILE", help="the .csv or .jsonl file to write")
    add("--camera", **CAMERA)


def run(args: Namespace) -> int:
    from craftzoo.pipelines.ranges import ranges

    with progress_bars() as progress:
        found = ranges(args.inputs, args.table, args.out, camera=args.camera, progress=progress)
    episodes = len({one.episode for one in found})
    print(f"{args.out} lists {len(found):,} segments of {episodes:,} episodes.")
    return 0
