"""Child processes that end with their parent, and leave it to the parent when that is.

An orphan would keep writing, or wait for ever with its memory and its GPU.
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
    sys.excepthook = _show_unless_cut_off
    if hasattr(signal, "sigwaitinfo"):

        def dismissed() -> None:
            while signal.sigwaitinfo({signal.SIGTERM}).si_pid != parent.pid:
                pass

        signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGTERM})
        _exit_after(dismissed)
    _exit_after(parent.join)


def is_started_rank() -> bool:
    """Whether Lightning started this process for a command's further device."""
    return _FIRST_RANK in os.environ and os.environ.get("LOCAL_RANK", "0") != "0"


@contextmanager
def tying_ranks() -> Iterator[None]:
    """Around a command, which Lightning runs again for each further device."""
    if is_started_rank():
        first = int(os.environ[_FIRST_RANK])

        def orphaned() -> None:
            while os.getppid() == first:
                time.sleep(_LOOK_EVERY)

        _exit_after(orphaned)
        yield
    elif os.name != "posix" or os.environ.get("LOCAL_RANK", "0") != "0":
        yield
    else:
        os.environ[_FIRST_RANK] = str(os.getpid())
        try:
            yield
        finally:
            os.environ.pop(_FIRST_RANK, None)


def _show_unless_cut_off(kind: type[BaseException], error: BaseException, trace: Any) -> None:
    """The thread that hands tensors over would report a parent that died while it took one."""
    if not isinstance(error, ConnectionError | EOFError):
        sys.__excepthook__(kind, error, trace)


def _exit_after(wait: Callable[[], None]) -> None:
    def watch() -> None:
        wait()
        os._exit(0)  # PyTorch would report any other status as a crash.

    threading.Thread(target=watch, daemon=True).start()
