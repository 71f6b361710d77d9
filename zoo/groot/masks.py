"""Rows of unequal length, padded at their ends."""

from torch import Tensor


def unpadded(mask: Tensor) -> Tensor:
    """True up to each row's last true entry. An empty row keeps one, so that it has a mean."""
    used = mask.flip(1).cumsum(dim=1).flip(1) > 0
    used[:, 0] = True
    return used


def ends(mask: Tensor) -> tuple[Tensor, Tensor]:
    """Where `pack` puts the first and the last entry of each row, both `(B,)`."""
    lengths = mask.sum(dim=1)
    after = lengths.cumsum(dim=0)
    return after - lengths, after - 1


def masked_mean(x: Tensor, mask: Tensor) -> Tensor:
    """The mean of `(N, L, D)` over the entries where `mask` `(N, L)` is true."""
    return x.where(mask[..., None], 0.0).sum(dim=1) / mask.sum(dim=1, keepdim=True)


def pack(x: Tensor, mask: Tensor) -> Tensor:
    """`x[mask]` for a `mask` `(B, T)`. On frames, that takes over ten times as long."""
    return x.flatten(0, 1).index_select(0, mask.flatten().nonzero()[:, 0])


def unpack(values: Tensor, mask: Tensor) -> Tensor:
    """Undo `pack`, with zeros where `mask` `(B, T)` is false."""
    return values.new_zeros(*mask.shape, *values.shape[1:]).index_put((mask,), values)
