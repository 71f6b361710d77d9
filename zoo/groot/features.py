"""Encoding a batch of segments, most of whose clips' frames are among its steps."""

import torch
from torch import Tensor

from craftzoo.batches import SegmentBatch
from craftzoo.zoo.groot.masks import ends, pack
from craftzoo.zoo.policy import Policy


def encode_segments(
    policy: Policy, batch: SegmentBatch, shown: Tensor, used: Tensor
) -> tuple[Tensor, Tensor]:
    """The features of the clips where `shown` `(B, K)`, and of the steps where `used` `(B, T)`.

    Both are packed. A frozen encoder takes a frame that is in both only once.
    """
    if "features" in batch:
        return pack(batch["clip_features"], shown), pack(batch["features"], used)
    encoder = policy.encoder
    clip = pack(policy.prepare(batch["clip"]), shown)
    frames = pack(policy.prepare(batch["frames"]), used)
    if "clip_step" not in batch or any(weight.requires_grad for weight in encoder.parameters()):
        return encoder(clip), encoder(frames)
    same = (batch["clip_step"][:, :, None] == batch["step"][:, None]) & used[:, None]
    found, column = same.max(dim=2)
    places = (ends(used)[0][:, None] + column)[shown]
    others = (~found[shown]).nonzero()[:, 0]
    places[others] = len(frames) + torch.arange(len(others), device=places.device)
    features = encoder(torch.cat([frames, clip.index_select(0, others)]))
    return features[places], features[: len(frames)]
