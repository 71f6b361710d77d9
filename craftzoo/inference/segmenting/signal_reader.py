"""From recordings to the signals that a detector reads, with the models that give them."""

from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from craftzoo.corpus.inputs import Failure
from craftzoo.corpus.loop import Advance, failure_of
from craftzoo.errors import InputError
from craftzoo.inference.segmenting.job import Job, JobPlan
from craftzoo.inference.segmenting.user_labels import UserLabels
from craftzoo.io.files import digest
from craftzoo.recordings.episode import Source
from craftzoo.segmentation.detector import Detector, OnlineDetector

if TYPE_CHECKING:  # The methods without a model do not wait for PyTorch to load.
    from craftzoo.inference.extraction import FeatureExtractor
    from craftzoo.inference.predictor import Predictor

NOT_FINITE = (
    "the model's features or losses are not finite. Check its weights, and use "
    '`precision="float32"`.'
)


@dataclass(frozen=True)
class SignalReader:
    """Reads recordings for `detector`.

    Attributes:
        extractor: Gives the features: the predictor's encoder, or else a backbone.
        predictor: Gives the losses.
        models: The name and the weights' digest of each model, by its role.
        cache: The folder for what is computed from frames.
    """

    detector: Detector
    labels: UserLabels | None = None
    extractor: "FeatureExtractor | None" = None
    predictor: "Predictor | None" = None
    models: dict[str, dict[str, str]] = field(default_factory=dict)
    cache: Path | None = None

    @property
    def key(self) -> str:
        """Changes with anything but the recording and the settings that changes the signals."""
        return digest([part and part.key for part in (self.labels, self.extractor, self.predictor)])

    def read(self, sources: Sequence[Source], advance: Advance) -> Iterator[Job | Failure]:
        """Yield each recording as soon as it is ready, in any order."""
        by_name, detector = {source.name: source for source in sources}, self.detector
        inputs = (self.predictor.space, self.predictor.observations) if self.predictor else ()
        plan = JobPlan(detector.settings, detector.needs, detector.uses, *inputs)
        plan = replace(plan, cache=self.cache)
        if not self.extractor:
            for source in sources:
                try:
                    yield self._complete(plan(source, source.open())[0])
                except Exception as error:
                    yield failure_of(source, error)
            return
        with closing(self.extractor.encode(sources, plan, advance)) as encoded:
            for ready in encoded:
                if isinstance(ready, Failure):
                    yield ready
                    continue
                warnings = (*ready.job.warnings, *ready.warnings)
                try:
                    yield self._complete(replace(ready.job, file=ready.file, warnings=warnings))
                except InputError as error:
                    yield failure_of(by_name[ready.name], error)

    def _complete(self, job: Job) -> Job:
        """Add the losses, features and labels that the detector reads."""
        detector = self.detector
        scores_itself = isinstance(detector, OnlineDetector) and not detector.learns
        is_scored = detector.reads("predictor") and job.signals.actions and not scores_itself
        if self.predictor and is_scored:
            job = self.predictor.score(job)
        signals = job.signals
        if detector.reads("features") and job.file:
            signals = replace(signals, features=job.file.directions())
        elif "features" in detector.needs:
            raise InputError(f"{job.location}: the checkpoint takes no frames. Use a `backbone`.")
        if not all(v is None or np.isfinite(v).all() for v in (signals.features, signals.losses)):
            raise InputError(f"{job.location}: {NOT_FINITE}")
        if self.labels and ("labels" in detector.needs or job.name in self.labels):
            signals = replace(signals, labels=self.labels.of(job))
        return replace(job, signals=signals)
