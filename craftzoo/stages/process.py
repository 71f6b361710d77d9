"""Running a stage in a process group that cannot outlive the pipeline.

Lightning starts further ranks by running its own command line again, so a stage needs one of its
own. Its standard input is a pipe that nobody writes to, and which closes however the pipeline ends.
"""

import os
import signal
import subprocess
import sys
import threading
import traceback
from collections.abc import Callable
from contextlib import suppress

from craftzoo.cli.main import NOTHING_DONE, main

SOME_FAILED = 1
_SOME_FAILED_INSIDE = 3  # Python itself exits with 1 when it crashes.
_KILLED = "error: the stage's process died ({}), perhaps for lack of memory."
_TICK, _GRACE = 5.0, 120.0  # seconds


class _TerminatedError(Exception):
    pass


def _raise_terminated(*_: object) -> None:
    raise _TerminatedError


def run_stage(command: list[str], tick: Callable[[], None]) -> int:
    """Run `craftzoo` with `command`, calling `tick` now and then. Returns 0, 1 or 2, as it does."""
    arguments = [sys.executable, "-m", __name__, *command]
    with subprocess.Popen(arguments, stdin=subprocess.PIPE, process_group=0) as process:
        handler = signal.signal(signal.SIGTERM, _raise_terminated)
        try:
            while True:
                with suppress(subprocess.TimeoutExpired):
                    if (status := process.wait(_TICK)) < 0:
                        print(_KILLED.format(signal.strsignal(-status)), file=sys.stderr)
                    return {0: 0, _SOME_FAILED_INSIDE: SOME_FAILED}.get(status, NOTHING_DONE)
                tick()
        except _TerminatedError:  # as on pre-emption: give a fit the time to save
            with suppress(ProcessLookupError, PermissionError, subprocess.TimeoutExpired):
                os.killpg(process.pid, signal.SIGTERM)
                process.wait(_GRACE)
            raise SystemExit(128 + signal.SIGTERM) from None
        finally:
            signal.signal(signal.SIGTERM, handler)
            with suppress(ProcessLookupError, PermissionError):  # The group has ended.
                os.killpg(process.pid, signal.SIGKILL)


def _end_with_the_pipeline() -> None:
    os.read(0, 1)
    os.killpg(0, signal.SIGKILL)


def _stage_main() -> int:
    threading.Thread(target=_end_with_the_pipeline, daemon=True).start()
    try:
        status = main()
    except SystemExit:  # A library gave up, perhaps with status 0.
        return NOTHING_DONE
    except Exception:
        traceback.print_exc()
        return NOTHING_DONE
    # Lightning kills every rank if one that it started exits with any other status than 0.
    if status == SOME_FAILED:
        return _SOME_FAILED_INSIDE if os.getpid() == os.getpgrp() else 0
    return status


if __name__ == "__main__":
    sys.exit(_stage_main())
