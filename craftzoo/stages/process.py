"""Running a stage's command in a process group that cannot outlive the pipeline.

Each stage needs a process of its own, because Lightning starts further ranks by running the
process's command line again. The stage's standard input is a pipe that nobody writes to. The pipe
closes however the pipeline ends, and the stage then kills its own group.
"""

import json
import os
import signal
import subprocess
import sys
import threading
from collections.abc import Callable, Mapping
from contextlib import ExitStack, suppress

from craftzoo.errors import InputError

SOME_FAILED, NOTHING_DONE = 1, 2
"""The exit statuses of a command, besides 0."""

SOME_FAILED_IN_STAGE = 3
"""What a stage's process exits with in place of 1, which is also the status of a Python crash."""

_LAUNCHER = [sys.executable, "-m", "craftzoo.cli.stage"]
_KILLED = "error: the stage's process died ({}), perhaps for lack of memory."
_TICK, _GRACE = 5.0, 120.0  # seconds


class _TerminatedError(Exception):
    pass


def check_commands(commands: Mapping[str, list[str]]) -> None:
    """Refuse an unknown command or flag now, and not when its stage is reached hours later.

    Args:
        commands: The words of each stage, by how a message should refer to the stage.
    """
    check = [*_LAUNCHER, "--check"]
    printed = subprocess.check_output(check, input=json.dumps(commands), text=True)
    if problem := json.loads(printed.splitlines()[-1]):
        raise InputError(problem)


def run_stage(command: list[str], tick: Callable[[], None]) -> int:
    """Run `craftzoo` with `command` and return its status. Calls `tick` every few seconds."""
    start = subprocess.Popen([*_LAUNCHER, *command], stdin=subprocess.PIPE, process_group=0)
    with start as process, ExitStack() as cleanup:
        cleanup.callback(_signal_group, process.pid, signal.SIGKILL)
        if threading.current_thread() is threading.main_thread():  # Only it can handle signals.
            previous = signal.signal(signal.SIGTERM, _raise_terminated)
            cleanup.callback(signal.signal, signal.SIGTERM, previous)
        try:
            while True:
                with suppress(subprocess.TimeoutExpired):
                    if (status := process.wait(_TICK)) < 0:
                        print(_KILLED.format(signal.strsignal(-status)), file=sys.stderr)
                    return {0: 0, SOME_FAILED_IN_STAGE: SOME_FAILED}.get(status, NOTHING_DONE)
                tick()
        except _TerminatedError:  # The job is being pre-empted: give a fit the time to save.
            _signal_group(process.pid, signal.SIGTERM)
            with suppress(subprocess.TimeoutExpired):
                process.wait(_GRACE)
            raise SystemExit(128 + signal.SIGTERM) from None


def _raise_terminated(*_: object) -> None:
    raise _TerminatedError


def _signal_group(leader: int, number: int) -> None:
    with suppress(ProcessLookupError, PermissionError):  # The group has ended.
        os.killpg(leader, number)
