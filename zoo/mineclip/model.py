"""MineCLIP, which embeds clips and texts in one space."""

import hashlib
import math
import warnings
from collections.abc import Mapping, Sequence
from typing import Any

import torch
from numpy.typing import ArrayLike
from torch import Tensor, nn
from torch.nn import functional

from craftzoo.errors import InputError
from craftzoo.io.files import digest
from craftzoo.recordings.observations import Observations, any_part, each
from craftzoo.segmentation.words.captions import Captions
from craftzoo.zoo.layers.encoder import checked_frames
from craftzoo.zoo.layers.encoders import ENCODERS, build_encoder
from craftzoo.zoo.layers.settings import build_component, check_at_least
from craftzoo.zoo.metrics import Ratio
from craftzoo.zoo.mineclip.contrast import Pairs, contrast
from craftzoo.zoo.mineclip.paraphrases import NoSentenceEncoder, nearest_captions
from craftzoo.zoo.mineclip.pooling import POOLS
from craftzoo.zoo.mineclip.tokenizers import TOKENIZERS, WordTokenizer
from craftzoo.zoo.mineclip.towers import ImageTower, TextTower
from craftzoo.zoo.model import Model, Objective

_FIRST_SCALE = 1 / 0.07  # CLIP's


class Adapter(nn.Module):
    """Mixes a small MLP's output into a clip's embedding. It starts close to the identity."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.keep = nn.Parameter(torch.tensor(4.0))
        self.up, self.down = nn.Linear(width, width), nn.Linear(width, width)

    def forward(self, video: Tensor) -> Tensor:
        adapted: Tensor = self.down(functional.relu(self.up(video)))
        return self.keep.sigmoid() * video + (1 - self.keep.sigmoid()) * adapted


class MineCLIP(Model):
    """A frame encoder, temporal pooling and a text encoder, trained with a contrastive loss.

    The defaults are the published `attn` variant.

    Args:
        width: The length of an embedding, G.
        clip_length: The consecutive frames that an embedding covers.
        encoder: The frame encoder: its `kind` and its settings. By default `clip`, a ViT-B/16.
        pool: The temporal pooling: `kind` is `attn` (the default), `avg` or `change`.
        tokenizer: `kind` is `clip` (the default), or `words` for those of the training captions.
        text_width: The text encoder's width.
        text_blocks: The number of transformer blocks.
        adapter: Whether a clip's embedding passes through an MLP before it is scored.
        max_scale: The upper limit of the learnt logit scale. The lower it is, the closer
            training draws the clips of one caption together.
        captions: How events are put in words: `templates`, `phrases` and `uneventful`.
        trained_on: The captions of each event that it has learnt. A fit fills it in.
        **training: The training settings. See `Model`.
    """

    family = "mineclip"
    datamodule_class = "craftzoo.datamodules.CaptionDataModule"
    batch_keys = ("texts", "text")

    def __init__(
        self,
        *,
        width: int = 512,
        clip_length: int = 16,
        encoder: dict[str, Any] | None = None,
        pool: dict[str, Any] | None = None,
        tokenizer: dict[str, Any] | None = None,
        text_width: int = 512,
        text_blocks: int = 12,
        adapter: bool = True,
        max_scale: float = 100.0,
        captions: dict[str, Any] | None = None,
        trained_on: dict[str, list[str]] | None = None,
        **training: Any,
    ) -> None:
        super().__init__(**training)
        check_at_least(1, width=width, clip_length=clip_length, max_scale=max_scale)
        check_at_least(1, text_width=text_width, text_blocks=text_blocks)
        self.width, self.clip_length, self.max_scale = width, clip_length, max_scale
        self.captions = build_component("captions", {"event": Captions}, captions)
        self.encoder = build_encoder(encoder, {"clip": ImageTower, **ENCODERS})
        shape = self.encoder.shape
        self.pool = build_component("pool", POOLS, pool, shape, width, clip_length)
        self.tokenizer = build_component("tokenizer", TOKENIZERS, tokenizer)
        tokens, length = self.tokenizer.tokens, self.tokenizer.length
        self.text = TextTower(tokens, length, text_width, text_blocks, width)
        self.adapter = Adapter(width) if adapter else nn.Identity()
        self.log_scale = nn.Parameter(torch.tensor(math.log(min(_FIRST_SCALE, max_scale))))

    def encode_video(self, video: Observations) -> Tensor:
        """Embed the last `clip_length` frames of each clip, `(B, G)`. This is STEVE-1's goal.

        Args:
            video: `(B, T, H, W, 3)` uint8 RGB. Frames of another size are resized bilinearly and
                not rounded, as in MineStudio. A shorter clip is pooled as it is, as upstream's is.
                Training and `craftzoo embed` fill one up with its first frame.
        """
        has_state = self.encoder.observations.columns
        video = self.encoder.prepare(video) if has_state else checked_frames(video)
        video = each(lambda part: part[:, -self.clip_length :].to(self.device), video)
        if not has_state and video.shape[2:4] != self.encoder.size:
            images = video.flatten(0, 1).permute(0, 3, 1, 2).float()
            images = functional.interpolate(images, self.encoder.size, mode="bilinear")
            video = images.permute(0, 2, 3, 1).reshape(*video.shape[:2], *self.encoder.size, 3)
        embedding: Tensor = self.pool(self.encoder(video))
        return embedding

    def encode_text(self, text: str | Sequence[str] | Tensor | ArrayLike) -> Tensor:
        """Embed B texts, `(B, G)`. Token ids `(B, L)` need no tokenizer."""
        given: Any = [text] if isinstance(text, str) else text
        if isinstance(given, Sequence) and all(isinstance(one, str) for one in given):
            given = self.tokenizer(given) if given else []
        ids, tokens, length = torch.as_tensor(given), self.tokenizer.tokens, self.tokenizer.length
        if not (
            ids.ndim == 2
            and ids.numel()
            and ids.shape[1] <= length
            and not ids.is_floating_point()
            and ids.min() >= 0
            and (ids.amax(dim=1) == tokens - 1).all()
        ):
            raise InputError(
                f"Give one or more texts, or rows of at most {length} token ids from 0 to "
                f"{tokens - 1}, which is the id that ends each."
            )
        embedding: Tensor = self.text(ids.to(self.device, torch.int64))
        return embedding

    def knows(self, text: str) -> bool:
        """Whether `text` is a training caption, as far as the model has kept a list of those."""
        if not (learnt := self.hparams["trained_on"]):
            return True
        captions = [caption for captions in learnt.values() for caption in captions]
        split = self.tokenizer.split
        return bool(text.strip() and not self.tokenizer.unknown([text])) and (
            split([text])[0] in split(captions)
        )

    def as_captions(self, texts: Sequence[str]) -> list[str]:
        """Replace each new wording by the training caption that means the same, with a warning."""
        new = [text for text in dict.fromkeys(texts) if text.strip() and not self.knows(text)]
        try:
            found = nearest_captions(new, self.hparams["trained_on"]) if new else []
        except NoSentenceEncoder as error:
            warnings.warn(f"{error} Only the words of the captions count now.", stacklevel=1)
            return list(texts)
        for text, caption in (meant := dict(zip(new, found, strict=True))).items():
            warnings.warn(f"{text!r} is taken to mean {caption!r}.", stacklevel=1)
        return [meant.get(text, text) for text in texts]

    def score(self, video: Tensor, text: Tensor) -> Tensor:
        """How well each clip's embedding `(B, G)` fits each text's `(N, G)`, as logits `(B, N)`."""
        return self.log_scale.exp() * _normalised(self.adapter(video)) @ _normalised(text).T

    def forward(self, video: Observations, text: Sequence[str] | Tensor) -> Tensor:
        """The `score` of clips against texts."""
        return self.score(self.encode_video(video), self.encode_text(text))

    def fingerprint(self) -> str:
        """A key that changes with anything that an embedding depends on.

        The weights are rounded to float16 first, so that an export with `half` keeps the key.
        """
        hashed = hashlib.sha256()
        for _, tensor in sorted(self.state_dict().items()):
            rounded = tensor.half() if tensor.is_floating_point() else tensor
            hashed.update(rounded.cpu().flatten().view(torch.uint8).numpy().data)
        parts = [self.hparams.get(name) for name in ("clip_length", "encoder", "pool")]
        return digest(hashed.digest(), *parts)

    def on_fit_start(self) -> None:
        super().on_fit_start()
        data = self.trainer.datamodule  # type: ignore[attr-defined]
        self.tokenizer.learn(getattr(data, "texts", ()))
        if isinstance(self.tokenizer, WordTokenizer):  # Other tokenizers read any wording.
            earlier = self.hparams["trained_on"] or {}
            self.hparams["trained_on"] = earlier | getattr(data, "texts_by_event", {})

    def optimizer_step(self, *args: Any, **kwargs: Any) -> None:
        super().optimizer_step(*args, **kwargs)
        self.log_scale.data.clamp_(max=math.log(self.max_scale))

    def objective(self, phase: str, batch: Mapping[str, Any]) -> Objective:
        """The contrastive loss of a batch from `CaptionDataModule`."""
        video = _normalised(self.adapter(self.encode_video(batch["clip"])))
        text = _normalised(self.encode_text(batch["texts"]))[batch["text"]]
        ours = Pairs(video, text, batch["meaning"], batch["caption"])
        everyone = ours.gathered(self)
        total, texts_found, clips_found = contrast(ours, everyone, self.log_scale.exp())
        rows, all_rows = (ours.meaning >= 0).sum(), (everyone.meaning >= 0).sum()
        ratios: dict[str, Ratio] = {
            "loss": (total, rows),
            "accuracy_clip_to_text": (texts_found, rows),
            "accuracy_text_to_clip": (clips_found, rows),
        }
        loss = total * self.trainer.world_size / all_rows  # DDP takes the mean over the ranks.
        return Objective(loss, ratios, rows * any_part(batch["clip"]).shape[1])


def _normalised(x: Tensor) -> Tensor:
    return functional.normalize(x.float(), dim=-1)
