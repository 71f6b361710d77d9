"""The loop over recordings that every corpus job runs.

A job defines a `Step`: what to do with one recording, and where the result is stored. `CorpusJob`
locks the output folder, reuses stored results, shares the remaining recordings among ranks and
worker processes, reports progress, and collects failures:

    with joined(distributed) as group, CorpusJob(folder, group, progress) as job:
        outcome = job.run(step, sources)
        job.finish(outcome, "labelled")
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Generator, Sequence
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Generic, Self, TypeVar

from craftzoo.corpus.inputs import FAILURES_NAME, Failure, write_failures
from craftzoo.corpus.process_group import ProcessGroup
from craftzoo.corpus.workers import run_jobs
from craftzoo.errors import InputError, full_disk, is_dead_process
from craftzoo.io.files import owning, remove_partial_files
from craftzoo.io.urls import without_secrets
from craftzoo.progress import Progress, silent
from craftzoo.recordings.episode import Source

R = TypeVar("R")

Advance = Callable[[str, float], None]
"""Called with a recording's name and the fraction of it that was just processed."""


class BatchedStep(ABC, Generic[R]):
    """Work that takes several recordings at once, and gives a small result `R` for each.

    Attributes:
        phase: What the progress bar calls the work, such as "Segmenting".
    """

    phase: str

    @abstractmethod
    def key(self, source: Source) -> str:
        """A digest of everything that the result depends on, including `source.stamp`."""

    @abstractmethod
    def load(self, source: Source, key: str) -> R | None:
        """The result that an earlier run stored under `key`, or None if it must be computed."""

    def prepare(self, sources: Sequence[Source]) -> None:
        """Called on every rank with all of the job's recordings, unless all results are reused."""

    @abstractmethod
    def run_many(
        self, sources: Sequence[Source], advance: Advance
    ) -> Generator[tuple[str, R] | Failure]:
        """Compute and store results. Yield `(name, result)` or a failure for each, in any order."""


class Step(BatchedStep[R]):
    """Work that takes one recording at a time. An error fails only that recording.

    Attributes:
        workers: With more than 1, `run` is called in that many processes, on copies of the step.
    """

    workers = 1

    @abstractmethod
    def run(self, source: Source, advance: Advance) -> R:
        """Compute the result of `source`, and store it under `self.key(source)`."""

    def run_many(
        self, sources: Sequence[Source], advance: Advance
    ) -> Generator[tuple[str, R] | Failure]:
        if (workers := min(self.workers, len(sources))) > 1:
            sources, advance = sorted(sources, key=lambda source: -source.weight), _ignore
        return run_jobs(partial(self._attempt, advance=advance), sources, workers, _crashed)

    def _attempt(self, source: Source, advance: Advance) -> tuple[str, R] | Failure:
        try:
            return source.name, self.run(source, advance)
        except Exception as error:
            # Readers raise `InputError`, so an `OSError` about another file is about the output.
            if isinstance(error, OSError) and error.filename not in (None, source.location):
                raise
            return failure_of(source, error)


@dataclass(frozen=True)
class Outcome(Generic[R]):
    """What a step gave for each recording, in the order of the recordings.

    Attributes:
        results: The result of each recording that has one, by its name.
        reused: The names of those whose result an earlier run had stored.
        failures: The recordings that have no result.
    """

    results: dict[str, R]
    reused: set[str]
    failures: list[Failure]

    def __or__(self, later: "Outcome[R]") -> "Outcome[R]":
        """Combine two runs. For a recording that is in both, the later run counts."""
        again = {*later.results, *(failure.file for failure in later.failures)}
        return Outcome(
            {name: one for name, one in self.results.items() if name not in again} | later.results,
            self.reused - again | later.reused,
            [failure for failure in self.failures if failure.file not in again] + later.failures,
        )


