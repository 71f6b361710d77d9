"""Running the stages in order, and skipping those that are done."""

import shlex
import sys
import time
from pathlib import Path
from typing import NamedTuple

from craftzoo.cli.main import NOTHING_DONE
from craftzoo.cli.stages.ledger import Entry, Ledger
from craftzoo.cli.stages.plan import Stage
from craftzoo.cli.stages.process import run_stage


class Finished(NamedTuple):
    name: str
    command: list[str]
    folder: Path
    seconds: float


def run_stages(stages: list[Stage], out: Path) -> tuple[list[Finished], int]:
    """Run until a stage fails. Returns those that are finished, and the worst exit status."""
    ledger = Ledger(out)
    for stage in stages:
        ledger.check(stage)
    finished: list[Finished] = []
    worst, after = 0, ""
    for number, stage in enumerate(stages, start=1):
        heading = f"[{number}/{len(stages)}] {stage.name}"
        entry, note = ledger.open(stage, after)
        if note:
            _say(f"{heading}: {note}.")
        if entry.status is None:
            _say(f"{heading}: craftzoo {shlex.join(stage.command)}")
            _attempt(stage, entry, ledger)
        else:
            _say(f"{heading}: already done{', but for some inputs' if entry.status else ''}.")
        if entry.status is None:
            _say(f"The stage {stage.name} did not finish. The same command resumes from there.")
            return finished, NOTHING_DONE
        finished.append(Finished(stage.name, stage.command, out / stage.name, entry.seconds))
        worst, after = max(worst, entry.status), entry.token
    return finished, worst


def _attempt(stage: Stage, entry: Entry, ledger: Ledger) -> None:
    began = time.monotonic() - entry.seconds

    def keep_time() -> None:
        entry.seconds = round(time.monotonic() - began, 2)
        ledger.save()

    status = run_stage(stage.command, keep_time)
    entry.status = None if status == NOTHING_DONE else status
    keep_time()


def _say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)
