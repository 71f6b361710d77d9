"""Cutting with a detector that asks the predictor for losses as it goes."""

from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING

from craftzoo.corpus.inputs import Failure
from craftzoo.corpus.process_group import ProcessGroup
from craftzoo.inference.segmenting.cutter import Cutter, Outcome, Tally, sample_of
from craftzoo.io.files import digest
from craftzoo.progress import Progress
from craftzoo.recordings.episode import Source
from craftzoo.segmentation.calibration import DEVIATIONS, Moments, find_gap, gap_from_losses, mean
from craftzoo.segmentation.detector import PredictiveDetector
from craftzoo.segmentation.detectors.surprise import NeverCut
from craftzoo.segmentation.method import Method

if TYPE_CHECKING:  # The methods without a model do not wait for PyTorch to load.
    from craftzoo.inference.decoding import Ready
    from craftzoo.inference.predictor import Predictor


class PredictiveCutter(Cutter):
    """Each gap costs a pass of the transformer, since the losses depend on the cuts."""

    def __init__(
        self,
        method: Method,
        out: Path,
        team: ProcessGroup,
        progress: Progress,
        predictor: "Predictor",
    ) -> None:
        super().__init__(method, out, team, progress)
        self._predictor, self.gap = predictor, method.gap
        self._encoded: list[Ready] | None = None

    @property
    def key(self) -> str:
        return digest(asdict(self.method), self._predictor.key)

    def calibrate(self, sources: Sequence[Source]) -> None:
        """Unless the gap is given, find it from the mean length, or else from the losses."""
        if self.gap is not None:
            return
        key = digest(self.key, [source.stamp for source in sample_of(sources)])
        if kept := self._kept(key):
            gap, self.findings = kept["gap"], kept["findings"]
        elif (target := self.method.mean_length) is not None:
            gap = find_gap(lambda gap: mean(self.lengths(sources, gap)), target)
        else:
            gap = gap_from_losses(self._loss_moments(sources))
            self.findings = {"gap": f"{DEVIATIONS} standard deviations of the checkpoint's losses"}
        self.gap, self.method = gap, self._at(gap)
        self._keep_calibration(key)

    def lengths(self, sources: Sequence[Source], gap: float) -> list[int]:
        sample, method, lengths = self._sample(sources), self._at(gap), list[int]()
        for done, found in enumerate(self._predictor.search(sample, _detector(method)), 1):
            lengths += map(len, method.segments(found.detection))
            self.progress(f"Trying gap {gap:g}", done, len(sample))
        return [length for part in self.team.gather(lengths) for length in part]

    def _loss_moments(self, sources: Sequence[Source]) -> list[Moments]:
        """Those of each recording in the sample, with the predictor's memory never emptied."""
        sample, moments = self._sample(sources), list[Moments]()
        for done, ready in enumerate(sample, start=1):
            # Alone in its batch, so that its losses do not depend on which rank has it.
            (found,) = self._predictor.search([ready], NeverCut())
            assert found.detection.trace is not None
            moments.append(Moments.of(found.detection.trace[:, 0]))
            self.progress("Measuring the losses", done, len(sample))
        return [one for part in self.team.gather(moments) for one in part]

    def _sample(self, sources: Sequence[Source]) -> "list[Ready]":
        """This rank's share of the sample, which is encoded once."""
        if self._encoded is None:
            mine, self._encoded = self.team.mine(sample_of(sources)), []
            tally = Tally("Encoding a sample", mine, self.progress)
            for message in self._predictor.encode(mine, self.method, tally.advance):
                tally.finish(message.file if isinstance(message, Failure) else message.job.name)
                if not isinstance(message, Failure):
                    self._encoded.append(message)
        return self._encoded

    def _at(self, gap: float) -> Method:
        return replace(self.method, gap=gap, mean_length=None)

    def _detect(self, sources: Sequence[Source], tally: Tally) -> Iterator[Outcome]:
        waiting: list[Ready] = []
        with closing(self._predictor.encode(sources, self.method, tally.advance)) as encoded:
            for count, message in enumerate(encoded, start=1):
                if isinstance(message, Failure):
                    yield message
                else:
                    waiting.append(message)
                if self._predictor.is_full(waiting) or count == len(sources):
                    for found in self._predictor.search(waiting, _detector(self.method)):
                        yield found.job, found.detection, found.head_loss
                    waiting = []


def _detector(method: Method) -> PredictiveDetector:
    detector = method.detector
    assert isinstance(detector, PredictiveDetector)
    return detector
