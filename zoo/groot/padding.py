"""Skipping the padding in a batch of segments, which differ in length."""

import torch
from torch import Tensor

from craftzoo.batches import SegmentBatch
from craftzoo.recordings.observations import Observations, each
from craftzoo.zoo.policy import Policy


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


def pack(x: Observations, mask: Tensor) -> Observations:
    """`x[mask]` for a `mask` `(B, T)`. Indexing frames by a mask is over ten times slower."""
    places = mask.flatten().nonzero()[:, 0]
    return each(lambda part: part.flatten(0, 1).index_select(0, places), x)


def unpack(values: Tensor, mask: Tensor) -> Tensor:
    """Undo `pack`, with zeros where `mask` `(B, T)` is false."""
    return values.new_zeros(*mask.shape, *values.shape[1:]).index_put((mask,), values)


def encode_segments(
    policy: Policy, batch: SegmentBatch, shown: Tensor, used: Tensor
) -> tuple[Tensor, Tensor]:
    """The features of the clips where `shown` `(B, K)`, and of the steps where `used` `(B, T)`.

    Both are packed. If the encoder is frozen, a frame that is in both is encoded only once.
    """
    if "features" in batch:
        return pack(batch["clip_features"], shown), pack(batch["features"], used)
    encoder = policy.encoder
    clips = encoder.observations.join(batch.get("clip"), batch.get("clip_state"))
    clip = pack(policy.prepare(clips), shown)
    frames = pack(policy.prepare(policy.observed(batch)), used)
    is_frozen = not any(weight.requires_grad for weight in encoder.parameters())
    if "clip_step" not in batch or not is_frozen or encoder.observations.columns:
        return encoder(clip), encoder(frames)
    same = (batch["clip_step"][:, :, None] == batch["step"][:, None]) & used[:, None]
    found, column = same.max(dim=2)
    places = (ends(used)[0][:, None] + column)[shown]
    others = (~found[shown]).nonzero()[:, 0]
    places[others] = len(frames) + torch.arange(len(others), device=places.device)
    features = encoder(torch.cat([frames, clip.index_select(0, others)]))
    return features[places], features[: len(frames)]
