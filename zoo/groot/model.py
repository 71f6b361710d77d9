"""The GROOT policy: a conditional VAE whose latent is the goal of a clip."""

from collections.abc import Callable, Sequence
from typing import Any, Literal, cast

import torch
from numpy.typing import ArrayLike
from torch import Tensor, nn

from craftzoo.batches import Batch, SegmentBatch
from craftzoo.errors import InputError
from craftzoo.recordings.observations import Observations, any_part, each
from craftzoo.suggestions import check_keys
from craftzoo.zoo.cloning import BatchPrediction, Penalty
from craftzoo.zoo.groot.attention import AttentionFuser, AttentionPosterior, AttentionPrior
from craftzoo.zoo.groot.egocentric import RingPosterior, RingPrior, StripPosterior
from craftzoo.zoo.groot.fsq import Code, CodeUsage, check_levels, values_of
from craftzoo.zoo.groot.latents import Gaussian
from craftzoo.zoo.groot.padding import encode_segments, ends, pack, unpack, unpadded
from craftzoo.zoo.layers.encoders import build_encoder
from craftzoo.zoo.layers.heads import ValueHead
from craftzoo.zoo.layers.readout import Readout
from craftzoo.zoo.layers.settings import build_component, check_at_least
from craftzoo.zoo.layers.transformer_xl import Memory, TransformerXL
from craftzoo.zoo.policy import Policy, Prediction

_Kinds = dict[str, Callable[..., nn.Module]]
_POSTERIORS: _Kinds = {
    "attention": AttentionPosterior,
    "rings": RingPosterior,
    "strip": StripPosterior,
}
_PRIORS: _Kinds = {"attention": AttentionPrior, "rings": RingPrior}
_FUSERS: _Kinds = {"attention": AttentionFuser, "film": Readout}
_EXPANSION = 4  # times the goal's width, in the layer between a code and its goal


