"""Run a pipeline of stages, and report on it.

Stages that are done with the same settings are skipped, and a killed one resumes. When a stage has
changed, it and those after it are done again, and their earlier results move to DIR/superseded.
"""

from argparse import ArgumentParser, ArgumentTypeError, Namespace
from contextlib import ExitStack
from pathlib import Path

from craftzoo.io.urls import without_secrets

_WAIT = 5.0  # seconds; runs that share a folder may start at the same moment


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("pipeline", metavar="NAME_OR_FILE", help="such as demo, or a YAML file")
    parser.add_argument(
        "--out", type=Path, required=True, metavar="DIR", help="gets a folder for each stage"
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
    from craftzoo.cli.main import NOTHING_DONE
    from craftzoo.errors import full_disk
    from craftzoo.io.config_files import find_config
    from craftzoo.io.files import owning
    from craftzoo.io.metrics_file import METRICS_NAME
    from craftzoo.io.ownership import refuse_overwriting
    from craftzoo.reports.page import REPORT_NAME
    from craftzoo.stages.ledger import LEDGER_NAME, lock_outputs
    from craftzoo.stages.plan import read_plan, select
    from craftzoo.stages.report import write_run_report
    from craftzoo.stages.sequence import run_stages

    overrides: dict[str, list[str]] = {}
    for name, value in args.set:
        overrides.setdefault(name, []).append(value)
    out = args.out.expanduser()
    pipeline = find_config(args.pipeline, "stages")
    refuse_overwriting(
        [pipeline], [out / name for name in (LEDGER_NAME, METRICS_NAME, REPORT_NAME)]
    )
    stages = read_plan(pipeline, out, overrides)
    chosen = select(stages, args.only)
    with ExitStack() as held:
        held.enter_context(owning(out, wait=_WAIT if stages[0].shared else 0))
        if stages[0].shared:  # Each stage has a lock of its own.
            held.close()
        finished, status = run_stages(stages, chosen, out)
        try:
            with lock_outputs(out):
                write_run_report(out, finished)
        except OSError as error:
            if status == NOTHING_DONE and full_disk(error):
                return status  # The stage that stopped has said so.
            raise
    print(f"{len(finished)} of {len(stages)} stages are done. Report: {out / REPORT_NAME}")
    return status


def _assignment(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not equals or "://" in name:
        raise ArgumentTypeError(f"expected NAME=VALUE, not {without_secrets(text)!r}")
    return name, value
