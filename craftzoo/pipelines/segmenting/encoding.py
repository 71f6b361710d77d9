"""Running the frame encoder as fast as the device allows."""

from collections.abc import Callable, Generator, Iterable
from contextlib import ExitStack, suppress
from copy import deepcopy
from typing import BinaryIO

import torch
from torch import Tensor

from craftzoo.errors import InputError
from craftzoo.pipelines.inputs import Failure
from craftzoo.pipelines.segmenting.decoding import Message, Pixels, Ready
from craftzoo.zoo.layers.encoder import FrameEncoder

_GPU_BATCH = 128
_CPU_PIXELS = 4 * 128 * 128  # On a CPU, a larger batch's activations fall out of the cache.


class BatchEncoder:
    """A copy of an encoder, set up for inference on one device."""

    def __init__(
        self,
        encoder: FrameEncoder,
        device: torch.device,
        dtype: torch.dtype,
        compile: bool,
        cpu_pixels: int = _CPU_PIXELS,
    ) -> None:
        self._device = device
        self._module = deepcopy(encoder).eval().requires_grad_(False)
        self._module.to(device, dtype, memory_format=torch.channels_last)  # type: ignore[call-overload]
        self._forward: Callable[[Tensor], Tensor] = self._module
        if compile:
            self._forward = torch.compile(self._module, dynamic=False)
        pixels = encoder.size[0] * encoder.size[1]
        self.batch = _GPU_BATCH if device.type == "cuda" else max(1, cpu_pixels // pixels)

    @torch.inference_mode()
    def start(self, frames: Tensor) -> Callable[[], Tensor]:
        """Begin to encode `frames`. The result waits for their float32 features, on the CPU."""
        if self._device.type != "cuda":
            features = self._forward(frames.to(self._device)).float().cpu()
            return lambda: features
        with torch.cuda.device(self._device):
            on_device = self._encode_on_gpu(frames.to(self._device, non_blocking=True))
            features = on_device.float().to("cpu", non_blocking=True)
            arrived = torch.cuda.current_stream().record_event()

        def wait() -> Tensor:
            arrived.synchronize()
            return features

        return wait

    def _encode_on_gpu(self, frames: Tensor) -> Tensor:
        """Encode in batches of one shape, which are halved until they fit in memory."""
        while True:
            try:
                spare = frames.new_zeros(-len(frames) % self.batch, *frames.shape[1:])
                batches = torch.split(torch.cat([frames, spare]), self.batch)
                with torch.backends.cudnn.flags(enabled=True, benchmark=True, allow_tf32=False):
                    return torch.cat([self._forward(batch) for batch in batches])[: len(frames)]
            except torch.OutOfMemoryError:
                if self.batch == 1:
                    raise
                self.batch //= 2
            except torch._dynamo.exc.BackendCompilerFailed as error:
                raise InputError(
                    f"The encoder could not be compiled ({str(error).splitlines()[0]}). That needs "
                    "Triton and a C compiler. Leave out --compile."
                ) from error


class _AbandonedError(Exception):
    """Unwinds the writing of a file whose recording failed."""


def keep_features(
    messages: Iterable[Message], encoder: BatchEncoder, advance: Callable[[str, float], None]
) -> Generator[Ready | Failure]:
    """Turn `Pixels` into features on disk, and pass on the other messages once theirs are there.

    `advance` is told each recording's name and the share of it that a batch held.
    """
    open_files: dict[str, tuple[ExitStack, BinaryIO]] = {}
    running: list[tuple[BinaryIO, Callable[[], Tensor]]] = []

    def write_all_but(count: int) -> None:
        while len(running) > count:
            file, wait = running.pop(0)
            file.write(wait().numpy().tobytes())

    def abandon(name: str) -> None:
        with suppress(_AbandonedError, OSError), open_files.pop(name)[0]:
            raise _AbandonedError

    try:
        for message in messages:
            if isinstance(message, Pixels):
                if message.name not in open_files:
                    stack = ExitStack()
                    open_files[message.name] = stack, stack.enter_context(message.file.writing())
                running.append((open_files[message.name][1], encoder.start(message.frames)))
                write_all_but(2)  # A GPU always has a batch queued behind the one it works on.
                advance(message.name, len(message.frames) / message.file.shape[0])
                continue
            write_all_but(0)
            if isinstance(message, Ready) and message.job.name in open_files:
                open_files.pop(message.job.name)[0].close()
            elif isinstance(message, Failure) and message.file in open_files:
                abandon(message.file)
            yield message
    finally:
        for name in list(open_files):
            abandon(name)
