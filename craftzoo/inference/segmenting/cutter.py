"""The corpus step that cuts recordings, and the calibration that comes before it."""

from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import suppress
from copy import deepcopy
from itertools import chain
from math import isfinite
from typing import Any

from craftzoo.corpus.inputs import Failure
from craftzoo.corpus.loop import Advance, BatchedStep, CorpusJob
from craftzoo.errors import InputError
from craftzoo.inference.segmenting import results
from craftzoo.inference.segmenting.job import Job
from craftzoo.inference.segmenting.results import RESULTS_FOLDER, Recording
from craftzoo.inference.segmenting.sample import Sample, prepare
from craftzoo.inference.segmenting.signal_reader import NOT_FINITE, SignalReader
from craftzoo.io.documents import MALFORMED, read_json
from craftzoo.io.files import digest, write_json
from craftzoo.recordings.episode import Source
from craftzoo.segmentation.calibration import DEVIATIONS, find_gap, gap_from_losses
from craftzoo.segmentation.detector import (
    Detection,
    Detector,
    OnlineDetector,
    Signals,
    as_detection,
)
from craftzoo.segmentation.detectors.ranking import usual_length
from craftzoo.segmentation.fingerprint import detector_key
from craftzoo.segmentation.segments import to_segments

_VERSION = 4  # Raise it when a built-in detector gives other results.
_CALIBRATION_NAME = "gap.json"


class Cutter(BatchedStep[Recording]):
    """Cuts `sources` with the reader's detector. Constructing it finds the gap, on every rank.

    Args:
        inferred: Whether an IDM supplied actions in this run.

    Attributes:
        gap: The threshold in use, if there is one.
        findings: What was learnt about the corpus, as JSON values.
    """

    phase = "Segmenting"

    def __init__(
        self, reader: SignalReader, sources: Sequence[Source], job: CorpusJob, inferred: bool
    ) -> None:
        self._reader, self._job, self._sample = reader, job, Sample(sources, reader, job)
        self._fitted: Detector | None = None
        detector = reader.detector
        self.findings: dict[str, Any] = {} if detector.learns else detector.findings()
        self.gap = detector.settings.gap
        if self.gap is None and detector.settings.mean_length is None:
            self.gap = self._default_gap(sources, inferred)
        key = digest(_VERSION, detector_key(detector), reader.key)
        if sources and (detector.learns or self._lacks_gap):
            self._calibrate(digest(key, self._sample.key))
        self._key = digest(key, self.gap, detector.learns and self._sample.key)

    @property
    def _lacks_gap(self) -> bool:
        detector = self._reader.detector
        return self.gap is None and (detector.has_gap or detector.is_resized)

    def _default_gap(self, sources: Sequence[Source], inferred: bool) -> float | None:
        detector, predictor = self._reader.detector, self._reader.predictor
        if isinstance(detector, OnlineDetector) and predictor:
            gaps = detector.published_gaps(predictor.is_openais)
            return gaps[inferred or _all_inferred(sources)] if gaps else detector.default_gap
        return detector.default_gap

    def _calibrate(self, key: str) -> None:
        """Fit the detector and find the gap, unless an earlier run cached what they gave."""
        path, group = self._job.folder / RESULTS_FOLDER / _CALIBRATION_NAME, self._job.group

        def load() -> tuple[float | None, dict[str, Any]] | None:
            with suppress(OSError, *MALFORMED):
                if (kept := read_json(path))["key"] == key:
                    return kept["gap"] and float(kept["gap"]), dict(kept["findings"])
            return None

        if cached := group.on_first(load):
            self.gap, self.findings = cached
            return
        detector, sample = self.fitted(), self._sample
        self.findings, target = detector.findings(), detector.settings.mean_length
        if self._lacks_gap and isinstance(detector, OnlineDetector) and not target:
            self.gap = gap_from_losses(sample.loss_moments())
            self.findings |= {"gap": f"{DEVIATIONS} standard deviations of the checkpoint's losses"}
        elif self._lacks_gap:
            target = target or usual_length(sample.rates())
            self.gap = find_gap(lambda gap: sample.mean_length(detector, gap), target)
        content = {"key": key, "gap": self.gap, "findings": self.findings}
        group.on_first(lambda: write_json(path, content, cache=True))

    def fitted(self) -> Detector:
        """The fitted detector. The first rank fits it, so that all ranks cut alike."""
        if not self._reader.detector.learns:
            return self._reader.detector
        if self._fitted is None:
            signals, detector = self._sample.signals(), deepcopy(self._reader.detector)
            self._job.progress("Learning", 0, 1)
            self._fitted = self._job.group.on_first(lambda: _fit(detector, signals))
            self._job.progress("Learning", 1, 1)
        return self._fitted

    def lengths(self, gap: float) -> list[int]:
        """The lengths of the segments that `gap` gives on the sample."""
        return self._sample.lengths(self.fitted(), gap)

    def key(self, source: Source) -> str:
        return digest(self._key, source.stamp)

    def load(self, source: Source, key: str) -> Recording | None:
        return results.load(self._job.folder, source.name, key)

    def prepare(self, sources: Sequence[Source]) -> None:
        self.fitted()

    def run_many(
        self, sources: Sequence[Source], advance: Advance
    ) -> Generator[tuple[str, Recording] | Failure]:
        whole, keys = self._sample.whole, {source.name: self.key(source) for source in sources}
        unread = self._reader.read([s for s in sources if s.name not in whole], advance)
        jobs = chain((whole[name] for name in keys if name in whole), unread)
        for found in self._detect(jobs) if sources else ():
            yield found if isinstance(found, Failure) else self._save(*found, keys[found[0].name])

    def _detect(self, jobs: Iterable[Job | Failure]) -> Iterator[tuple[Job, Detection] | Failure]:
        detector, predictor = self.fitted(), self._reader.predictor
        if isinstance(detector, OnlineDetector) and predictor:
            yield from predictor.search_as_ready(jobs, detector.configured(gap=self.gap))
            return
        for job in jobs:
            if isinstance(job, Failure):
                yield job
                continue
            try:
                if self.gap is None:
                    yield job, as_detection(detector.detect(job.signals), job.signals)
                else:
                    yield job, prepare(detector, job.signals)(self.gap)
            except InputError as error:
                yield Failure(job.name, f"{job.location}: {error}")

    def _save(self, job: Job, detection: Detection, key: str) -> tuple[str, Recording] | Failure:
        if not all(map(isfinite, job.head_loss.values())):
            return Failure(job.name, f"{job.location}: {NOT_FINITE}")
        detector, signals = self.fitted(), job.signals
        recording = Recording(
            file=job.name,
            frames=signals.length,
            fps=job.clock.fps,
            segments=to_segments(detection, detector.settings, signals.labels),
            scored=len(signals.steps) if job.head_loss else 0,
            head_loss=dict(job.head_loss),
            warnings=[*job.warnings, *detector.warnings(signals)],
            identity=job.identity,
            times=job.clock.times,
        )
        results.save(self._job.folder, key, recording, detection.events, detection.trace)
        return job.name, recording


def _fit(detector: Detector, sample: Sequence[Signals]) -> Detector:
    detector.fit(sample)
    return detector


def _all_inferred(sources: Sequence[Source]) -> bool:
    """Whether a model gave the actions of every recording that opens."""
    found = False
    for source in sources:
        with suppress(Exception):  # It fails again when it is cut, and is reported then.
            if not source.open().labelled_by:
                return False
            found = True
    return found
