"""Linear layers with VPT's initialisation."""

from math import gcd

import torch
from torch import Tensor, nn
from torch.nn import functional

_LARGE = 2**19  # weights, beyond which reading them takes longer than starting threads
HAS_ONEDNN = hasattr(torch.ops.mkldnn, "_reorder_convolution_weight") and (
    torch.backends.cpu.get_cpu_capability().startswith("AVX")
)
"""Whether PyTorch has oneDNN's own operators, on an x86 CPU."""


def runs_eagerly_on_cpu(input: Tensor) -> bool:
    """Whether our own kernels may replace PyTorch's: nothing traces, compiles or casts the call."""
    is_traced = torch.compiler.is_compiling() or torch.jit.is_tracing()  # type: ignore[attr-defined,no-untyped-call]
    return input.is_cpu and not is_traced and not torch.is_autocast_enabled("cpu")


class Linear(nn.Linear):
    """A linear layer that avoids two slow paths of MKL on AMD, when no gradient is needed.

    For a single row, MKL uses one thread. For many, it has under half of oneDNN's speed.
    """

    def forward(self, input: Tensor) -> Tensor:
        if (
            torch.is_grad_enabled()
            or self.weight.numel() < _LARGE
            or not runs_eagerly_on_cpu(input)
        ):
            return super().forward(input)
        if input.numel() == self.in_features:
            return self._single_row(input)
        if not (HAS_ONEDNN and input.dtype == self.weight.dtype == torch.float32 and input.numel()):
            return super().forward(input)
        output: Tensor = torch.ops.mkldnn._linear_pointwise(
            input, self.weight, self.bias, "none", [], ""
        )
        return output

    def _single_row(self, input: Tensor) -> Tensor:
        parts = gcd(self.out_features, torch.get_num_threads())
        blocks = torch.unflatten(self.weight, 0, (parts, -1)).mT
        output = (input.reshape(1, 1, -1).expand(parts, 1, -1).bmm(blocks)).flatten()
        output = output if self.bias is None else output + self.bias.to(output.dtype)
        return output.view(*input.shape[:-1], -1)


def init_rows(layer: nn.Linear | nn.Conv2d, norm: float) -> None:
    """Rescale the weights of each output to length `norm`, and zero the bias."""
    with torch.no_grad():
        dims = tuple(range(1, layer.weight.ndim))
        layer.weight.mul_(norm / torch.linalg.vector_norm(layer.weight, dim=dims, keepdim=True))
        if layer.bias is not None:
            layer.bias.zero_()


def scaled_linear(inputs: int, outputs: int, norm: float, *, bias: bool = True) -> nn.Linear:
    layer = Linear(inputs, outputs, bias=bias)
    init_rows(layer, norm)
    return layer


class LinearUnit(nn.Module):
    """LayerNorm, a linear layer without bias, ReLU."""

    def __init__(self, inputs: int, outputs: int, init_norm: float = 1.0) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(inputs)
        self.layer = scaled_linear(inputs, outputs, init_norm, bias=False)

    def forward(self, x: Tensor) -> Tensor:
        return functional.relu(self.layer(self.norm(x)), inplace=True)


def zero_linear(inputs: int, outputs: int) -> nn.Linear:
    """A layer that outputs zeros at first, so adding it to a trained network changes nothing."""
    return scaled_linear(inputs, outputs, 0.0)
