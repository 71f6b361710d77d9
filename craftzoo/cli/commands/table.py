"""Set crafting policies' trials side by side, as CraftFactory's Table 2.

Writes metrics.json and report.html, with intervals, the CG measure, failures by cause and videos.
"""

from argparse import ArgumentParser, Namespace
from pathlib import Path


def configure(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("trials", nargs="+", type=Path, metavar="DIR", help="folders from `craftzoo trial`")
    add("--out", required=True, type=Path, metavar="DIR", help="the folder to write to")


def run(args: Namespace) -> int:
    from craftzoo.evaluation.table import tabulate
    from craftzoo.reports.page import REPORT_NAME
    from craftzoo.reports.success_table import cell_text

    out = args.out.expanduser()
    metrics = tabulate(args.trials, out)
    rows = [["success in %", *metrics["tasks"]]] + [
        [name, *(cell_text(cells.get(task)) for task in metrics["tasks"])]
        for name, cells in metrics["models"].items()
    ]
    first, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
    for name, *cells in rows:
        print("  ".join([name.ljust(first), *map(str.rjust, cells, widths)]))
    print(f"Report: {out / REPORT_NAME}")
    return 0
