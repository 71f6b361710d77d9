"""Set several results of `craftzoo matrix` side by side.

Folders whose names differ only in a last -NUMBER are training seeds of one row. Writes metrics.json
and report.html, with each row's lead over each other one.
"""

from argparse import ArgumentParser, Namespace
from pathlib import Path


def configure(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("folders", nargs="+", type=Path, metavar="DIR", help="played on the same tasks and worlds")
    add("--out", required=True, type=Path, metavar="DIR", help="the folder to write to")


def run(args: Namespace) -> int:
    from craftzoo.evaluation.compare import compare
    from craftzoo.reports.following import score_text
    from craftzoo.reports.page import REPORT_NAME

    rows = compare(args.folders, args.out)["rows"]
    width = max(len(row["name"]) for row in rows)
    for row in rows:
        if (score := row["right_prompt"])["mean"] is not None:
            print(f"{row['name']:<{width}} {score_text(score)}")
    print(f"Report: {args.out / REPORT_NAME}")
    return 0
