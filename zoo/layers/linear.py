"""Linear layers with VPT's initialisation."""

from math import gcd

import torch
from torch import Tensor, nn
from torch.nn import functional

_LARGE = 2**19  # weights, beyond which reading them takes longer than starting threads


class Linear(nn.Linear):
    """A linear layer that uses all CPU threads for a single input row, as MKL on AMD does not."""

    def forward(self, input: Tensor) -> Tensor:
        single = input.is_cpu and input.numel() == self.in_features and not torch.is_grad_enabled()
        if not single or self.weight.numel() < _LARGE or torch.compiler.is_compiling():
            return super().forward(input)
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
