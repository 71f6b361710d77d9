"""Cutting a corpus: each rank takes its share of the recordings that are not yet done."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import suppress
from math import isfinite
from pathlib import Path
from typing import Any

from craftzoo.corpus.inputs import Failure
from craftzoo.corpus.process_group import ProcessGroup
from craftzoo.inference.segmenting.job import Job
from craftzoo.inference.segmenting.results import RESULTS_FOLDER, Recording, ResultStore
from craftzoo.io.documents import MALFORMED, read_json
from craftzoo.io.files import digest, write_json
from craftzoo.progress import Progress
from craftzoo.recordings.episode import Source
from craftzoo.segmentation.detector import Detection
from craftzoo.segmentation.method import Method

CALIBRATION_SAMPLE = 128  # recordings
_GAP_NAME = "gap.json"

Outcome = tuple[Job, Detection, dict[str, float]] | Failure


class Tally:
    """Reports one rank's progress through its recordings, by their weight."""

    def __init__(self, phase: str, sources: Sequence[Source], progress: Progress) -> None:
        self._phase, self._progress = phase, progress
        self._weights = {source.name: max(source.weight, 1) for source in sources}
        self._left = dict(self._weights)
        self._total, self._done = sum(self._weights.values()), 0
        if sources:
            progress(phase, 0, self._total)

    def advance(self, name: str, share: float) -> None:
        """Count a share of a recording's encoding, which is most of its work."""
        self._count(name, min(self._left[name], int(0.95 * share * self._weights[name])))

    def finish(self, name: str) -> None:
        self._count(name, self._left[name])

    def _count(self, name: str, weight: int) -> None:
        self._left[name] -= weight
        self._done += weight
        self._progress(self._phase, self._done, self._total)


class Cutter(ABC):
    """Cuts recordings, and keeps in `out` the work that a later run can take up.

    Attributes:
        method: What it cuts by. `calibrate` may change it.
        gap: The threshold that it cuts at, for a method that has one, once it is calibrated.
        findings: What it learnt of the corpus, as JSON values.
    """

    def __init__(self, method: Method, out: Path, team: ProcessGroup, progress: Progress) -> None:
        self.method, self.out, self.team, self.progress = method, out, team, progress
        self.gap: float | None = None
        self.findings: dict[str, Any] = {}

    @property
    @abstractmethod
    def key(self) -> str:
        """Changes with anything but a recording that changes its cuts."""

    @abstractmethod
    def calibrate(self, sources: Sequence[Source]) -> None:
        """Settle what depends on the corpus, such as the gap for a mean length."""

    @abstractmethod
    def lengths(self, sources: Sequence[Source], gap: float) -> list[int]:
        """Those of the segments that `gap` gives on a sample of `sources`."""

    @abstractmethod
    def _detect(self, sources: Sequence[Source], tally: Tally) -> Iterator[Outcome]: ...

    def _before_cutting(self, sources: Sequence[Source]) -> None:  # noqa: B027
        """Called on every rank, if any of `sources` is still to be cut."""

    def warnings(self, sources: Sequence[Source]) -> list[str]:
        """Those about the whole run."""
        return []

    def cut(self, sources: Sequence[Source]) -> tuple[list[Recording], list[Failure]]:
        """Every recording's result or failure, in the order of `sources`, on every rank."""
        store, method = ResultStore(self.out, self.key), self.method
        kept = self.team.on_first(lambda: [r for source in sources if (r := store.load(source))])
        results: dict[str, Recording | Failure] = {result.file: result for result in kept}
        if len(results) < len(sources):
            self._before_cutting(sources)
        mine = self.team.mine([source for source in sources if source.name not in results])
        by_name = {source.name: source for source in mine}
        tally = Tally("Segmenting", mine, self.progress)
        made: list[Recording | Failure] = []
        for outcome in self._detect(mine, tally):
            if not isinstance(outcome, Failure):
                made.append(_keep(store, by_name[outcome[0].name], method, *outcome))
            else:
                made.append(outcome)
            tally.finish(made[-1].file)
        results |= {result.file: result for part in self.team.gather(made) for result in part}
        ordered = [results[source.name] for source in sources]
        return (
            [result for result in ordered if isinstance(result, Recording)],
            [result for result in ordered if isinstance(result, Failure)],
        )

    def _kept(self, key: str) -> dict[str, Any] | None:
        """The calibration that was kept under `key`, on every rank."""

        def load() -> dict[str, Any] | None:
            with suppress(OSError, *MALFORMED):
                kept = read_json(self.out / RESULTS_FOLDER / _GAP_NAME)
                if kept["key"] == key:
                    return {"gap": float(kept["gap"]), "findings": dict(kept["findings"])}
            return None

        return self.team.on_first(load)

    def _keep_calibration(self, key: str) -> None:
        kept = {"key": key, "gap": self.gap, "findings": self.findings}
        path = self.out / RESULTS_FOLDER / _GAP_NAME
        self.team.on_first(lambda: write_json(path, kept, cache=True))


def sample_of(sources: Sequence[Source]) -> list[Source]:
    """The recordings that settings are found on. They depend on nothing but the names."""
    return sorted(sources, key=lambda source: digest(source.name))[:CALIBRATION_SAMPLE]


def _keep(
    store: ResultStore,
    source: Source,
    method: Method,
    job: Job,
    detection: Detection,
    head_loss: dict[str, float],
) -> Recording | Failure:
    if not all(map(isfinite, head_loss.values())):
        return Failure(
            source.name,
            f"{source.location}: the predictor's losses are not finite. Check the checkpoint's "
            "weights, and use --precision float32.",
        )
    recording = Recording(
        file=job.name,
        frames=job.signals.length,
        fps=job.clock.fps,
        segments=method.segments(detection, job.signals.labels),
        scored=len(job.signals.steps) if head_loss else 0,
        head_loss=head_loss,
        warnings=list(job.warnings),
        identity=job.identity,
        times=job.clock.times,
    )
    store.save(source, recording, detection.events, detection.trace)
    return recording
