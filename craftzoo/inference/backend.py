"""How a model runs without gradients: its device, precision and compilation."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from copy import deepcopy
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

import torch
from torch import nn

from craftzoo.errors import InputError
from craftzoo.inference.devices import find_device
from craftzoo.inference.encoding import CPU_PIXELS, BatchEncoder
from craftzoo.zoo.layers.encoder import FrameEncoder
from craftzoo.zoo.layers.modes import eval_mode

if TYPE_CHECKING:  # A backbone's features do not need Lightning, which is slow to import.
    from craftzoo.zoo.model import Model

M = TypeVar("M", bound="Model")
N = TypeVar("N", bound=nn.Module)

_PRECISIONS = {"float32": torch.float32, "float16": torch.float16, "bfloat16": torch.bfloat16}


def has_bfloat16() -> bool:
    """Whether this CPU multiplies bfloat16 in hardware. Every CPU with AMX has AVX-512 BF16 too."""
    return torch.cpu._is_avx512_bf16_supported()


@dataclass(frozen=True)
class EncoderBackend:
    """The settings for running an encoder without gradients. They are checked on construction.

    Attributes:
        device: Where the model runs.
        precision: The frame encoder's precision: `float32`, `float16` on a CUDA GPU, or
            `bfloat16` on a CPU that has instructions for it.
        compile: Whether to compile the frame encoder, on a CUDA GPU.
    """

    device: torch.device
    precision: str = "float32"
    compile: bool = False

    def __post_init__(self) -> None:
        faster = {"cuda": "float16", "cpu": "bfloat16"}.get(self.device.type)
        if self.precision not in ("float32", faster):
            raise InputError(
                f"The precision {self.precision} is not available on {self.device}. Use float32, "
                "float16 on a CUDA GPU, or bfloat16 on a CPU."
            )
        if self.precision == "bfloat16" and not has_bfloat16():
            raise InputError(
                "This CPU has no bfloat16 instructions (AVX-512 BF16 or AMX), so that precision "
                "would be slower than the default. Leave out `precision`."
            )
        if self.compile and not self.on_gpu:
            raise InputError(f"`compile` is for a CUDA GPU, not {self.device}. Leave it out.")

    @property
    def on_gpu(self) -> bool:
        """Whether the device is a CUDA GPU."""
        return self.device.type == "cuda"

    @property
    def key(self) -> str:
        """Names the settings that change the features, for use in the keys of caches."""
        return self.precision

    def batch_encoder(self, encoder: FrameEncoder, cpu_pixels: int = CPU_PIXELS) -> BatchEncoder:
        """A copy of `encoder` with these settings. On a CPU, a batch has about `cpu_pixels`."""
        dtype = _PRECISIONS[self.precision]
        return BatchEncoder(encoder, self.device, dtype, self.compile, cpu_pixels)

    def place(self, model: N) -> N:
        """Move `model` to the device, and put it in eval mode."""
        try:
            return model.to(self.device).eval()
        except torch.OutOfMemoryError as error:
            raise InputError(
                f"The model's weights do not fit on {self.device}. Free its memory, or use "
                '`device="cpu"`.'
            ) from error

    @contextmanager
    def inference(self) -> Iterator[None]:
        """Run a model without gradients. On a GPU, `float32` also turns off TF32 rounding."""
        with torch.inference_mode(), self._gpu_arithmetic() if self.on_gpu else nullcontext():
            yield

    @contextmanager
    def _gpu_arithmetic(self) -> Iterator[None]:
        before = torch.get_float32_matmul_precision()
        # TF32 rounds no more than a float16 encoder already has.
        torch.set_float32_matmul_precision("highest" if self.precision == "float32" else "high")
        try:
            with torch.backends.cudnn.flags(enabled=True, allow_tf32=False):
                yield
        finally:
            torch.set_float32_matmul_precision(before)


@contextmanager
def evaluating(
    checkpoint: str | Path | M, load: Callable[[str | Path], M], device: str | None
) -> Iterator[M]:
    """Yield the model in eval mode on `device`. A model that the caller loaded is left as it was.

    Without a `device`, a loaded model stays where it is, and any other goes to a GPU if possible.
    """
    if isinstance(checkpoint, str | Path):
        yield EncoderBackend(find_device(device)).place(load(checkpoint))
    elif device and (place := find_device(device)) != checkpoint.device:
        yield EncoderBackend(place).place(deepcopy(checkpoint))
    else:
        with eval_mode(checkpoint):
            yield checkpoint
