"""Jobs in worker processes that do not outlive their parent, and whose crash costs one job."""

import multiprocessing
import os
import signal
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ProcessPoolExecutor, wait
from concurrent.futures.process import BrokenProcessPool
from multiprocessing import connection
from typing import Any, TypeVar

Job = TypeVar("Job")
Result = TypeVar("Result")


def core_count() -> int:
    """The cores that this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def run_jobs(
    work: Callable[[Job], Result],
    jobs: Iterable[Job],
    workers: int,
    crashed: Callable[[Job], Result],
) -> Generator[Result, None, None]:
    """Yield `work(job)` for each job as it ends, or `crashed(job)` if it kills its process.

    A single worker is this process itself.
    """
    if workers <= 1:
        yield from map(work, jobs)
        return
    waiting = deque(jobs)
    while waiting:
        suspects: list[Job] = []
        yield from _run_until_a_crash(work, waiting, workers, suspects)
        for job in suspects:  # A crash takes down the whole pool, so try each of them alone.
            culprits: list[Job] = []
            yield from _run_until_a_crash(work, deque([job]), 1, culprits)
            yield from map(crashed, culprits)


def _run_until_a_crash(
    work: Callable[[Job], Result], waiting: deque[Job], workers: int, lost: list[Job]
) -> Iterator[Result]:
    """Take jobs from `waiting`, and add to `lost` those that were under way at a crash."""
    running: dict[Future[Result], Job] = {}
    listen, dismiss = multiprocessing.Pipe(duplex=False)
    pool = ProcessPoolExecutor(workers, initializer=_leave_with_parent, initargs=(listen,))
    with listen, dismiss, pool:
        try:
            while waiting or running:
                while waiting and len(running) < 2 * workers:
                    running[pool.submit(work, waiting[0])] = waiting[0]
                    waiting.popleft()
                for future in wait(running, return_when=FIRST_COMPLETED).done:
                    yield future.result()
                    del running[future]
        except BrokenProcessPool:
            lost += running.values()
        except BaseException:
            dismiss.send(None)
            raise


def _leave_with_parent(dismissal: Any) -> None:
    """An orphan would wait for ever, and keep the lock on the output folder that it inherited."""
    parent = multiprocessing.parent_process()
    assert parent is not None

    def watch() -> None:
        connection.wait([parent.sentinel, dismissal])
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()
