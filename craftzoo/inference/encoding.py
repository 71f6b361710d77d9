"""Running the frame encoder as fast as the device allows."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from copy import deepcopy

import torch
from torch import Tensor

from craftzoo.errors import InputError
from craftzoo.zoo.layers.batching import FittingBatches
from craftzoo.zoo.layers.encoder import FrameEncoder

_GPU_BATCH = 128
CPU_PIXELS = 4 * 128 * 128  # On a CPU, a larger batch's activations fall out of the cache.


class BatchEncoder:
    """A copy of an encoder, set up for inference on one device.

    Attributes:
        ahead: How many batches to have started before waiting for one.
    """

    ahead = 2  # A GPU always has a batch queued behind the one it works on.

    def __init__(
        self,
        encoder: FrameEncoder,
        device: torch.device,
        dtype: torch.dtype,
        compile: bool,
        cpu_pixels: int = CPU_PIXELS,
    ) -> None:
        self._device = device
        self._module = deepcopy(encoder).eval().requires_grad_(False)
        self._module.to(device, dtype, memory_format=torch.channels_last)  # type: ignore[call-overload]
        self._forward: Callable[[Tensor], Tensor] = self._module
        if compile:
            self._forward = torch.compile(self._module, dynamic=False)
        on_gpu, pixels = device.type == "cuda", encoder.size[0] * encoder.size[1]
        size = _GPU_BATCH if on_gpu else max(1, cpu_pixels // pixels)
        self._batches = FittingBatches(size, pad=on_gpu)

    @property
    def batch(self) -> int:
        return self._batches.size

    @contextmanager
    def running(self) -> Iterator[None]:
        """The context in which `start` may be called."""
        yield

    @torch.inference_mode()
    def start(self, frames: Tensor) -> Callable[[], Tensor]:
        """Begin to encode `frames`. The result waits for their float32 features, on the CPU."""
        if self._device.type != "cuda":
            features = self._encode(frames.to(self._device)).cpu()
            return lambda: features
        tuned = torch.backends.cudnn.flags(enabled=True, benchmark=True, allow_tf32=False)
        with torch.cuda.device(self._device), tuned:
            on_device = self._encode(frames.to(self._device, non_blocking=True))
            features = on_device.to("cpu", non_blocking=True)
            arrived = torch.cuda.current_stream().record_event()

        def wait() -> Tensor:
            arrived.synchronize()
            return features

        return wait

    @torch.inference_mode()
    def _encode(self, frames: Tensor) -> Tensor:
        try:
            return self._batches.map(self._forward, frames).float()
        except torch._dynamo.exc.BackendCompilerFailed as error:
            raise InputError(
                f"The encoder could not be compiled ({str(error).splitlines()[0]}). That needs "
                "Triton and a C compiler. Leave out `compile`."
            ) from error


class WinogradEncoder(BatchEncoder):
    """Uses Winograd's convolution on a CPU. Its kernels use one core, so threads share batches."""

    def __init__(self, encoder: FrameEncoder) -> None:
        from craftzoo.zoo.layers.winograd import use_winograd  # Numba takes a while to load.

        super().__init__(encoder, torch.device("cpu"), torch.float32, compile=False)
        if not use_winograd(self._module):
            raise InputError(
                f"`winograd` is for IMPALA's convolutions, and this {type(encoder).__name__} has "
                "none. Leave it out."
            )

    @contextmanager
    def running(self) -> Iterator[None]:
        threads = torch.get_num_threads()
        self.ahead = 2 * threads
        self._pool = ThreadPoolExecutor(threads, initializer=_use_one_core)
        try:
            yield
        finally:
            self._pool.shutdown(cancel_futures=True)
            torch.set_num_threads(threads)  # Threads that start later take the last setting.

    def start(self, frames: Tensor) -> Callable[[], Tensor]:
        return self._pool.submit(self._encode, frames).result


def _use_one_core() -> None:
    torch.get_num_threads()  # PyTorch sets a thread up at first use, which would undo what follows.
    torch.set_num_threads(1)
