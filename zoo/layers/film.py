"""Conditioning a frame encoder on a goal (FiLM, Perez et al. 2018)."""

from collections.abc import Sequence

from torch import Tensor, nn

from craftzoo.zoo.layers.linear import zero_linear

Modulation = Sequence[tuple[Tensor, Tensor]]
"""For each residual block of an encoder, a scale and a shift of its channels: `(N, C)` each."""


class Film(nn.ModuleList):
    """Maps goals to a `Modulation`.

    It starts as the identity, so at first it changes nothing in a trained encoder.
    """

    def __init__(self, goal_width: int, channels: Sequence[int]) -> None:
        super().__init__(zero_linear(goal_width, 2 * count) for count in channels)

    def forward(self, goals: Tensor, steps: int) -> Modulation:
        """For `(B, G)` goals that each hold for `steps` frames, so that N is `B * steps`."""
        pairs = (layer(goals).repeat_interleave(steps, dim=0).chunk(2, dim=1) for layer in self)
        return [(1 + scale, shift) for scale, shift in pairs]


def modulate(x: Tensor, scale: Tensor, shift: Tensor) -> Tensor:
    """Scale and shift the channels of `(N, C, H, W)`."""
    return (x * scale[..., None, None]).add_(shift[..., None, None])
