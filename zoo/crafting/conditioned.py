"""CraftFactory's baselines (Hou et al. 2025): VPT, with its encoder conditioned by FiLM."""

from functools import partial
from math import prod
from typing import Any, cast

from torch import Tensor, nn

from craftzoo.actions.minecraft import BINS
from craftzoo.batches import Batch, InstructionBatch
from craftzoo.errors import InputError
from craftzoo.worlds.crafting.items import NONE, item_id, vocabulary
from craftzoo.worlds.crafting.slots import PADDING
from craftzoo.zoo.cloning import BatchPrediction, Penalty
from craftzoo.zoo.crafting import encoders
from craftzoo.zoo.crafting.episodic import EpisodicEncoder
from craftzoo.zoo.crafting.equivariant import EquivariantEncoder
from craftzoo.zoo.crafting.heads import GUI_BUTTONS, gui_buttons
from craftzoo.zoo.crafting.history import CLICK_FEATURES, History, summarise
from craftzoo.zoo.crafting.instructed import InstructedPolicy, labels_of
from craftzoo.zoo.crafting.readout import Readout, search_loss
from craftzoo.zoo.layers.encoders import build_encoder
from craftzoo.zoo.layers.film import Film
from craftzoo.zoo.layers.heads import ActionHeads
from craftzoo.zoo.layers.keypoints import KeypointEncoder
from craftzoo.zoo.layers.linear import LinearUnit, scaled_linear, zero_linear
from craftzoo.zoo.layers.settings import check_at_least
from craftzoo.zoo.layers.strided import StridedTransformerXL
from craftzoo.zoo.layers.transformer_xl import Memory, TransformerXL
from craftzoo.zoo.policy import Prediction


class MouseHeads(nn.Module):
    """VPT's two heads for a menu: 6 choices of buttons, and a camera whose axes are independent.

    An axis predicts each bin's odds against the bin before, so that neighbours are learnt together.
    """

    def __init__(self, width: int) -> None:
        super().__init__()
        self.buttons = scaled_linear(width, len(GUI_BUTTONS), 0.1)
        self.camera = scaled_linear(width, 2 * BINS, 0.1)

    def forward(self, x: Tensor) -> dict[str, Tensor]:
        axes = self.camera(x).float().unflatten(-1, (2, BINS)).cumsum(dim=-1).log_softmax(dim=-1)
        return {
            "buttons": gui_buttons(self.buttons(x).float().log_softmax(dim=-1)),
            "camera": (axes[..., 0, :, None] + axes[..., 1, None, :]).flatten(-2),
        }


