"""The part of a corpus that a detector is fitted on, and that gaps are tried on."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from typing import TypeVar

from craftzoo.corpus.inputs import Failure
from craftzoo.corpus.loop import CorpusJob, Tally
from craftzoo.errors import InputError
from craftzoo.inference.segmenting.job import Job
from craftzoo.inference.segmenting.signal_reader import SignalReader
from craftzoo.io.files import digest
from craftzoo.recordings.episode import Source
from craftzoo.segmentation.calibration import Moments, mean
from craftzoo.segmentation.detector import Detection, Detector, OnlineDetector, Signals
from craftzoo.segmentation.detectors.baselines import Resized
from craftzoo.segmentation.segments import to_segments

RECORDINGS = 128
FRAMES = 200_000  # Each recording gives an equal share of these, from its start.

T = TypeVar("T")


def prepare(detector: Detector, signals: Signals) -> Callable[[float], Detection]:
    """The cuts as a function of the gap, also for a detector that has no gap of its own."""
    return (Resized(detector) if detector.is_resized else detector).prepare(signals)


class Sample:
    """Up to `RECORDINGS` recordings, chosen by name alone. Each rank reads its share once.

    Every rank must make the same calls, and every rank gets the same answers.

    Attributes:
        key: Changes when a recording in the sample does.
    """

    def __init__(self, sources: Sequence[Source], reader: SignalReader, job: CorpusJob) -> None:
        self._reader, self._group, self._progress = reader, job.group, job.progress
        labels = reader.labels if "labels" in reader.detector.uses else None
        self._examples = {source.name for source in sources if labels and source.name in labels}
        ordered = sorted(sources, key=lambda s: (s.name not in self._examples, digest(s.name)))
        self._sources = ordered[: max(RECORDINGS, len(self._examples))]
        self.key = digest([[source.name, source.stamp] for source in self._sources])
        self._prepared: dict[str, Callable[[float], Detection]] = {}
        self.whole: dict[str, Job] = {}
        """This rank's recordings that were read in full, and need not be read again."""

    @cached_property
    def _jobs(self) -> list[Job]:
        mine, jobs = self._group.mine(self._sources), []
        tally = Tally("Reading a sample", mine, self._progress)
        # An online detector reads features from disk as it goes, so whole recordings fit.
        is_online = isinstance(self._reader.detector, OnlineDetector)
        for job in self._reader.read(mine, tally.advance):
            tally.finish(job.file if isinstance(job, Failure) else job.name)
            if isinstance(job, Failure):
                continue
            most = FRAMES // len(self._sources)
            if job.signals.length <= most or is_online or job.name in self._examples:
                self.whole[job.name] = job
            jobs.append(self.whole.get(job.name) or replace(job, signals=job.signals.head(most)))
        return jobs

    def signals(self) -> list[Signals]:
        """The signals of the whole sample, in an order that does not depend on the ranks."""
        return sorted(self._gather(job.signals for job in self._jobs), key=lambda s: digest(s.name))

    def rates(self) -> list[float]:
        """Each recording's frames per second."""
        return self._gather(job.signals.fps for job in self._jobs)

    def loss_moments(self) -> list[Moments]:
        """The moments of each recording's losses, with the predictor's memory never reset."""
        predictor, moments = self._reader.predictor, []
        assert predictor is not None
        for done, job in enumerate(self._jobs, start=1):
            losses = predictor.score(job).signals.losses
            assert losses is not None
            moments.append(Moments.of(losses))
            self._progress("Measuring the losses", done, len(self._jobs))
        return self._gather(moments)

    def lengths(self, detector: Detector, gap: float) -> list[int]:
        """The lengths of the segments that the fitted `detector` gives at `gap`."""
        found = (to_segments(one, detector.settings) for one in self._try(detector, gap))
        return self._gather(len(segment) for segments in found for segment in segments)

    def mean_length(self, detector: Detector, gap: float) -> float:
        """The mean of `lengths`. The last segment of a shortened recording counts as a half."""
        lengths = self.lengths(detector, gap)
        halves = sum(self._group.gather(len(self._jobs) - len(self.whole))) / 2
        return mean(lengths) * (max(len(lengths), 1) / max(len(lengths) - halves, 1))

    def _try(self, detector: Detector, gap: float) -> Iterator[Detection]:
        if isinstance(detector, OnlineDetector):
            assert self._reader.predictor is not None
            found = self._reader.predictor.search(self._jobs, detector.configured(gap=gap))
            for done, (_, detection) in enumerate(found, start=1):
                yield detection
                self._progress(f"Trying gap {gap:g}", done, len(self._jobs))
            return
        for job in self._jobs:
            with suppress(InputError):  # The recording fails again when it is cut.
                if job.name not in self._prepared:
                    self._prepared[job.name] = prepare(detector, job.signals)
                yield self._prepared[job.name](gap)

    def _gather(self, values: Iterable[T]) -> list[T]:
        return [value for part in self._group.gather(list(values)) for value in part]
