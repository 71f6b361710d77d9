"""A policy as the predictor of actions: from a recording's cached features to its losses."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from craftzoo.actions import MINECRAFT
from craftzoo.checkpoints.loading import load_policy
from craftzoo.corpus.inputs import Failure
from craftzoo.errors import InputError
from craftzoo.inference.backend import EncoderBackend, evaluating
from craftzoo.inference.devices import weights_key
from craftzoo.inference.extraction import FeatureExtractor
from craftzoo.inference.lanes import search_together
from craftzoo.inference.segmenting.job import Job
from craftzoo.io.files import digest
from craftzoo.segmentation.detector import Detection, OnlineDetector, Query, Search, Signals
from craftzoo.segmentation.fingerprint import code_key
from craftzoo.zoo.layers.heads import ActionHeads
from craftzoo.zoo.policy import Policy
from craftzoo.zoo.vpt import VPT

_LANES = 16
_CPU_STEPS_WAITING = 4_000  # A CPU gains little from lanes with more, and results would lag.
_OPENAI_SIZES = [(width, 4, 128) for width in (1024, 2048, 3072)]  # width, blocks and window


class Predictor:
    """Runs online detectors on encoded recordings, with a policy in eval mode on its device.

    Attributes:
        weights: A digest of the policy's weights. It is computed unless it is given.
        key: Changes with anything about the policy that changes its losses.
    """

    def __init__(self, policy: Policy, backend: EncoderBackend, weights: str | None = None) -> None:
        self._policy, self._backend = policy, backend
        self.space, self.weights = policy.action_space, weights or weights_key(policy)
        self.observations = policy.observations
        self.is_openais = is_openais(policy)
        temperatures = [m.temperature for m in policy.modules() if isinstance(m, ActionHeads)]
        self.key = digest(self.weights, policy.architecture, temperatures, code_key(type(policy)))

    def extractor(
        self, cache: Path, workers: int | None, weights: str | None = None
    ) -> FeatureExtractor | None:
        """What runs the policy's own frame encoder, if it has one."""
        if (encoder := self._policy.encoder.frame_encoder) is None:
            return None
        settings = [self._policy.hparams.get("encoder"), code_key(type(encoder))]
        return FeatureExtractor(encoder, self._backend, cache, workers, settings, weights=weights)

    def score(self, job: Job) -> Job:
        """`job` with `signals.losses`. It runs alone, so that they do not depend on the batch."""
        ((job, found),) = self.search([job], _NeverCut())
        assert found.trace is not None
        return replace(job, signals=replace(job.signals, losses=found.trace[:, 0]))

    def search(
        self, jobs: Sequence[Job], detector: OnlineDetector
    ) -> Iterator[tuple[Job, Detection]]:
        """Run `detector` on encoded recordings, several in a batch."""
        for start in range(0, len(jobs), _LANES):
            with self._backend.inference():
                found = list(search_together(self._policy, jobs[start : start + _LANES], detector))
            yield from found

    def search_as_ready(
        self, jobs: Iterable[Job | Failure], detector: OnlineDetector
    ) -> Iterator[tuple[Job, Detection] | Failure]:
        """`search` whenever enough recordings have arrived for a batch. Failures pass through."""
        waiting: list[Job] = []
        for job in jobs:
            if isinstance(job, Failure):
                yield job
                continue
            waiting.append(job)
            is_long = sum(len(one.signals.steps) for one in waiting) >= _CPU_STEPS_WAITING
            if len(waiting) >= _LANES or (is_long and not self._backend.on_gpu):
                yield from self.search(waiting, detector)
                waiting = []
        yield from self.search(waiting, detector)


class _NeverCut(OnlineDetector):
    """Asks for every loss with the memory intact, and returns them as a trace by step."""

    def search(self, signals: Signals) -> Search:
        losses: list[float] = []
        while len(losses) < len(signals.steps):
            losses += yield Query(len(losses), len(signals.steps), not losses)
        return Detection([], signals.length, {}, np.array(losses, np.float32)[:, None])


def is_openais(policy: Policy) -> bool:
    """Whether it is a Minecraft VPT of one of OpenAI's three sizes that craftzoo did not train."""
    size = tuple(policy.hparams.get(name) for name in ("width", "blocks", "window"))
    is_alike = policy.action_space == MINECRAFT and size in _OPENAI_SIZES
    return is_alike and isinstance(policy, VPT) and policy.published


@contextmanager
def predicting(
    checkpoint: str | Path | Policy, device: str | None, **loading: Any
) -> Iterator[Policy]:
    """Yield the policy in eval mode on `device`. A caller's own module is left as it was."""
    if not isinstance(checkpoint, str | Path | Policy):
        raise InputError(f"A {type(checkpoint).__name__} is no predictor. Give a policy.")
    with evaluating(checkpoint, partial(load_policy, **loading), device) as policy:
        if policy.takes_goal and policy.guidance is None:  # One with guidance can act without.
            named = "" if isinstance(checkpoint, Policy) else f"{checkpoint}: "
            raise InputError(
                f"{named}{type(policy).__name__} needs a goal, so it cannot be the predictor. Give "
                "a VPT checkpoint: `craftzoo list` shows each one's family."
            )
        yield policy
