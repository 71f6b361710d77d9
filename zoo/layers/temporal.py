"""A convolution over time alone, which lets each frame see its neighbours on both sides."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from craftzoo.errors import InputError


class TemporalConv(nn.Module):
    """A `(kernel, 1, 1)` convolution over `(T, H, W)`, then ReLU.

    It runs in two parts, so that the wide output can be computed for a few frames at a time.
    """

    def __init__(self, inputs: int, outputs: int, kernel: int) -> None:
        super().__init__()
        if kernel < 3 or kernel % 2 == 0 or outputs < 1:
            raise InputError(
                "The temporal convolution needs an odd kernel of 3 or more, to see the next frame, "
                f"and at least one channel. It was given {kernel} and {outputs}."
            )
        self.reach = kernel // 2
        self.layer = nn.Conv3d(inputs, outputs, (kernel, 1, 1))

    def neighbours(self, x: Tensor, first: Tensor) -> Tensor:
        """Stack each step of `(B, T, H, W, C)` with its neighbours, `(B * T, H, W, kernel * C)`.

        Steps beyond the ends of a row, or beyond a `first` `(B, T)`, count as zeros.
        """
        steps, reach = x.shape[1], self.reach
        padded = functional.pad(x, (0, 0, 0, 0, 0, 0, reach, reach))
        piece = first.cumsum(dim=1)
        pieces = functional.pad(piece, (reach, reach))
        shifted = []
        for start in range(2 * reach + 1):
            same = pieces[:, start : start + steps] == piece
            shifted.append(padded[:, start : start + steps] * same[..., None, None, None])
        return torch.cat(shifted, dim=-1).flatten(0, 1)

    def forward(self, stacked: Tensor) -> Tensor:
        """Map `N` rows of `neighbours` to `(N, outputs, H, W)`, with channels last in memory."""
        weight = self.layer.weight.transpose(1, 2).flatten(1)
        mixed = functional.linear(stacked, weight, self.layer.bias)
        return functional.relu(mixed).permute(0, 3, 1, 2)
