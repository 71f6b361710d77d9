"""From recordings to all the signals that a method uses, for detectors that take them at once."""

from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from craftzoo.corpus.inputs import Failure
from craftzoo.errors import InputError
from craftzoo.inference.segmenting.job import Job, make_job
from craftzoo.inference.segmenting.results import failure_of
from craftzoo.inference.segmenting.user_labels import labels_key, labels_of
from craftzoo.io.files import digest
from craftzoo.recordings.episode import Source
from craftzoo.segmentation.detectors.surprise import NeverCut
from craftzoo.segmentation.method import Method
from craftzoo.segmentation.timings import Timings

if TYPE_CHECKING:
    from craftzoo.inference.backbone import Backbone
    from craftzoo.inference.decoding import Ready
    from craftzoo.inference.predictor import Predictor


class Reading(NamedTuple):
    """A recording with its signals filled in, and each head's mean loss if it was scored."""

    job: Job
    head_loss: dict[str, float]


@dataclass(frozen=True)
class Reader:
    """Takes features from the `predictor` or the `backbone`, and losses from the former."""

    method: Method
    predictor: "Predictor | None" = None
    backbone: "Backbone | None" = None
    labels: Timings | None = None

    @property
    def key(self) -> str:
        models = [model.key if model else None for model in (self.predictor, self.backbone)]
        return digest(models, self.labels and labels_key(self.labels))

    @property
    def findings(self) -> dict[str, Any]:
        if not self.method.uses("features"):
            return {}
        name = self.backbone and self.backbone.identity["name"]
        return {"features": "checkpoint" if self.predictor else name}

    def read(
        self, sources: Sequence[Source], advance: Callable[[str, float], None]
    ) -> Iterator[Reading | Failure]:
        """One recording is in memory at a time."""
        by_name = {source.name: source for source in sources}
        encoder = self.predictor or self.backbone
        if not encoder:
            yield from map(self._without_frames, sources)
            return
        encoded: Generator[Ready | Failure] = encoder.encode(sources, self.method, advance)
        with closing(encoded):
            for message in encoded:
                try:
                    yield message if isinstance(message, Failure) else self._with_frames(message)
                except InputError as error:
                    yield failure_of(by_name[message.job.name], error)  # type: ignore[union-attr]

    def _without_frames(self, source: Source) -> Reading | Failure:
        try:
            job = make_job(source, source.open(), self.method, None)
            if self.method.uses("features") and not job.signals.actions:
                raise InputError(
                    f"{source.location}: it has no log, so only its frames can tell where to cut. "
                    "Choose another --backbone."
                )
            if self.labels:
                labels = labels_of(job, self.labels, source.location)
                job = replace(job, signals=replace(job.signals, labels=labels))
        except Exception as error:
            return failure_of(source, error)
        return Reading(job, {})

    def _with_frames(self, ready: "Ready") -> Reading:
        job, head_loss = ready.job, dict[str, float]()
        signals = replace(job.signals, features=ready.file.directions())
        if self.predictor and self.method.uses("predictor") and job.actions:
            # Alone in its batch, so that its losses do not depend on which rank has it.
            (found,) = self.predictor.search([ready], NeverCut())
            assert found.detection.trace is not None
            signals = replace(signals, losses=found.detection.trace[signals.steps, 0])
            head_loss = found.head_loss
        if not all(v is None or np.isfinite(v).all() for v in (signals.features, signals.losses)):
            raise InputError(
                f"{job.name}: its features or losses are not finite. Check the model's weights, "
                "and use --precision float32."
            )
        return Reading(replace(job, signals=signals), head_loss)