class GROOT(Policy):
    """Encodes a clip as a goal, fuses that with each frame, and acts through a Transformer-XL.

    The defaults are MineStudio's architecture. A component is given as its `kind` and settings.

    Args:
        action_space: `minecraft`, `crafter`, or the `name`, `heads` and `idle` of your own game. In
            a config, `auto` takes the action space of the shards.
        encoder: The frame encoder. By default, CLIP's ViT-B/32 from `timm`.
        freeze_encoder: Whether the encoder's weights stay fixed in training.
        token_width: A 1x1 convolution gives the encoder's grid this many channels. Null for none.
        posterior: Encodes a clip as a goal: `attention`, `rings` or `strip`.
        prior: Predicts the goal from the clip's first frame: `attention` or `rings`.
        fuser: Joins a frame and the goal: `attention` or `film`.
        goal_width: The length of a goal.
        levels: Makes it FSQ-GROOT (Wang et al. 2024): the posterior gives a code, with a digit for
            each of these levels, and that gives the goal. There is then no prior and no KL term.
        clip_length: The most frames of a clip that the posterior sees.
        long_clips: Whether `encode_goal` spreads those over a longer clip, as training does, or
            takes its start, as MineStudio does.
        width: The transformer's width.
        heads: The number of attention heads.
        blocks: The number of transformer blocks. With 0, the policy has no memory.
        window: How many steps each block sees, the current one included.
        temperature: The softmax temperature of the action heads.
        kl_weight: The weight of KL(posterior || prior) against a segment's summed loss.
        saturation_weight: The weight of FSQ-GROOT's penalty on saturating the quantiser's tanh,
            which the paper does not use. At high learning rates it keeps codes from collapsing.
        **training: The training settings. See `Cloning`.
    """

    family = "groot"
    resizes_batches = True
    takes_goal = True
    datamodule_class = "craftzoo.datamodules.SegmentDataModule"
    batch_keys = ("clip_mask", *Policy.batch_keys)

    def __init__(
        self,
        *,
        action_space: str | dict[str, Any] = "minecraft",
        encoder: dict[str, Any] | None = None,
        freeze_encoder: bool = False,
        token_width: int | None = 1024,
        posterior: dict[str, Any] | None = None,
        prior: dict[str, Any] | None = None,
        fuser: dict[str, Any] | None = None,
        goal_width: int = 1024,
        levels: list[int] | None = None,
        clip_length: int = 128,
        long_clips: Literal["spread", "start"] = "spread",
        width: int = 1024,
        heads: int = 8,
        blocks: int = 4,
        window: int = 128,
        temperature: float = 1.0,
        kl_weight: float = 0.01,
        saturation_weight: float = 0.0,
        **training: Any,
    ) -> None:
        super().__init__(action_space, **training)
        check_at_least(1, clip_length=clip_length, goal_width=goal_width)
        check_keys([long_clips], ("spread", "start"), noun="long_clips")
        self.goal_width, self.kl_weight = goal_width, kl_weight
        self.saturation_weight = saturation_weight
        self.clip_length, self.long_clips = clip_length, long_clips
        self.encoder = build_encoder(encoder or {"kind": "timm"})
        self.encoder.requires_grad_(not freeze_encoder)
        channels, rows, columns = (*self.encoder.shape, 1, 1)[:3]
        self.embed = nn.Conv2d(channels, token_width, 1) if token_width else nn.Identity()
        grid = (token_width or channels, rows, columns)
        self.levels = () if levels is None else check_levels(levels)
        self.posterior = build_component(
            "posterior", _POSTERIORS, posterior, grid, self.levels or goal_width
        )
        if self.levels:
            hidden = _EXPANSION * goal_width
            self.expand = nn.Sequential(
                nn.Linear(len(self.levels), hidden), nn.ReLU(), nn.Linear(hidden, goal_width)
            )
        else:
            self.prior = build_component("prior", _PRIORS, prior, grid, goal_width)
        self.fuser = build_component("fuser", _FUSERS, fuser, grid, width, goal_width)
        self.transformer = TransformerXL(width=width, heads=heads, blocks=blocks, window=window)
        self.heads = self.build_heads(width, temperature, from_state=True)
        self.value = ValueHead(width)
        self._usage: list[CodeUsage] = []  # In a list, so that it is not a submodule.

    def encode_goal(
        self, *, video: Observations = None, text: Sequence[str] | None = None
    ) -> Tensor:
        """The goal that each clip of `video` shows, `(B, G)`: the posterior's mean, or its code's.

        Args:
            video: `(B, T, H, W, 3)` uint8 RGB, of any size and length. End it on the frame after
                the last action, so that the result is in view. With state, a dict as for `forward`.
            text: Not supported by GROOT.
        """
        if video is None or text is not None:
            raise InputError("GROOT's goal is a video. For text, use a policy such as STEVE-1.")
        if self.levels:
            return self.decode_code(self.encode_code(video))
        return self.infer(*self._whole_clips(video))[0].mean

    def encode_code(self, video: Observations) -> Tensor:
        """FSQ-GROOT's digits for each clip of `video`, `(B, Q)` int64. See `encode_goal`."""
        self._check_quantised()
        return self.infer_code(*self._whole_clips(video)).digits

    def decode_code(self, digits: Tensor | ArrayLike) -> Tensor:
        """The goal that each row of `digits` `(B, Q)` stands for, `(B, G)`."""
        self._check_quantised()
        digits = torch.as_tensor(digits, device=self.device)
        if (
            digits.is_floating_point()
            or digits.shape[1:] != (len(self.levels),)
            or ((digits < 0) | (digits >= digits.new_tensor(self.levels))).any()
        ):
            raise InputError(
                f"A code is a row of {len(self.levels)} whole numbers, each from 0 to below its "
                f"level in {list(self.levels)}. Make codes with encode_code."
            )
        goal: Tensor = self.expand(values_of(digits.long(), self.levels).to(self.dtype))
        return goal

    def infer_code(self, clip: Observations, mask: Tensor) -> Code:
        """As `infer`, for FSQ-GROOT."""
        code: Code = self.posterior(self._grids(self.encoder(pack(clip, mask))), mask)
        return code

    def infer(self, clip: Observations, mask: Tensor) -> tuple[Gaussian, Gaussian]:
        """The posterior and the prior for prepared clips, whose padding `mask` `(B, K)` hides."""
        return self._gaussians(self._grids(self.encoder(pack(clip, mask))), mask)

    def _gaussians(self, grids: Tensor, mask: Tensor) -> tuple[Gaussian, Gaussian]:
        return self.posterior(grids, mask), self.prior(grids[ends(mask)[0]])

    def predict(
        self,
        features: Tensor,
        first: Tensor | None = None,
        memory: Memory | None = None,
        goal: Tensor | None = None,
    ) -> Prediction:
        rows, steps = features.shape[:2]
        if goal is None or goal.shape not in ((1, self.goal_width), (rows, self.goal_width)):
            raise InputError(
                f"GROOT needs a goal of shape ({rows}, {self.goal_width}), not "
                f"{None if goal is None else tuple(goal.shape)}. Make one with encode_goal."
            )
        goals = goal.to(features.device).expand(rows, -1).repeat_interleave(steps, dim=0)
        fused = self.fuser(self._grids(features.flatten(0, 1)), goals)
        latent, memory = self.transformer(fused.unflatten(0, (rows, steps)), first, memory)
        return Prediction(self.heads(latent, features), latent, memory)

    def predict_batch(self, batch: Batch, memory: Memory | None) -> BatchPrediction:
        batch = cast(SegmentBatch, batch)
        # Segments differ in length, so the costly layers skip the padding.
        shown, used = unpadded(batch["clip_mask"]), unpadded(batch["mask"])
        clip, steps = encode_segments(self, batch, shown, used)
        penalties = {}
        if self.levels:
            code = self.posterior(self._grids(clip), shown)
            goal = self.expand(code.values.to(self.dtype))
            penalties["saturation"] = Penalty(self.saturation_weight, code.saturation)
            for usage in self._usage:
                usage.update(code.digits[batch["mask"].any(dim=1)])
        else:
            posterior, prior = self._gaussians(self._grids(clip), shown)
            goal = posterior.sample() if self.training else posterior.mean
            penalties["kl"] = Penalty(self.kl_weight, posterior.kl(prior))
        fused = self.fuser(self._grids(steps), goal[used.nonzero()[:, 0]])
        latent, _ = self.transformer(unpack(fused, used), batch["first"])
        features = unpack(steps, used) if self.action_space.numbers else None
        return BatchPrediction(self.heads(latent, features), None, penalties)

    def setup(self, stage: str) -> None:
        super().setup(stage)
        found = getattr(getattr(self.trainer, "datamodule", None), "clip_length", None)
        if found not in (None, self.clip_length):
            raise InputError(
                f"The model reads clips of {self.clip_length} frames, but the data's have {found}. "
                "Give both the same clip_length."
            )

    def on_validation_epoch_start(self) -> None:
        self._usage = [CodeUsage(self.levels, self.device)] if self.levels else []

    on_test_epoch_start = on_validation_epoch_start

    def _collect(self, phase: str) -> dict[str, float]:
        values = super()._collect(phase)
        if phase != "train" and self._usage:
            values |= {f"{phase}/{name}": x for name, x in self._usage.pop().compute().items()}
        return values

    def _check_quantised(self) -> None:
        if not self.levels:
            raise InputError(
                "This GROOT's goal is Gaussian, so it has no codes. Train one with `model.levels`."
            )

    def _whole_clips(self, video: Observations) -> tuple[Observations, Tensor]:
        """The prepared frames of `video` that the posterior sees, and a mask that hides none."""
        video = each(torch.as_tensor, video)
        if (part := any_part(video)).ndim > 2 and part.shape[1] > self.clip_length:
            last = part.shape[1] - 1 if self.long_clips == "spread" else self.clip_length - 1
            gaps = self.clip_length - 1
            steps = [round(place * last / gaps) for place in range(gaps)] + [last]
            video = each(lambda whole: whole[:, steps], video)
        part = any_part(clip := self.prepare(video))
        return clip, part.new_ones(part.shape[:2], dtype=torch.bool)

    def _grids(self, features: Tensor) -> Tensor:
        """The encoder's output for N frames as `(N, C, rows, columns)`. A vector is one cell."""
        grids: Tensor = self.embed(features if features.ndim == 4 else features[..., None, None])
        return grids
