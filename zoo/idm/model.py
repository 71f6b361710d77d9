"""The inverse dynamics model."""

from collections.abc import Iterable, Mapping
from math import inf, prod
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from craftzoo.actions.space import Actions
from craftzoo.batches import Batch
from craftzoo.errors import InputError
from craftzoo.recordings.observations import Observations, any_part, each, stacked
from craftzoo.zoo.cloning import BatchPrediction, Cloning
from craftzoo.zoo.idm.windows import slide
from craftzoo.zoo.layers.batching import FittingBatches
from craftzoo.zoo.layers.encoders import build_encoder
from craftzoo.zoo.layers.heads import ActionDistribution, head_losses, likeliest_actions, mixture_of
from craftzoo.zoo.layers.linear import LinearUnit
from craftzoo.zoo.layers.readout import Readout
from craftzoo.zoo.layers.temporal import TemporalConv
from craftzoo.zoo.layers.transformer_xl import Memory, TransformerXL
from craftzoo.zoo.model import Objective

_PIXELS_AT_ONCE = {"cpu": 4 * 128 * 128, "cuda": 32 * 128 * 128}  # 4x takes 30 MB a frame.


class IDM(Cloning):
    """Infers the action at each frame from the frames before and after it.

    With the IMPALA encoder, the temporal convolution takes pixels, as OpenAI's does. With another
    encoder it takes that one's grid of features, which costs far less. The defaults are OpenAI's
    4x size.

    Args:
        action_space: `minecraft`, `crafter`, or the `name`, `heads` and `idle` of your own game. In
            a config, `auto` takes the action space of the shards.
        encoder: The frame encoder: its `kind` and its settings. By default, IMPALA at 4x.
        temporal_kernel: How many frames the temporal convolution spans.
        temporal_channels: Its outputs.
        convs: The width of each 3x3 convolution after it, if the encoder is not IMPALA.
        width: The transformer's width.
        heads: The number of attention heads.
        blocks: The number of transformer blocks.
        window: How many frames it sees at once in labelling, a multiple of 4. Train it on as many.
        mlp_ratio: How much wider each block's feed-forward layer is.
        input_norm: Whether a LayerNorm precedes the blocks.
        temperature: The softmax temperature of the action heads.
        fps: The game's steps in a second. Null if it has no clock, so that any frame is a step.
        **training: The training settings. See `Model`.
    """

    family = "idm"

    def __init__(
        self,
        *,
        action_space: str | dict[str, Any] = "minecraft",
        encoder: dict[str, Any] | None = None,
        temporal_kernel: int = 5,
        temporal_channels: int = 128,
        convs: list[int] | None = None,
        width: int = 4096,
        heads: int = 32,
        blocks: int = 2,
        window: int = 128,
        mlp_ratio: int = 4,
        input_norm: bool = False,
        temperature: float = 4.0,
        fps: float | None = 20.0,
        **training: Any,
    ) -> None:
        super().__init__(action_space, **training)
        if window < 4 or window % 4:
            raise InputError(f"The IDM's window is {window}. It must be a multiple of 4.")
        if fps is not None and not 0 < fps < inf:
            raise InputError(f"The IDM's fps is {fps}. It must be above 0, or null.")
        if self.recipe.skip_still_camera:
            raise InputError("An IDM must learn a still camera too. Leave out skip_still_camera.")
        if (self._mixture or {}).get("chunk", 1) != 1:
            raise InputError("An IDM infers one action at a time. Leave out the mixture's chunk.")
        self.window, self.fps = window, fps
        settings = encoder or {"kind": "impala", "channels": [256, 512, 512]}
        self.readout = None
        if settings.get("kind") == "impala" and not settings.get("state"):
            if convs:
                raise InputError("IMPALA has its own convolutions. Set the IDM's convs to null.")
            self.encoder = build_encoder(settings | {"inputs": temporal_channels})
            inputs, features = 3, prod(self.encoder.shape)
        else:
            self.encoder = build_encoder(settings)
            inputs, rows, columns = (*self.encoder.shape, 1, 1)[:3]
            grid, features = (temporal_channels, rows, columns), width
            self.readout = Readout(grid, width, 0, channels=convs or ())
        self.temporal = TemporalConv(inputs, temporal_channels, temporal_kernel)
        self.embed = LinearUnit(features, width)
        self.input_norm = nn.LayerNorm(width) if input_norm else nn.Identity()
        self.transformer = TransformerXL(
            width=width, heads=heads, blocks=blocks, window=None, mlp_ratio=mlp_ratio
        )
        factors = self.action_space.factors
        logits = {head: len(parts) * choices for head, (parts, choices) in factors.items()}
        self.heads = self.build_heads(width, temperature, logits)
        self._batches = {
            device: FittingBatches(max(pixels // (prod(self.encoder.size) or 1), 1))
            for device, pixels in _PIXELS_AT_ONCE.items()
        }

    def forward(self, frames: Observations, first: Tensor | None = None) -> dict[str, Tensor]:
        """Each head's log-probabilities for one window in each row, `(B, T, parts, choices)`.

        Minecraft's `buttons` has 20 keys that are up or down, and its `camera` 2 axes of 11 bins.
        In other action spaces, each head has a single part.

        Args:
            frames: `(B, T, H, W, 3)` uint8 RGB, of any size. With state, a dict as for a `Policy`.
            first: `(B, T)` bool, true where another recording begins. Nothing is seen across it.
        """
        frames = self._prepare(frames)
        first = _unbroken(frames) if first is None else first.to(self.device)
        return self._predict(self._encode(frames, first), first)

    @torch.no_grad()
    def label(self, frames: Iterable[Observations]) -> Actions:
        """Each head's likeliest action, `(T,)`, for any number of frames, each `(H, W, 3)` uint8.

        Windows overlap by half, and each gives its middle half. Only one is in memory at a time.
        """

        def encode(steps: list[Observations]) -> Tensor:
            clip = self._prepare(stacked([stacked(steps)]))
            return self._encode(clip, _unbroken(clip))[0]

        pieces = []
        for features, kept in slide(frames, encode, self.window, self.temporal.reach):
            log_probs = self._predict(features[None], _unbroken(features[None]))
            numbers = mixture_of(log_probs)
            if any(
                x.isnan().any()
                for x in (*log_probs.values(), *([numbers.centres] if numbers else []))
            ):
                raise InputError("The IDM's output is not a number. Check its checkpoint.")
            pieces.append({h: found[0, kept] for h, found in self._likeliest(log_probs).items()})
        if not pieces:
            raise InputError("There are no frames to label.")
        return {head: np.concatenate([piece[head] for piece in pieces]) for head in pieces[0]}

    def predict_batch(self, batch: Batch, memory: Memory | None) -> BatchPrediction:
        return BatchPrediction(self._by_part(self(self.observed(batch), batch["first"])), None)

    def objective(self, phase: str, batch: Batch) -> Objective:
        """The cloning loss of every part, at the steps whose result is in the window."""
        has_next = nn.functional.pad(~batch["first"][:, 1:], (0, 1))
        scored = batch.copy()
        scored["actions"], scored["mask"] = self._split(batch), batch["mask"] & has_next
        return super().objective(phase, scored)

    def predict_step(self, batch: Batch, batch_idx: int) -> dict[str, Tensor]:
        log_probs = self(self.observed(batch), batch["first"])
        losses = head_losses(self._by_part(log_probs), self._split(batch))
        factors = {head: parts for head, (parts, _) in self.action_space.factors.items()}
        return {
            f"loss_{head}": torch.stack([losses[part] for part in factors.get(head, [head])]).sum(0)
            for head in self.action_space.names
        } | {
            f"predicted_{head}": torch.as_tensor(indices, device=self.device)
            for head, indices in self._likeliest(log_probs).items()
        }

    def _prepare(self, frames: Observations) -> Observations:
        return each(lambda part: part.to(self.device), self.encoder.prepare(frames))

    def _encode(self, frames: Observations, first: Tensor) -> Tensor:
        """A vector for each frame, which depends on the neighbours within `temporal.reach`."""
        if self.readout is not None:
            grids = self.encoder(frames)
            grids = grids.movedim(2, -1) if grids.ndim == 5 else grids[:, :, None, None]
            features: Tensor = self.readout(self.temporal(self.temporal.neighbours(grids, first)))
        else:
            stack = self.temporal.neighbours(frames, first)
            if torch.is_grad_enabled():
                features = self.encoder.checkpointed_in_chunks(self._encode_stacked, stack)
            else:
                batches = self._batches.get(self.device.type, self._batches["cpu"])
                features = batches.map(self._encode_stacked, stack)
        return features.view(*first.shape, -1)

    def _encode_stacked(self, stack: Tensor) -> Tensor:
        return self.encoder.encode(self.temporal(stack.to(self.embed.layer.weight.dtype) / 255))

    def _predict(self, features: Tensor, first: Tensor) -> dict[str, Tensor]:
        latent = self.transformer.unmasked(self.input_norm(self.embed(features)), first)
        joint, factors = self.heads(latent), self.action_space.factors
        # A softmax ignores a shift, so normalising again within each part is exact.
        log_probs = {
            head: joint[head].unflatten(-1, (len(parts), choices)).log_softmax(dim=-1)
            for head, (parts, choices) in factors.items()
        }
        return ActionDistribution.of(log_probs, joint.numbers)

    def _by_part(self, log_probs: Mapping[str, Tensor]) -> dict[str, Tensor]:
        by_part = {
            part: scores
            for head, (parts, _) in self.action_space.factors.items()
            for part, scores in zip(parts, log_probs[head].unbind(dim=-2), strict=True)
        }
        return ActionDistribution.of(by_part, mixture_of(log_probs))

    def _split(self, batch: Batch) -> dict[str, Tensor]:
        actions = {head: indices.cpu().numpy() for head, indices in batch["actions"].items()}
        space = self.action_space
        parts = space.split(actions) | {head: actions[head] for head in space.numbers}
        return {part: torch.as_tensor(index, device=self.device) for part, index in parts.items()}

    def _likeliest(self, log_probs: Mapping[str, Tensor]) -> Actions:
        found = likeliest_actions(self._by_part(log_probs))
        parts, space = {part: one.cpu().numpy() for part, one in found.items()}, self.action_space
        return space.join(parts) | {head: parts[head] for head in space.numbers}


def _unbroken(observations: Observations) -> Tensor:
    steps = any_part(observations)
    return torch.zeros(steps.shape[:2], dtype=torch.bool, device=steps.device)
