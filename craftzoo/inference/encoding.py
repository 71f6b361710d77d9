"""Running the frame encoder as fast as the device allows."""

from collections.abc import Callable
from copy import deepcopy

import torch
from torch import Tensor

from craftzoo.errors import InputError
from craftzoo.zoo.layers.batching import FittingBatches
from craftzoo.zoo.layers.encoder import FrameEncoder
from craftzoo.zoo.layers.impala import ImpalaEncoder
from craftzoo.zoo.layers.resizing import resize_frames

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
        if device.type == "cpu" and isinstance(encoder, ImpalaEncoder) and encoder.suits_winograd:
            size *= torch.get_num_threads()  # Each thread takes a batch of its own.
        self._batches = FittingBatches(size, pad=on_gpu)

    @property
    def batch(self) -> int:
        return self._batches.size

    @torch.inference_mode()
    def start(self, frames: Tensor) -> Callable[[], Tensor]:
        """Begin to resize and encode `frames`. The result waits for float32 features on the CPU."""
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
        def encode(batch: Tensor) -> Tensor:
            size = self._module.size
            return self._forward(batch if batch.shape[1:3] == size else resize_frames(batch, size))

        try:
            return self._batches.map(encode, frames).float()
        except torch._dynamo.exc.BackendCompilerFailed as error:
            raise InputError(
                f"The encoder could not be compiled ({str(error).splitlines()[0]}). That needs "
                "Triton and a C compiler. Leave out `compile`."
            ) from error
