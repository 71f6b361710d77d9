"""A policy at work as SBD's predictor: frames to kept features, and features to losses."""

from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing, contextmanager, nullcontext
from copy import deepcopy
from functools import partial
from pathlib import Path
from typing import TypeVar

import torch

from craftzoo.checkpoints.loading import load_policy
from craftzoo.corpus.inputs import Failure
from craftzoo.errors import InputError
from craftzoo.inference.decoding import Decoder, Ready
from craftzoo.inference.devices import (
    PRECISIONS,
    check_speed_settings,
    count_workers,
    find_device,
    weights_key,
)
from craftzoo.inference.encoding import BatchEncoder, WinogradEncoder, keep_features
from craftzoo.inference.features import FeatureStore
from craftzoo.inference.lanes import Found, search_together
from craftzoo.io.files import digest
from craftzoo.recordings.episode import Source
from craftzoo.segmentation.detector import PredictiveDetector
from craftzoo.segmentation.method import Method
from craftzoo.zoo.layers.encoders import settings_to_key
from craftzoo.zoo.layers.heads import ActionHeads
from craftzoo.zoo.layers.modes import eval_mode
from craftzoo.zoo.model import Model
from craftzoo.zoo.policy import Policy
from craftzoo.zoo.vpt import VPT

M = TypeVar("M", bound=Model)

_LANES = 16
_CPU_STEPS_WAITING = 4_000  # A CPU gains little from lanes with more, and results would lag.


class Predictor:
    """Encodes recordings and runs detectors on them, with a policy in eval mode on its device.

    Attributes:
        weights: A digest of the policy's weights.
        is_openais: Whether it is a VPT as OpenAI or MineStudio published it.
        key: Changes with anything about the policy that changes its losses.
    """

    def __init__(
        self,
        policy: Policy,
        cache: Path,
        precision: str,
        compile: bool,
        workers: int | None,
        winograd: bool = False,
    ) -> None:
        self._policy = policy
        self._on_gpu = policy.device.type == "cuda"
        check_speed_settings(policy.device, precision, compile)
        if winograd and policy.device.type != "cpu":
            raise InputError(f"--winograd is for a CPU, not {policy.device}. Leave it out.")
        self.space = policy.action_space
        encoder = policy.encoder
        self.weights = weights_key(policy)
        self.is_openais = isinstance(policy, VPT) and policy.published
        temperatures = [m.temperature for m in policy.modules() if isinstance(m, ActionHeads)]
        arithmetic = "winograd" if winograd else precision
        self.key = digest(self.weights, policy.architecture, temperatures, arithmetic)
        rest = settings_to_key(encoder, policy.hparams)
        encoder_key = digest(weights_key(encoder), arithmetic, *rest)
        self._store = FeatureStore(cache, encoder_key, encoder.size, encoder.shape)
        self._encoder = (
            WinogradEncoder(encoder)
            if winograd
            else BatchEncoder(encoder, policy.device, PRECISIONS[precision], compile)
        )
        self._exact = precision == "float32"
        self._workers = count_workers(workers, policy.device)

    def encode(
        self, sources: Sequence[Source], method: Method, advance: Callable[[str, float], None]
    ) -> Generator[Ready | Failure]:
        """Make sure that each recording's features are on disk."""
        decoder = Decoder(sources, method, self.space, self._store, self._encoder.batch)
        messages = decoder.in_background(self._workers, pin=self._on_gpu)
        with self._encoder.running(), closing(messages):
            yield from keep_features(messages, self._encoder, advance)

    def is_full(self, waiting: Sequence[Ready]) -> bool:
        """Whether `waiting` is enough to search together."""
        steps = sum(ready.file.shape[0] for ready in waiting)
        return len(waiting) >= _LANES or (not self._on_gpu and steps >= _CPU_STEPS_WAITING)

    def search(self, group: Sequence[Ready], detector: PredictiveDetector) -> Iterator[Found]:
        """Run `detector` on encoded recordings."""
        for start in range(0, len(group), _LANES):
            with _matrix_products(exact=self._exact) if self._on_gpu else nullcontext():
                found = list(search_together(self._policy, group[start : start + _LANES], detector))
            yield from found


@contextmanager
def _matrix_products(*, exact: bool) -> Iterator[None]:
    """Beside a half-precision encoder, the transformer may multiply in TF32, which is as fine."""
    before = torch.get_float32_matmul_precision()
    torch.set_float32_matmul_precision("highest" if exact else "high")
    try:
        yield
    finally:
        torch.set_float32_matmul_precision(before)


@contextmanager
def predicting(
    checkpoint: str | Path | Policy, model_file: str | Path | None, device: str | None
) -> Iterator[Policy]:
    """The policy in eval mode on `device`. A caller's own module is left as it was."""
    if not isinstance(checkpoint, str | Path | Policy):
        raise InputError(f"A {type(checkpoint).__name__} is no predictor. Give a policy.")
    with evaluating(checkpoint, partial(load_policy, model_file=model_file), device) as policy:
        if policy.takes_goal and policy.guidance is None:  # One with guidance can act without.
            named = "" if isinstance(checkpoint, Policy) else f"{checkpoint}: "
            raise InputError(
                f"{named}{type(policy).__name__} needs a goal, so it cannot be the predictor. Give "
                "a VPT checkpoint: `craftzoo list` shows each one's family."
            )
        yield policy


@contextmanager
def evaluating(
    checkpoint: str | Path | M, load: Callable[[str | Path], M], device: str | None
) -> Iterator[M]:
    if isinstance(checkpoint, str | Path):
        place = find_device(device)
        yield _moved(load(checkpoint), place)
    elif device and (place := find_device(device)) != checkpoint.device:
        yield _moved(deepcopy(checkpoint), place).eval()
    else:
        with eval_mode(checkpoint):
            yield checkpoint


def _moved(model: M, device: torch.device) -> M:
    try:
        return model.to(device)
    except torch.OutOfMemoryError as error:
        raise InputError(
            f"The model's weights do not fit on {device}. Free its memory, or give --device cpu."
        ) from error
