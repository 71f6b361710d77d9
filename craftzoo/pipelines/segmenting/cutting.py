"""Cutting a corpus: each rank takes its share of the recordings that are not yet done."""

import json
from collections.abc import Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import asdict, dataclass, replace
from math import isfinite
from pathlib import Path
from typing import TYPE_CHECKING

from craftzoo.files import digest, write_json
from craftzoo.pipelines.inputs import Failure
from craftzoo.pipelines.segmenting.job import Job, make_job
from craftzoo.pipelines.segmenting.results import RESULTS_FOLDER, Recording, ResultStore, failure_of
from craftzoo.pipelines.team import Team
from craftzoo.progress import Progress
from craftzoo.recordings.episode import Source
from craftzoo.segmentation.calibration import find_gap
from craftzoo.segmentation.detector import Detection, Detector, PredictiveDetector
from craftzoo.segmentation.method import Method

if TYPE_CHECKING:  # The methods without a model do not wait for PyTorch to load.
    from craftzoo.pipelines.segmenting.decoding import Ready
    from craftzoo.pipelines.segmenting.predictor import Predictor

CALIBRATION_SAMPLE = 128  # recordings

_Outcome = tuple[Job, Detection, dict[str, float]] | Failure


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


@dataclass(frozen=True)
class Cutter:
    """Cuts recordings, and keeps in `out` the work that a later run can take up."""

    out: Path
    predictor: "Predictor | None"
    team: Team
    progress: Progress

    def store(self, method: Method) -> ResultStore:
        key = digest(asdict(method), self.predictor and self.predictor.key)
        return ResultStore(self.out, key)

    def cut(
        self, sources: Sequence[Source], method: Method
    ) -> tuple[list[Recording], list[Failure]]:
        """Every recording's result or failure, in the order of `sources`, on every rank."""
        store = self.store(method)
        kept = self.team.on_first(lambda: [r for source in sources if (r := store.load(source))])
        results: dict[str, Recording | Failure] = {result.file: result for result in kept}
        mine = self.team.mine([source for source in sources if source.name not in results])
        by_name = {source.name: source for source in mine}
        tally = Tally("Segmenting", mine, self.progress)
        made: list[Recording | Failure] = []
        for outcome in self._detect(mine, method, tally):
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

    def _detect(
        self, sources: Sequence[Source], method: Method, tally: Tally
    ) -> Iterator[_Outcome]:
        detector = method.detector
        if isinstance(detector, Detector):
            for source in sources:
                try:
                    job = make_job(source, source.open(), method, None)
                except Exception as error:
                    yield failure_of(source, error)
                else:
                    yield job, detector.detect(job.signals), {}
            return
        assert self.predictor
        waiting: list[Ready] = []
        with closing(self.predictor.encode(sources, method, tally.advance)) as encoded:
            for count, message in enumerate(encoded, start=1):
                if isinstance(message, Failure):
                    yield message
                else:
                    waiting.append(message)
                if self.predictor.is_full(waiting) or count == len(sources):
                    for found in self.predictor.search(waiting, detector):
                        yield found.job, found.detection, found.head_loss
                    waiting = []

    def calibrate(self, sources: Sequence[Source], method: Method) -> Method:
        """Replace the method's mean length by the gap that gives it on a sample of `sources`."""
        predictor, target = self.predictor, method.mean_length
        if predictor is None or target is None:
            return method
        sample = sorted(sources, key=lambda source: digest(source.name))[:CALIBRATION_SAMPLE]
        key = digest(self.store(method).settings_key, [source.stamp for source in sample])
        path = self.out / RESULTS_FOLDER / "gap.json"
        gap = self.team.on_first(lambda: _kept_gap(path, key))
        if gap is None:
            mine = self.team.mine(sample)
            tally = Tally("Encoding a sample", mine, self.progress)
            encoded = []
            for message in predictor.encode(mine, method, tally.advance):
                tally.finish(message.file if isinstance(message, Failure) else message.job.name)
                if not isinstance(message, Failure):
                    encoded.append(message)
            gap = find_gap(lambda gap: self._mean_length(encoded, _with_gap(method, gap)), target)
            self.team.on_first(lambda: write_json(path, {"key": key, "gap": gap}))
        return _with_gap(method, gap)

    def _mean_length(self, encoded: Sequence["Ready"], method: Method) -> float:
        detector = method.detector
        assert self.predictor
        assert isinstance(detector, PredictiveDetector)
        frames = segments = 0
        for done, found in enumerate(self.predictor.search(encoded, detector), start=1):
            frames += found.detection.end
            segments += len(method.segments(found.detection))
            self.progress(f"Trying gap {method.gap:g}", done, len(encoded))
        frames, segments = map(sum, zip(*self.team.gather((frames, segments)), strict=True))
        return max(frames, 1) / max(segments, 1)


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
        fps=job.fps,
        segments=method.segments(detection),
        scored=len(job.signals.steps) if head_loss else 0,
        head_loss=head_loss,
        warnings=list(job.warnings),
    )
    store.save(source, recording, detection.events, detection.trace)
    return recording


def _with_gap(method: Method, gap: float) -> Method:
    return replace(method, gap=gap, mean_length=None)


def _kept_gap(path: Path, key: str) -> float | None:
    with suppress(OSError, ValueError, LookupError, TypeError):
        kept = json.loads(path.read_bytes())
        if kept["key"] == key:
            return float(kept["gap"])
    return None
