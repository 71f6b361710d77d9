"""Run a pipeline of stages, and report on it.

Finished stages are skipped, and an interrupted one resumes. If a stage's settings or inputs have
changed, it and the later stages run again, and their earlier results move to DIR/superseded.
"""

import shlex
import sys
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from pathlib import Path

from craftzoo.io.urls import without_secrets
from craftzoo.stages.process import NOTHING_DONE


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("pipeline", metavar="NAME_OR_FILE", help="such as demo, or a YAML file")
    parser.add_argument(
        "--out", type=Path, required=True, metavar="DIR", help="the folder to write to"
    )
    parser.add_argument(
        "--set",
        type=_assignment,
        action="append",
        default=[],
        metavar="NAME=VALUE",
        help="replace one of the pipeline's values; repeat a name to make a list",
    )
    parser.add_argument(
        "--only",
        nargs="+",
        action="extend",
        default=[],
        metavar="PATTERN",
        help="run just the stages whose names match, such as 'fit-*', and those that they need",
    )


def run(args: Namespace) -> int:
    from craftzoo.reports.page import REPORT_NAME
    from craftzoo.segmentation.clock import TIMES_NAME
    from craftzoo.stages import sequence

    values = {name: [value for key, value in args.set if key == name] for name, _ in args.set}
    try:
        result = sequence.run(args.pipeline, args.out, values=values, only=args.only)
    except sequence.StageError as error:
        print(f"{error} Report: {args.out / REPORT_NAME}", file=sys.stderr)
        return NOTHING_DONE
    done = f"{len(result.metrics)} of {len(result.stages)} stages are done."
    print(f"{done} Report: {args.out / REPORT_NAME}")
    cut = (found for stage in result.stages for found in (args.out / stage).rglob(TIMES_NAME))
    if times := next(cut, None):
        print(f"To watch and correct its cuts: craftzoo review {shlex.quote(str(times.parent))}")
    return 1 if result.with_failures else 0


def _assignment(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not equals or "://" in name:
        raise ArgumentTypeError(f"expected NAME=VALUE, not {without_secrets(text)!r}")
    return name, value
