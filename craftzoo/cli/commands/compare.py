"""Set several results of `craftzoo matrix` side by side.

Folders whose names differ only in a final -NUMBER, such as groot-1 and groot-2, count as training
seeds of one model. Writes metrics.json and report.html, with the differences between models.
"""

from argparse import ArgumentParser, Namespace
from pathlib import Path


def configure(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("folders", nargs="+", type=Path, metavar="DIR", help="results on the same tasks and seed")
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
