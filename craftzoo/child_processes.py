"""Making child processes exit when their parent does, and not before.

A child that outlived its parent would keep writing, or hold its memory and its GPU for ever.
"""

import multiprocessing
import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

_FIRST_RANK = "CRAFTZOO_FIRST_RANK"
_LOOK_EVERY = 0.2  # seconds


def tie_worker(_number: int = 0) -> None:
    """Call this first in a `multiprocessing` child. It also serves as a `worker_init_fn`.

    A terminal sends Ctrl-C, and a scheduler SIGTERM, to every process of a job. The worker ignores
    both, so that its parent can stop in good order and does not take it for a crash.
    """
    parent = multiprocessing.parent_process()
    assert parent is not None
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    sys.excepthook = _show_unless_disconnected
    if hasattr(signal, "sigwaitinfo"):

        def terminated_by_parent() -> None:
            while signal.sigwaitinfo({signal.SIGTERM}).si_pid != parent.pid:
                pass

        signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGTERM})
        _exit_after(terminated_by_parent)
    _exit_after(parent.join)


def is_started_rank() -> bool:
    """Whether Lightning started this process as a rank other than 0."""
    return _FIRST_RANK in os.environ and os.environ.get("LOCAL_RANK", "0") != "0"


@contextmanager
def tying_ranks() -> Iterator[None]:
    """Wrap a command in this, so that the ranks that Lightning starts exit when rank 0 does."""
    if is_started_rank():
        first = int(os.environ[_FIRST_RANK])

        def parent_exited() -> None:
            while os.getppid() == first:
                time.sleep(_LOOK_EVERY)

        _exit_after(parent_exited)
        yield
    elif os.name != "posix" or os.environ.get("LOCAL_RANK", "0") != "0":
        yield
    else:
        os.environ[_FIRST_RANK] = str(os.getpid())
        try:
            yield
        finally:
            os.environ.pop(_FIRST_RANK, None)


def _show_unless_disconnected(kind: type[BaseException], error: BaseException, trace: Any) -> None:
    """Hide the error that a worker gets if its parent dies while receiving a tensor from it."""
    if not isinstance(error, ConnectionError | EOFError):
        sys.__excepthook__(kind, error, trace)


def _exit_after(wait: Callable[[], None]) -> None:
    def watch() -> None:
        wait()
        os._exit(0)  # PyTorch would report any other status as a crash.

    threading.Thread(target=watch, daemon=True).start()
