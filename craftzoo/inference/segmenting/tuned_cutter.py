"""Cutting with a detector that takes a recording's signals at once, and may learn from a sample."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict
from itertools import chain
from pathlib import Path

from craftzoo.corpus.inputs import Failure
from craftzoo.corpus.process_group import ProcessGroup
from craftzoo.inference.segmenting.cutter import Cutter, Outcome, Tally, sample_of
from craftzoo.inference.segmenting.signal_reader import Reader, Reading
from craftzoo.io.files import digest
from craftzoo.progress import Progress
from craftzoo.recordings.episode import Source
from craftzoo.segmentation.calibration import find_gap, mean
from craftzoo.segmentation.detector import Detection, Detector, Signals, TunableDetector
from craftzoo.segmentation.detectors.ranking import usual_length
from craftzoo.segmentation.method import Method
from craftzoo.segmentation.table import spelt_as

SAMPLE_FRAMES = 200_000  # Each recording of the sample gives its share of these, from its start.
_VERSION = 2  # Raise it when one of these detectors learns or cuts otherwise.


class TunedCutter(Cutter):
    """The first rank learns from the sample and finds the gap, so that all ranks cut alike."""

    def __init__(
        self, method: Method, out: Path, team: ProcessGroup, progress: Progress, reader: Reader
    ) -> None:
        super().__init__(method, out, team, progress)
        detector = method.detector
        assert isinstance(detector, Detector | TunableDetector)
        self._reader, self._detector, self.findings = reader, detector, reader.findings
        self._stamps: list[str] = []  # of the sample, if the cuts depend on it
        self._sample: list[Signals] | None = None
        self._whole: dict[str, Reading] = {}  # those of it that need not be read again
        self._prepared: list[Callable[[float], Detection]] | None = None

    @property
    def key(self) -> str:
        return digest(_VERSION, asdict(self.method), self._reader.key, self._stamps)

    def warnings(self, sources: Sequence[Source]) -> list[str]:
        labels, names = self._reader.labels, {source.name for source in sources}
        if labels and (spare := sorted(spelt_as(labels.table, names).keys() - names)):
            return [
                f"{labels.path}: {len(spare):,} of the recordings that it labels are not among the "
                f"inputs, such as {spare[0]}."
            ]
        return []

    def calibrate(self, sources: Sequence[Source]) -> None:
        detector, target = self._detector, self.method.mean_length
        if isinstance(detector, Detector):
            return
        self.gap = self.method.gap
        if self.gap is None and target is None:
            self.gap = detector.gap
        if self.gap is not None and not detector.learns:
            return
        self._stamps = [digest(source.name, source.stamp) for source in sample_of(sources)]
        if kept := self._kept(self.key):
            self.gap, self.findings = kept["gap"], kept["findings"]
            return
        sample = self._learn(sources)
        if self.gap is None:
            length = target or usual_length(sample)
            self.gap = self.team.on_first(lambda: find_gap(self._mean_length, length))
        self._keep_calibration(self.key)

    def lengths(self, sources: Sequence[Source], gap: float) -> list[int]:
        self._learn(sources)
        return self.team.on_first(lambda: [n for found in self._try(gap) for n in found])

    def _mean_length(self, gap: float) -> float:
        assert self._sample is not None
        # Where a recording was cut short for the sample, its last segment is only half a one.
        halves = sum(signals.name not in self._whole for signals in self._sample) / 2
        lengths = [length for found in self._try(gap) for length in found]
        return mean(lengths) * max(len(lengths), 1) / max(len(lengths) - halves, 1)

    def _try(self, gap: float) -> Iterator[list[int]]:
        assert isinstance(self._detector, TunableDetector)
        if self._prepared is None:
            self._prepared = list(map(self._detector.prepare, self._sample or ()))
        for detect in self._prepared:
            yield list(map(len, self.method.segments(detect(gap))))

    def _before_cutting(self, sources: Sequence[Source]) -> None:
        if isinstance(self._detector, TunableDetector) and self._detector.learns:
            self._learn(sources)

    def _learn(self, sources: Sequence[Source]) -> list[Signals]:
        """Read the sample and learn from it, once."""
        if self._sample is not None:
            return self._sample
        chosen, detector = sample_of(sources), self._detector
        assert isinstance(detector, TunableDetector)
        mine, most = self.team.mine(chosen), SAMPLE_FRAMES // len(chosen)
        tally, read = Tally("Reading a sample", mine, self.progress), list[Reading | Signals]()
        for found in self._reader.read(mine, tally.advance):
            tally.finish(found.file if isinstance(found, Failure) else found.job.name)
            if not isinstance(found, Failure):
                signals = found.job.signals
                read.append(found if signals.length <= most else signals.head(most))
        read = [found for part in self.team.gather(read) for found in part]
        self._whole = {found.job.name: found for found in read if isinstance(found, Reading)}
        sample = [found.job.signals if isinstance(found, Reading) else found for found in read]
        self._sample = sample = sorted(sample, key=lambda signals: digest(signals.name))
        if detector.learns:
            self.progress("Learning", 0, 1)
            self._detector = learnt = self.team.on_first(lambda: detector.learn(sample))
            self.findings = self._reader.findings | learnt.findings()
            self.progress("Learning", 1, 1)
        return sample

    def _detect(self, sources: Sequence[Source], tally: Tally) -> Iterator[Outcome]:
        known = [self._whole[source.name] for source in sources if source.name in self._whole]
        others = [source for source in sources if source.name not in self._whole]
        for found in chain(known, self._reader.read(others, tally.advance)):
            if isinstance(found, Failure):
                yield found
            elif isinstance(self._detector, Detector):
                yield found.job, self._detector.detect(found.job.signals), found.head_loss
            else:
                assert self.gap is not None
                yield (
                    found.job,
                    self._detector.prepare(found.job.signals)(self.gap),
                    found.head_loss,
                )
