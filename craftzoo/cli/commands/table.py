"""Set crafting policies' trials beside each other and beside ours, as CraftFactory's Table 2.

Writes metrics.json and report.html, with intervals, the CG measure, failures by cause and videos.
"""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from craftzoo.cli.options import boolean


def configure(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("trials", nargs="+", type=Path, metavar="DIR", help="folders from `craftzoo trial`")
    add(
        "--out",
        type=Path,
        metavar="DIR",
        help="the folder to write to (default: table, in the first trial's folder)",
    )
    add(
        "--published",
        type=boolean,
        default=True,
        metavar="true|false",
        help="add the rows that craftzoo publishes for the same tasks (default: true)",
    )


def run(args: Namespace) -> int:
    from craftzoo.evaluation.table import tabulate
    from craftzoo.reports.page import REPORT_NAME
    from craftzoo.reports.success_table import cell_text

    out = (args.out or args.trials[0] / "table").expanduser()
    metrics = tabulate(args.trials, out, published=args.published)
    ours = metrics["published"]["models"] if "published" in metrics else {}
    named = [*metrics["models"].items(), *((f"craftzoo: {n}", row) for n, row in ours.items())]
    rows = [["success in %", *metrics["tasks"]]] + [
        [name, *(cell_text(cells.get(task)) for task in metrics["tasks"])] for name, cells in named
    ]
    first, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
    for name, *cells in rows:
        print("  ".join([name.ljust(first), *map(str.rjust, cells, widths)]))
    print(f"Report: {out / REPORT_NAME}")
    return 0