class CorpusJob:
    """One run of a command over a corpus. As a context manager, it locks the output folder.

    Every rank must make the same calls, and every rank gets the same results.

    Args:
        folder: The output folder. It is created on entry.
        group: The ranks that share the work. By default, this process does all of it.
        progress: Told how far this rank has got.
        tidy: Other folders that the job writes to. The partial files that killed runs or workers
            left there are deleted, on entry and by `finish`.
    """

    def __init__(
        self,
        folder: Path,
        group: ProcessGroup | None = None,
        progress: Progress = silent,
        tidy: Sequence[Path] = (),
    ) -> None:
        self.folder, self.group, self.progress = folder, group or ProcessGroup(), progress
        self._tidy = tidy

    def __enter__(self) -> Self:
        def lock() -> None:
            stack.enter_context(owning(self.folder))
            self._remove_partial_files()

        with ExitStack() as stack:
            self.group.on_first(lock)
            self._lock = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._lock.close()

    def _remove_partial_files(self) -> None:
        for folder in self._tidy:
            remove_partial_files(folder)

    def run(self, step: BatchedStep[R], sources: Sequence[Source]) -> Outcome[R]:
        """Run `step` on each of `sources` whose stored result is missing or out of date."""
        stored: dict[str, R] = {}
        for source in self.group.mine(sources):
            with suppress(InputError, OSError):  # Running the step reports what is wrong.
                if (found := step.load(source, step.key(source))) is not None:
                    stored[source.name] = found
        reused = {name: one for part in self.group.gather(stored) for name, one in part.items()}
        if pending := [source for source in sources if source.name not in reused]:
            step.prepare(sources)
        mine = self.group.mine(pending)
        tally = Tally(step.phase, mine, self.progress)
        made: dict[str, R | Failure] = {}
        with closing(step.run_many(mine, tally.advance)) as items:
            for item in items:
                name, result = (item.file, item) if isinstance(item, Failure) else item
                made[name] = result
                tally.finish(name)
        for part in self.group.gather(made):
            made.update(part)
        made.update(reused)
        ordered = {source.name: made[source.name] for source in sources}
        results = {name: one for name, one in ordered.items() if not isinstance(one, Failure)}
        return Outcome(
            results, set(reused), [one for one in ordered.values() if isinstance(one, Failure)]
        )

    def finish(self, outcome: Outcome[R], done: str) -> None:
        """Write `failures.jsonl`, or delete an earlier run's if nothing failed.

        Raises:
            InputError: Every recording failed. The message starts "Nothing could be {done}."
        """
        failures = outcome.failures
        self.group.on_first(self._remove_partial_files)
        self.group.on_first(lambda: write_failures(self.folder, failures))
        if failures and not outcome.results:
            more = f" See {self.folder / FAILURES_NAME} for the rest." if failures[1:] else ""
            raise InputError(f"Nothing could be {done}. {failures[0].error}{more}")


class Tally:
    """Reports one rank's progress. Each recording counts in proportion to its `weight`."""

    def __init__(self, phase: str, sources: Sequence[Source], progress: Progress) -> None:
        self._phase, self._progress = phase, progress
        self._weights = {source.name: max(source.weight, 1) for source in sources}
        self._started: dict[str, float] = {}  # the fraction done of each unfinished recording
        self._total, self._done = sum(self._weights.values()), 0
        if sources:
            progress(phase, 0, self._total)

    def advance(self, name: str, share: float) -> None:
        """Count a fraction of a recording. The last 5% of it is counted only by `finish`."""
        self._started[name] = min(self._started.get(name, 0) + share, 1)
        self._report()

    def finish(self, name: str) -> None:
        """Count what is left of a recording."""
        self._started.pop(name, None)
        self._done += self._weights[name]
        self._report()

    def _report(self) -> None:
        started = sum(0.95 * share * self._weights[name] for name, share in self._started.items())
        self._progress(self._phase, self._done + int(started), self._total)


def failure_of(source: Source, error: Exception) -> Failure:
    """Turn an error into the failure of one recording. Faults of the machine are raised."""
    if full_disk(error) or is_dead_process(error):
        raise error
    message = str(error)
    if not isinstance(error, InputError):
        cause = f"{type(error).__name__}: {error}"
        message = f"{source.location}: cannot be read ({cause}). Check the file."
    return Failure(source.name, without_secrets(message))


def failures_if_none_opens(sources: Sequence[Source]) -> list[Failure]:
    """Why each source cannot be opened, or nothing as soon as one can. Ask before a slow start."""
    failures = []
    for source in sources:
        try:
            source.open()
        except Exception as error:
            failures.append(failure_of(source, error))
        else:
            return []
    return failures


def _ignore(name: str, share: float) -> None:
    """The `Advance` of a worker process, which cannot reach the progress bar."""


def _crashed(source: Source) -> Failure:
    return Failure(
        source.name,
        f"{without_secrets(source.location)}: the process that read it crashed or ran out of "
        "memory. Check that the file is not damaged.",
    )
