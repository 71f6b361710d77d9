"""Running a pipeline's stages in order, and skipping those that are done."""

import shlex
import sys
import time
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from craftzoo.errors import full_disk
from craftzoo.io.config_files import find_config
from craftzoo.io.files import owning
from craftzoo.io.metrics_file import METRICS_NAME
from craftzoo.io.ownership import refuse_overwriting, remove
from craftzoo.io.urls import without_secrets
from craftzoo.reports.page import REPORT_NAME
from craftzoo.stages.keys import result_keys
from craftzoo.stages.plan import Stage, read_plan, select
from craftzoo.stages.process import NOTHING_DONE, check_commands, run_stage
from craftzoo.stages.report import write_run_report
from craftzoo.stages.state import STATE_NAME, PipelineState, StageRecord, lock_outputs

_POLL_SECONDS = 2.0  # between looks at a stage that another run is working on
_LOCK_SECONDS = 5.0  # Runs that share a folder may start at the same moment.


@dataclass(frozen=True)
class PipelineRun:
    """What `craftzoo.run` did.

    Attributes:
        stages: The names of all of the pipeline's stages. Each has the folder `out / name`.
        metrics: The results of each finished stage, by its name, as in `metrics.json`.
        with_failures: The stages that finished but could not use some of their recordings.
    """

    stages: list[str]
    metrics: dict[str, dict[str, Any]]
    with_failures: list[str]


class StageError(RuntimeError):
    """A stage did not finish. The stage's own process has printed the cause."""


def run(
    pipeline: str | Path,
    out: str | Path,
    *,
    values: Mapping[str, object] | None = None,
    only: Sequence[str] = (),
) -> PipelineRun:
    """Run a pipeline as `craftzoo run` does, and write its `report.html` and `metrics.json`.

    Each stage is a command, which runs in a process of its own and prints its own progress.
    Finished stages are skipped, and an interrupted one resumes.

    Args:
        pipeline: A YAML file, or the name of a shipped pipeline such as `demo`.
        out: The folder that gets a subfolder for each stage.
        values: Replacements for the pipeline's `values`: words, numbers, paths or lists of them.
        only: Patterns such as `"fit-*"`. Only the matching stages and those that they need run.

    Raises:
        InputError: The pipeline or the folder cannot be used.
        RuntimeError: A stage did not finish. The report covers the stages that did.
    """
    out, path = Path(out).expanduser(), find_config(str(pipeline), "stages")
    refuse_overwriting([path], [out / name for name in (STATE_NAME, METRICS_NAME, REPORT_NAME)])
    stages = read_plan(path, out, values or {})
    check_commands({f"{path}, stage {stage.name}": stage.command for stage in stages})
    chosen, state = select(stages, [only] if isinstance(only, str) else only), PipelineState(out)
    with ExitStack() as held:
        held.enter_context(owning(out, wait=_LOCK_SECONDS if stages[0].shared else 0))
        if stages[0].shared:  # Each stage has a lock of its own.
            held.close()
        try:
            done = _run_chosen(chosen, stages, state)
        except StageError:
            try:
                _write_report(stages, state)
            except OSError as error:
                if not full_disk(error):  # The stage has already said that the disk is full.
                    raise
            raise
        metrics = _write_report(stages, state)
    with_failures = [name for name, record in done.items() if record.status]
    return PipelineRun([stage.name for stage in stages], metrics, with_failures)


def _run_chosen(
    chosen: list[Stage], stages: list[Stage], state: PipelineState
) -> dict[str, StageRecord]:
    """A stage that another run is working on is left for later, and waited for at the end."""
    for stage in chosen:
        state.check(stage)
    done: dict[str, StageRecord] = {}
    awaited = None
    while left := [stage for stage in chosen if stage.name not in done]:
        for stage in (stage for stage in left if done.keys() >= set(stage.needs)):
            with state.claim(stage) as free:
                if free:
                    done[stage.name] = _finish(stage, stages, _after(stage, done), state)
                    break
        else:
            if awaited != (awaited := left[0].name):
                _say(f"Waiting for {awaited}, which another run is working on.")
            time.sleep(_POLL_SECONDS)
    return done


def _after(stage: Stage, done: Mapping[str, StageRecord]) -> str:
    return ",".join(done[name].token for name in stage.needs)


def _finish(stage: Stage, stages: list[Stage], after: str, state: PipelineState) -> StageRecord:
    heading = f"[{stages.index(stage) + 1}/{len(stages)}] {stage.name}"
    record, note = state.open(stage, after, [user for user in stages if stage.name in user.needs])
    if note:
        _say(f"{heading}: {note}.")
    if record.status is not None:
        _say(f"{heading}: already done{', but some inputs failed' if record.status else ''}.")
        _warn_of_changes(state.out / stage.name, record)
        return record
    _say(f"{heading}: craftzoo {shlex.join(without_secrets(stage.command))}")
    with lock_outputs(state.out):
        for name in (METRICS_NAME, REPORT_NAME):  # They are about to be out of date.
            remove(state.out / name)
    began = time.monotonic() - record.seconds

    def save() -> None:
        record.seconds = round(time.monotonic() - began, 2)
        state.save(stage, record)

    if (status := run_stage(stage.command, save)) == NOTHING_DONE:
        with suppress(OSError):  # If the disk is full, the stage has said so.
            save()
        raise StageError(f"The stage {stage.name} did not finish. Running it again resumes there.")
    record.status, record.results = status, result_keys(state.out / stage.name)
    save()
    return record


def _warn_of_changes(folder: Path, record: StageRecord) -> None:
    """The user may have meant the change, such as training further, so no stage is redone."""
    for name, key in result_keys(folder).items():
        if record.results.get(name, key) != key:
            _say(
                f"warning: {folder / name} has changed since its stage finished. Later stages may "
                "have used the earlier version. Delete their folders to run them again."
            )


def _write_report(stages: list[Stage], state: PipelineState) -> dict[str, dict[str, Any]]:
    """The report covers every stage that is finished and still valid, whichever run did it."""
    done: dict[str, StageRecord] = {}
    finished = []
    for stage in stages:
        if done.keys() >= set(stage.needs):
            record, _ = state.find(stage, _after(stage, done))
            if record and record.status is not None:
                done[stage.name] = record
                finished.append((stage.name, stage.command, state.out / stage.name, record.seconds))
    with lock_outputs(state.out):
        return write_run_report(state.out, finished)


def _say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)
