"""Features for recordings that have no predictor: a pretrained `timm` backbone's, or pixels."""

from contextlib import suppress
from math import prod
from pathlib import Path

import torch
from torch import Tensor, nn
from torch.nn import functional

from craftzoo.corpus.process_group import ProcessGroup
from craftzoo.errors import InputError
from craftzoo.inference.backend import EncoderBackend
from craftzoo.inference.extraction import FeatureExtractor
from craftzoo.inference.features import projection
from craftzoo.io.downloads.connection import is_offline
from craftzoo.zoo.layers.encoder import FrameEncoder
from craftzoo.zoo.layers.timm_encoder import TimmEncoder

DEFAULT_BACKBONE = "resnet18.a1_in1k"
PIXELS = "pixels"
_SIZE = (128, 128)
_QUARTERS = (2, 2)
_CPU_PIXELS = 16 * prod(_SIZE)  # A backbone's weights are large, and each batch reads them all.
_WEIGHTS_NAME = "model.safetensors"


class PooledBackbone(FrameEncoder):
    """A backbone's mean over each quarter of the frame, projected to a short vector."""

    def __init__(self, backbone: TimmEncoder) -> None:
        super().__init__()
        matrix = torch.from_numpy(projection(backbone.shape[0] * prod(_QUARTERS)))
        self.backbone, self.projection = backbone, nn.Parameter(matrix, requires_grad=False)
        self.size, self.shape = backbone.size, (matrix.shape[1],)

    def encode(self, images: Tensor) -> Tensor:
        pooled = functional.adaptive_avg_pool2d(self.backbone.encode(images), _QUARTERS)
        return pooled.flatten(1) @ self.projection


class Thumbnails(FrameEncoder):
    """The frame at 8x8 pixels, minus a middle grey. It needs no weights."""

    size, shape = (64, 64), (3 * 8 * 8,)

    def __init__(self) -> None:
        super().__init__()
        self.grey = nn.Parameter(torch.tensor(0.5), requires_grad=False)

    def encode(self, images: Tensor) -> Tensor:
        return (functional.avg_pool2d(images, 8) - self.grey).flatten(1)


def pretrained_encoder(name: str | None = None) -> FrameEncoder:
    """An encoder of frames as vectors, in eval mode. `name` is a `timm` model, or `pixels`."""
    if name == PIXELS:
        return Thumbnails().eval()
    from huggingface_hub import try_to_load_from_cache
    from timm.models import get_pretrained_cfg

    name = name or DEFAULT_BACKBONE
    with torch.random.fork_rng(devices=[]):  # Building it draws weights.
        try:
            published = get_pretrained_cfg(name, allow_unregistered=False)
            assert published
            size = None if published.fixed_input_size else _SIZE
            backbone = TimmEncoder(name=name, size=size, pretrained=True)
        except (RuntimeError, TypeError, AssertionError) as error:
            raise InputError(
                f"timm has no pretrained backbone {name!r}. Choose one of "
                f"`timm.list_pretrained()`, such as {DEFAULT_BACKBONE}, or {PIXELS}."
            ) from error
        found = published.hf_hub_id and try_to_load_from_cache(published.hf_hub_id, _WEIGHTS_NAME)
        file = found if isinstance(found, str) else None
        if file or not is_offline():
            with suppress(InputError):
                backbone.fetch_pretrained(file)
                return PooledBackbone(backbone).eval()
    raise InputError(
        f"The weights of {name} are not on this machine, and could not be downloaded. Check the "
        f'connection, or use `backbone="{PIXELS}"`, which needs no weights.'
    )


def backbone_extractor(
    name: str, backend: EncoderBackend, cache: Path, workers: int | None, group: ProcessGroup
) -> FeatureExtractor:
    """The extractor for a backbone. If any rank cannot load it, every rank raises that error."""
    problem = None
    try:
        encoder = pretrained_encoder(name)
    except InputError as error:
        problem = error
    if problem := next(filter(None, group.gather(problem)), None):
        raise problem
    return FeatureExtractor(encoder, backend, cache, workers, cpu_pixels=_CPU_PIXELS)
