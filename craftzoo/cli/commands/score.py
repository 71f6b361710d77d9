"""Score segments against true ones.

Prints the precision, recall and F1 of their boundaries, IoU, over-segmentation, purity, coverage,
MoF, mIoU, segmental F1 and edit score, with 95% intervals over recordings. Beside each is what
equal intervals score, as chance.
"""

from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import Any

from craftzoo.cli.console import print_problems


def configure(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("table", type=Path, metavar="TABLE", help="a segment table, or the folder of `segment`")
    add(
        "--truth",
        required=True,
        type=Path,
        metavar="TRUTH",
        help="a folder from `craftzoo record`, a segment table, or a .csv with the columns file, "
        "first and last (frames) or start and end (seconds), and perhaps label",
    )
    add(
        "--fps",
        type=float,
        metavar="X",
        help="frames a second, for a .csv in seconds if no times.jsonl lies beside the table",
    )
    add(
        "--tolerance",
        type=int,
        default=2,
        metavar="N",
        help="the frames by which a boundary may miss a true one (default: 2)",
    )
    add("--out", type=Path, metavar="DIR", help="write metrics.json and report.html here")


def run(args: Namespace) -> int:
    from craftzoo.evaluation.score import score
    from craftzoo.io.metrics_file import METRICS_NAME
    from craftzoo.reports.page import REPORT_NAME

    metrics = score(args.table, args.truth, out=args.out, tolerance=args.tolerance, fps=args.fps)
    print_problems("warning", metrics["warnings"], METRICS_NAME)
    print(f"{'recordings':<18} {metrics['recordings']:,}")
    print(f"{'mean length':<18}", "{found:.1f} (true: {true:.1f})".format(**metrics["mean_length"]))
    print(f"{'':<18} {'found':<26} equal intervals")
    for name, value in metrics["scores"].items():
        shown = name.replace("_at_", "@").replace("_", "-")
        print(f"{shown:<18} {_cell(value):<26} {_cell(metrics['chance'][name])}")
    if args.out:
        print(f"Report: {args.out / REPORT_NAME}")
    return 0


def _cell(score: dict[str, Any]) -> str:
    ends = " to ".join(f"{end:.3f}" for end in score["interval"] or ())
    return f"{score['mean']:.3f}" + f" ({ends})" * bool(ends)
