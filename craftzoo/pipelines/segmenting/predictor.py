"""A policy at work as SBD's predictor: frames to kept features, and features to losses."""

import hashlib
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, nullcontext
from copy import deepcopy
from functools import partial
from pathlib import Path
from typing import TypeVar

import numpy as np
import torch
from torch import nn

from craftzoo.checkpoints.loading import load_policy
from craftzoo.errors import InputError
from craftzoo.files import digest
from craftzoo.pipelines.inputs import Failure
from craftzoo.pipelines.segmenting.decoding import Decoder, Ready
from craftzoo.pipelines.segmenting.encoding import BatchEncoder, keep_features
from craftzoo.pipelines.segmenting.features import FeatureStore
from craftzoo.pipelines.segmenting.lanes import Found, search_together
from craftzoo.pipelines.workers import core_count
from craftzoo.recordings.episode import Source
from craftzoo.segmentation.detector import PredictiveDetector
from craftzoo.segmentation.method import Method
from craftzoo.zoo.layers.heads import ActionHeads
from craftzoo.zoo.layers.modes import eval_mode
from craftzoo.zoo.model import Model
from craftzoo.zoo.policy import Policy

M = TypeVar("M", bound=Model)

_PRECISIONS = {"float32": torch.float32, "float16": torch.float16}
_LANES = 16
_CPU_STEPS_WAITING = 4_000  # A CPU gains little from lanes with more, and results would lag.


class Predictor:
    """Encodes recordings and runs detectors on them, with a policy in eval mode on its device.

    Attributes:
        key: Changes with anything about the policy that changes its losses.
    """

    def __init__(
        self, policy: Policy, cache: Path, precision: str, compile: bool, workers: int | None
    ) -> None:
        self._policy = policy
        self._on_gpu = policy.device.type == "cuda"
        check_speed_settings(policy.device, precision, compile)
        self.space = policy.action_space
        encoder = policy.encoder
        with torch.inference_mode():  # A policy that needs a goal says so before any work is done.
            policy.predict(torch.zeros(1, 1, *encoder.shape).to(next(policy.parameters())))
        temperatures = [m.temperature for m in policy.modules() if isinstance(m, ActionHeads)]
        self.key = digest(weights_key(policy), temperatures, precision)
        encoder_key = digest(weights_key(encoder), precision)
        self._store = FeatureStore(cache, encoder_key, encoder.size, encoder.shape)
        self._encoder = BatchEncoder(encoder, policy.device, _PRECISIONS[precision], compile)
        self._exact = precision == "float32"
        if workers is None:
            workers = _spare_cores() if self._on_gpu else 0
        elif workers < 0:
            raise InputError(f"--workers must be 0 or more, not {workers}.")
        self._workers = workers

    def encode(
        self, sources: Sequence[Source], method: Method, advance: Callable[[str, float], None]
    ) -> Generator[Ready | Failure]:
        """Make sure that each recording's features are on disk."""
        decoder = Decoder(sources, method, self.space.name, self._store, self._encoder.batch)
        with closing(decoder.in_background(self._workers, pin=self._on_gpu)) as messages:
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


def check_speed_settings(device: torch.device, precision: str, compile: bool) -> None:
    if precision not in _PRECISIONS or (precision != "float32" and device.type != "cuda"):
        raise InputError(
            f"The precision {precision} is not available on {device}. Use float32, or float16 on a "
            "CUDA GPU."
        )
    if compile and device.type != "cuda":
        raise InputError(f"--compile is for a CUDA GPU, not {device}. Leave it out.")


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
        yield policy


@contextmanager
def evaluating(
    checkpoint: str | Path | M, load: Callable[[str | Path], M], device: str | None
) -> Iterator[M]:
    if isinstance(checkpoint, str | Path):
        place = _find_device(device or ("cuda" if torch.cuda.is_available() else "cpu"))
        yield load(checkpoint).to(place)
    elif device and (place := _find_device(device)) != checkpoint.device:
        yield deepcopy(checkpoint).to(place).eval()
    else:
        with eval_mode(checkpoint):
            yield checkpoint


def _find_device(name: str) -> torch.device:
    try:
        return torch.empty(0, device=name).device
    except (RuntimeError, AssertionError, ImportError) as error:
        cause = str(error).splitlines()[0].split(". ")[0]
        raise InputError(f"The device {name!r} cannot be used ({cause}). Try cpu.") from error


def _spare_cores() -> int:
    """The cores left for decoding, when the GPUs of this machine's ranks each have one to feed."""
    ranks = torch.distributed.get_world_size() if torch.distributed.is_initialized() else 1
    return min(max(1, core_count() // min(ranks, torch.cuda.device_count()) - 1), _LANES)


def weights_key(module: nn.Module) -> str:
    def hashed(tensor: torch.Tensor) -> str:
        data = np.asarray(tensor.cpu().reshape(-1).view(torch.uint8)).data
        return f"{tensor.shape} {tensor.dtype} {hashlib.sha256(data).hexdigest()}"

    state = module.state_dict()
    with ThreadPoolExecutor() as threads:  # VPT 3x has 2 GB of weights.
        return digest(repr(module), list(state), list(threads.map(hashed, state.values())))