class ConditionedVPT(InstructedPolicy):
    """The base class of the baselines, which differ only in their instruction encoder.

    A subclass sets `instruction_encoder` to a module class. That is built with the number of ids,
    the id of padding and the condition's width, and maps `(B, 10)` ids to `(B, width)`.

    The items and the slots have an encoder each, and the sum of the two is the condition. It
    modulates each residual block of the frame encoder, and is added to the frame's embedding, as
    the last click is. All three start at zero, so a model started from VPT acts as VPT at first.

    Args:
        encoder: The frame encoder, `impala` or `keypoints`. By default, IMPALA at 1x.
        condition_width: The length of the condition.
        items: How many item ids it reads, from the first. By default, all of Minecraft's.
        width: The transformer's width.
        heads: The number of attention heads.
        blocks: The number of transformer blocks.
        window: How many steps each block sees, the current one included.
        stride: How far apart those steps are. The datamodule must have the same stride.
        mlp_ratio: How much wider each block's feed-forward layer is.
        input_norm: Whether a LayerNorm precedes the blocks.
        temperature: What the logits of VPT's heads are divided by.
        mouse_only: Small heads that only click and move, in place of VPT's.
        label_weight: The weight of auxiliary losses on the datamodule's `derived_targets` or
            `annotations`. At 0 the model only clones the actions.
        **training: The settings for training and play. See `InstructedPolicy`.
    """

    instruction_encoder: type[nn.Module]
    INSTRUCTION_LAYERS = ("items.", "slots.", "film.", "condition.", "clicks.", "readout.")
    """The layers that VPT does not have."""

    def __init__(
        self,
        *,
        encoder: dict[str, Any] | None = None,
        condition_width: int = 512,
        items: int | None = None,
        width: int = 1024,
        heads: int = 8,
        blocks: int = 4,
        window: int = 128,
        stride: int = 1,
        mlp_ratio: int = 4,
        input_norm: bool = False,
        temperature: float = 1.0,
        mouse_only: bool = False,
        label_weight: float = 0.0,
        **training: Any,
    ) -> None:
        super().__init__(**training)
        self.encoder = build_encoder(encoder)
        if not self.encoder.block_channels:
            raise InputError(
                "FiLM needs a frame encoder with residual blocks. Choose impala or keypoints."
            )
        self.known_items = len(vocabulary()) if items is None else items
        check_at_least(1, items=self.known_items, condition_width=condition_width, stride=stride)
        build = self.instruction_encoder
        self.items = build(self.known_items, item_id(NONE), condition_width)
        self.slots = build(PADDING + 1, PADDING, condition_width)
        self.film = Film(condition_width, self.encoder.block_channels)
        self.embed = LinearUnit(prod(self.encoder.shape), width)
        self.condition = zero_linear(condition_width, width)
        self.clicks = zero_linear(CLICK_FEATURES, width)
        self.input_norm = nn.LayerNorm(width) if input_norm else nn.Identity()
        kind = partial(StridedTransformerXL, stride=stride) if stride > 1 else TransformerXL
        self.transformer: TransformerXL = kind(
            width=width, heads=heads, blocks=blocks, window=window, mlp_ratio=mlp_ratio
        )
        choices = self.action_space.heads
        self.heads = MouseHeads(width) if mouse_only else ActionHeads(width, choices, temperature)
        self.stride, self.label_weight = stride, label_weight
        self.readout = Readout(width, self.known_items) if label_weight else None

    def follow(
        self,
        frames: Tensor,
        instruction: Tensor,
        history: History,
        first: Tensor | None = None,
        memory: Memory | None = None,
    ) -> Prediction:
        condition = self._condition(instruction)
        features = self.encoder.modulated(frames, self.film(condition, frames.shape[1]))
        latent, memory = self.transformer(self._embed(features, condition, history), first, memory)
        return Prediction(self.heads(latent), latent, memory)

    def predict_batch(self, batch: Batch, memory: Memory | None) -> BatchPrediction:
        """As `follow`, on rows that are already strided, with the labels' losses. Override both."""
        rows = cast(InstructionBatch, batch)
        self._check_stride(rows)
        frames, condition = self.prepare(rows["frames"]), self._condition(rows["instruction"])
        modulation, losses = self.film(condition, frames.shape[1]), {}
        if self.readout and isinstance(self.encoder, KeypointEncoder):
            attended = self.encoder.attend(frames, modulation)
            features, losses["search"] = attended.features, search_loss(attended, labels_of(rows))
        else:
            features = self.encoder.modulated(frames, modulation)
        embedded = self._embed(features, condition, summarise(rows["previous"]))
        latent, _ = getattr(self.transformer, "spaced", self.transformer)(embedded, rows["first"])
        losses |= self.readout(latent, labels_of(rows)) if self.readout else {}
        penalties = {
            f"label_{name}": Penalty(self.label_weight, (loss * rows["mask"]).sum(dim=1))
            for name, loss in losses.items()
        }
        return BatchPrediction(self.heads(latent), None, penalties)

    def _check_stride(self, rows: InstructionBatch) -> None:
        """A memory that is trained at one stride and played at another would mislead it."""
        if self.transformer.window == 1 or "step" not in rows:
            return
        apart = rows["step"].diff(dim=1)[rows["mask"][:, 1:]]
        if len(apart) and apart[0] != self.stride:
            raise InputError(
                f"The model's stride is {self.stride}, and the datamodule's is {int(apart[0])}. "
                "Make them the same."
            )

    def _embed(self, features: Tensor, condition: Tensor, history: History) -> Tensor:
        embedded = self.embed(features.flatten(2)) + self.condition(condition)[:, None]
        embedded = embedded + self.clicks(history.clicks.to(embedded.dtype))
        normalised: Tensor = self.input_norm(embedded)
        return normalised

    def _condition(self, instruction: Tensor) -> Tensor:
        items, slots = instruction.unbind(dim=-1)
        self.check_items(items)
        condition: Tensor = self.items(items) + self.slots(slots)
        return condition


class MetaLearning(ConditionedVPT):
    """Table 2's "Meta-Learning": an RNN inside ResConnect.

    Args:
        episodic: Meta-train it, in episodes that reassign the ids. The authors' code does not.
        **settings: See `ConditionedVPT`.
    """

    family = "crafting_meta_learning"
    instruction_encoder = encoders.RecurrentEncoder

    def __init__(self, *, episodic: bool = False, **settings: Any) -> None:
        if episodic:
            self.instruction_encoder = EpisodicEncoder
        super().__init__(**settings)


class SelfAttention(ConditionedVPT):
    """Table 2's "Self Attention": a transformer layer inside ResConnect."""

    family = "crafting_self_attention"
    instruction_encoder = encoders.AttentionEncoder


class EquivariantMap(ConditionedVPT):
    """Table 2's "Equivariant Map": position embeddings inside ResConnect.

    This is the authors' variant, which is not equivariant. `Equivariant` is.
    """

    family = "crafting_equivariant_map"
    instruction_encoder = encoders.PositionEncoder


class Equivariant(ConditionedVPT):
    """The map that the paper's equation 8 describes: permuting the ids permutes its output."""

    family = "crafting_equivariant"
    instruction_encoder = EquivariantEncoder


class ObjectHeads(ConditionedVPT):
    """Table 2's "CraftFactory": a head for each place in the instruction."""

    family = "crafting_object_heads"
    instruction_encoder = encoders.ObjectHeadsEncoder
