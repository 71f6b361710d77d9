"""Running the stages in order, and skipping those that are done."""

import shlex
import sys
import time
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from craftzoo.cli.main import NOTHING_DONE
from craftzoo.io.metrics_file import METRICS_NAME
from craftzoo.io.ownership import remove
from craftzoo.io.urls import without_secrets
from craftzoo.reports.page import REPORT_NAME
from craftzoo.stages.keys import result_keys
from craftzoo.stages.ledger import Entry, Ledger, lock_outputs
from craftzoo.stages.plan import Stage
from craftzoo.stages.process import run_stage

_PATIENCE = 2.0  # seconds between looks at a stage that another run has


class Finished(NamedTuple):
    name: str
    command: list[str]
    folder: Path
    seconds: float


def run_stages(stages: list[Stage], chosen: list[Stage], out: Path) -> tuple[list[Finished], int]:
    """Run the `chosen` until one fails. Returns all that are finished, and the worst exit status.

    A stage that another run is working on is left for later, and waited for if nothing else is.
    """
    ledger = Ledger(out)
    for stage in chosen:
        ledger.check(stage)
    done: dict[str, Entry] = {}
    worst, awaited = 0, None
    while worst != NOTHING_DONE and (left := [s for s in chosen if s.name not in done]):
        for stage in (stage for stage in left if done.keys() >= set(stage.needs)):
            with ledger.claim(stage) as free:
                if free:
                    done[stage.name] = entry = _finish(stage, stages, _after(stage, done), ledger)
                    worst = max(worst, NOTHING_DONE if entry.status is None else entry.status)
                    break
        else:
            if awaited != (awaited := left[0].name):
                _say(f"Waiting for {awaited}, which another run is working on.")
            time.sleep(_PATIENCE)
    return _finished(stages, ledger), worst


def _after(stage: Stage, done: Mapping[str, Entry]) -> str:
    return ",".join(done[name].token for name in stage.needs)


def _finish(stage: Stage, stages: list[Stage], after: str, ledger: Ledger) -> Entry:
    heading = f"[{stages.index(stage) + 1}/{len(stages)}] {stage.name}"
    entry, note = ledger.open(stage, after, [user for user in stages if stage.name in user.needs])
    if note:
        _say(f"{heading}: {note}.")
    if entry.status is None:
        _say(f"{heading}: craftzoo {shlex.join(without_secrets(stage.command))}")
        with lock_outputs(ledger.out):
            for name in (METRICS_NAME, REPORT_NAME):  # They tell of the stages as they were.
                remove(ledger.out / name)
        _attempt(stage, entry, ledger)
    else:
        _say(f"{heading}: already done{', but for some inputs' if entry.status else ''}.")
        _warn_of_changes(ledger.out / stage.name, entry)
    if entry.status is None:
        _say(f"The stage {stage.name} did not finish. The same command resumes from there.")
    return entry


def _warn_of_changes(folder: Path, entry: Entry) -> None:
    """A user may mean it, as in giving a fit more steps, so nothing is set aside for it."""
    for name, key in result_keys(folder).items():
        if entry.results.get(name, key) != key:
            _say(
                f"warning: {folder / name} has changed since its stage finished. Later stages that "
                "are done may rest on the earlier one: delete their folders to do them again."
            )


def _finished(stages: list[Stage], ledger: Ledger) -> list[Finished]:
    """Every stage whose results are whole and valid, whichever run made them."""
    done: dict[str, Entry] = {}
    for stage in stages:
        if done.keys() >= set(stage.needs):
            entry, _ = ledger.find(stage, _after(stage, done))
            if entry and entry.status is not None:
                done[stage.name] = entry
    return [
        Finished(stage.name, stage.command, ledger.out / stage.name, done[stage.name].seconds)
        for stage in stages
        if stage.name in done
    ]


def _attempt(stage: Stage, entry: Entry, ledger: Ledger) -> None:
    began = time.monotonic() - entry.seconds

    def keep_time() -> None:
        entry.seconds = round(time.monotonic() - began, 2)
        ledger.save(stage, entry)

    if (status := run_stage(stage.command, keep_time)) == NOTHING_DONE:
        with suppress(OSError):  # If the disk is full, the stage has said so.
            keep_time()
    else:
        entry.status, entry.results = status, result_keys(ledger.out / stage.name)
        keep_time()


def _say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)
