"""Worker processes that end with their parent. If one crashes, only its current job fails."""

import multiprocessing
import os
import traceback
import warnings
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import suppress
from multiprocessing.connection import Connection, wait
from typing import Any, TypeVar

from craftzoo.child_processes import tie_worker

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
    """Yield `work(job)` for each job as it ends, or `crashed(job)` if it kills two processes.

    A single worker is this process itself.
    """
    if workers <= 1:
        yield from map(work, jobs)
        return
    died_once: list[Job] = []
    yield from _run(work, deque(jobs), workers, died_once)
    if died_once:  # One at a time, since it may have been the others that took the memory.
        warnings.warn(
            f"{len(died_once)} worker process(es) died, perhaps for lack of memory. Their work is "
            "being done again. Fewer `workers` need less memory.",
            stacklevel=1,
        )
        died_twice: list[Job] = []
        yield from _run(work, deque(died_once), 1, died_twice)
        yield from map(crashed, died_twice)


def _run(
    work: Callable[[Job], Result], waiting: deque[Job], workers: int, lost: list[Job]
) -> Iterator[Result]:
    """Do the `waiting` jobs, and add to `lost` each one whose process died.

    Every worker has a pipe of its own. With a shared queue, as in `ProcessPoolExecutor`, one that
    is killed halfway through an answer leaves the reader waiting for the rest.
    """
    processes: dict[Any, multiprocessing.Process] = {}
    running: dict[Any, Job] = {}
    try:
        while waiting or running:
            while waiting and len(running) < workers:
                if (pipe := next((p for p in processes if p not in running), None)) is None:
                    pipe, theirs = multiprocessing.Pipe()
                    process = multiprocessing.Process(
                        None, _serve, args=(work, theirs), daemon=True
                    )
                    with theirs:
                        process.start()
                    processes[pipe] = process
                running[pipe] = waiting.popleft()
                with suppress(ConnectionError):  # Its death is seen below.
                    pipe.send(running[pipe])
            answered: list[Any] = wait(list(running))
            for ready in answered:
                job = running.pop(ready)
                try:
                    result, error = ready.recv()
                except (EOFError, OSError):
                    lost.append(job)
                    _end(ready, processes.pop(ready))
                    continue
                if error:
                    raise error
                yield result
    finally:
        for pipe, process in processes.items():
            _end(pipe, process)


def _serve(work: Callable[[Any], object], pipe: Connection) -> None:
    tie_worker()
    with suppress(EOFError, ConnectionError):  # The parent has gone.
        while True:
            job = pipe.recv()
            try:
                answer: tuple[object, Exception | None] = work(job), None
            except Exception as error:
                error.add_note(f"In a worker:\n{traceback.format_exc()}")
                answer = None, error
            pipe.send(answer)


def _end(pipe: Any, process: multiprocessing.Process) -> None:
    process.kill()
    process.join()
    pipe.close()
