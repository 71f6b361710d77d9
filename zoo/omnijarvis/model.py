"""OmniJARVIS's second stage: next-token prediction of thoughts and behaviours."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import islice
from typing import Any, NamedTuple, NoReturn, Self

import torch
from torch import Tensor
from torch.nn import functional

from craftzoo.actions import ActionSpace
from craftzoo.batches import TurnBatch
from craftzoo.errors import InputError
from craftzoo.recordings.resize import Image
from craftzoo.segmentation.words.narration import Narrator
from craftzoo.zoo.attached import check_attachable, frozen
from craftzoo.zoo.groot import GROOT
from craftzoo.zoo.layers.encoder import FrameEncoder
from craftzoo.zoo.layers.settings import build_component, check_at_least
from craftzoo.zoo.metrics import Ratio
from craftzoo.zoo.model import Model, Objective
from craftzoo.zoo.omnijarvis.building import new_writer, rebuilt_writer
from craftzoo.zoo.omnijarvis.layout import Turn
from craftzoo.zoo.omnijarvis.writer import Writer


class Context(NamedTuple):
    """The model's input for one episode.

    Attributes:
        instruction: Token ids, from `OmniJARVIS.read`.
        events: What happened before the first of `frames`, in order. The memory is made from it.
        frames: The frame `(H, W, 3)` of each of `turns`, and then the present one.
        turns: The turns that the model has already written.
    """

    instruction: Sequence[int]
    events: Sequence[str]
    frames: Sequence[Image]
    turns: Sequence[Turn] = ()


class OmniJARVIS(Model):
    """Reads an instruction, a memory and frames, and writes a thought and a behaviour for each.

    A behaviour is a code of the FSQ-GROOT that it holds, frozen, as `behaviours`. That model
    labels the segments in training, gives the frames' features, and carries out codes in play.

    Args:
        pretrained: The Hub id or folder of a causal language model, which starts a new fit.
        language: In place of `pretrained`: the `model_type` and settings of a `transformers`
            config, for random weights. By default, a Llama of two layers and width 64.
        tokenizer: The settings of such a model's word tokenizer. `tokens` is the vocabulary's size.
        observer: The visual projector, from a frame's features to tokens: `cells` or `rings`.
        text: How events are worded. See `Narrator`.
        turns: The most turns in a sequence. The next sequence starts with a new memory text.
        horizon: The most steps that one behaviour lasts.
        until_event: Whether, in play, an event ends it sooner.
        thought_length: The most tokens in a thought.
        temperature: What the logits are divided by in play, unless another is asked for.
        parts: The settings of its submodels. `attach` and the first fit fill them in.
        **training: The training settings. See `Model`.
    """

    family = "omnijarvis"
    datamodule_class = "craftzoo.datamodules.TurnDataModule"
    batch_keys = ("turns",)

    def __init__(
        self,
        *,
        pretrained: str | None = None,
        language: dict[str, Any] | None = None,
        tokenizer: dict[str, Any] | None = None,
        observer: dict[str, Any] | None = None,
        text: dict[str, Any] | None = None,
        turns: int = 8,
        horizon: int = 128,
        until_event: bool = True,
        thought_length: int = 24,
        temperature: float = 1.0,
        parts: dict[str, Any] | None = None,
        **training: Any,
    ) -> None:
        super().__init__(**training)
        check_at_least(1, turns=turns, horizon=horizon)
        check_at_least(0, thought_length=thought_length)
        if pretrained and language:
            raise InputError("A pretrained model has its own sizes. Set `model.language=None`.")
        self.turns, self.horizon, self.until_event = turns, horizon, until_event
        self.thought_length, self.temperature = thought_length, check_temperature(temperature)
        self.narrator = build_component("text", {"event": Narrator}, text)
        self.behaviours: GROOT | None = None
        self.writer: Writer | None = None
        self._build(parts or {})

    @property
    def architecture(self) -> dict[str, Any]:
        return {name: value for name, value in super().architecture.items() if name != "parts"}

    @property
    def policy(self) -> GROOT:
        """The FSQ-GROOT in `behaviours`. Raises `InputError` if none is attached."""
        if self.behaviours is None:
            raise InputError(
                "OmniJARVIS needs a behaviour tokenizer. Give a GROOT that was trained with "
                "`model.levels` as `init_from`, or to `attach`."
            )
        return self.behaviours

    @property
    def action_space(self) -> ActionSpace:
        return self.policy.action_space

    @property
    def encoder(self) -> FrameEncoder:
        return self.policy.encoder

    @property
    def clip_length(self) -> int:
        return self.policy.clip_length

    @property
    def turn_length(self) -> int:
        """The most tokens that it writes for a frame."""
        return self.thought_length + 1 + len(self.policy.levels)

    def attach(self, source: Model) -> None:
        """Copy in an FSQ-GROOT as the behaviour tokenizer, or all of another OmniJARVIS."""
        if isinstance(source, OmniJARVIS):
            self._build(source.hparams["parts"] or {})
            self.load_state_dict(source.state_dict())
        elif isinstance(source, GROOT) and source.levels:
            check_attachable(source)
            self._build({"behaviours": source.architecture})
            self.policy.load_state_dict(source.state_dict())
        else:
            raise InputError("OmniJARVIS starts from a GROOT that was trained with `model.levels`.")
        self.to(self.device)

    def resume_from(self, earlier: Model) -> None:
        self.attach(earlier)

    def read(self, instruction: str) -> list[int]:
        """An instruction's token ids."""
        if not instruction.strip():
            raise InputError("The instruction is empty. Say what to do, such as 'collect wood'.")
        return self._writer.tokenizer.split([instruction])[0]

    def spell(self, thought: Sequence[int]) -> str:
        """The text of a thought's token ids."""
        return self._writer.tokenizer.join(thought)

    @torch.no_grad()
    def decide(
        self,
        contexts: Sequence[Context],
        *,
        draws: Tensor | None = None,
        temperature: float | None = None,
    ) -> list[Turn]:
        """The next turn of each of B episodes. `policy.decode_code` makes a goal of its digits.

        Args:
            contexts: The episodes.
            draws: `(B, turn_length)` uniform numbers to sample by. By default, PyTorch's.
            temperature: At 0 it takes the likeliest tokens. By default, its own.
        """
        writer, sequences = self._writer, []
        for instruction, events, frames, turns in contexts:
            if len(frames) != len(turns) + 1:
                raise InputError(f"A context of {len(turns)} turns needs {len(turns) + 1} frames.")
            memory = self._split(self.narrator.memory(self._known(events)))
            seen = [writer.layout.observation] * writer.layout.views
            sequences.append(writer.layout.sequence(instruction, memory, turns) + seen)
        images = torch.stack([torch.tensor(f) for context in contexts for f in context.frames])
        return writer.write(
            sequences,
            self._grids(images),
            torch.rand(len(contexts), self.turn_length) if draws is None else draws,
            self.temperature if temperature is None else check_temperature(temperature),
        )

    def objective(self, phase: str, batch: TurnBatch) -> Objective:
        """Cross-entropy for each token of the thoughts and behaviours."""
        writer, layout = self._writer, self._writer.layout
        with torch.no_grad():
            codes = self.policy.infer_code(self.policy.prepare(batch["clip"]), batch["clip_mask"])
        thoughts = (self._split(text)[: self.thought_length] for text in batch["thoughts"])
        turns = map(Turn, thoughts, codes.digits.tolist())
        rows = zip(batch["instructions"], batch["memories"], batch["turns"].tolist(), strict=True)
        sequences = [
            layout.sequence(self._split(instruction), self._split(memory), [*islice(turns, count)])
            for instruction, memory, count in rows
        ]
        logits, targets, row = writer(sequences, self._grids(batch["frames"]))
        losses = functional.cross_entropy(logits, targets, reduction="none")
        right, counted = logits.argmax(dim=1) == targets, batch["counted"][row]
        total, digit = losses.where(counted, 0.0).sum(), targets > layout.behaviour
        ratios: dict[str, Ratio] = {"loss": (total, counted.sum())}
        for name, among in (("thought", counted & ~digit), ("behaviour", counted & digit)):
            ratios[f"loss_{name}"] = losses.where(among, 0.0).sum(), among.sum()
            ratios[f"accuracy_{name}"] = (right & among).sum(), among.sum()
        frames = (batch["turns"] * batch["counted"]).sum()
        return Objective(total / counted.sum().clamp(min=1), ratios, frames)

    def setup(self, stage: str) -> None:
        super().setup(stage)
        events = getattr(getattr(self.trainer, "datamodule", None), "events", None)
        if events is None:
            raise InputError("OmniJARVIS learns from turns. Use the datamodule TurnDataModule.")
        new = self.writer is None
        if new:
            self.writer, parts = new_writer(self.hparams, self.policy)
            self.hparams["parts"] = self.hparams["parts"] | parts
        if new or stage == "fit":
            self._writer.tokenizer.learn(self.narrator.texts(events))

    def predict_step(self, batch: TurnBatch, batch_idx: int) -> NoReturn:
        raise InputError("OmniJARVIS predicts no actions. Score it with `craftzoo test`.")

    def train(self, mode: bool = True) -> Self:
        super().train(mode)
        if self.behaviours is not None:
            self.behaviours.eval()
        return self

    @property
    def _writer(self) -> Writer:
        if self.writer is None:
            raise InputError("This OmniJARVIS has no language model yet. Fit it first.")
        return self.writer

    def _split(self, text: str) -> list[int]:
        return self._writer.tokenizer.split([text])[0] if text else []

    def _known(self, events: Iterable[str]) -> list[str]:
        """Drop events that the tokenizer has no words for, because no recording had them."""
        unknown = self._writer.tokenizer.unknown
        return [e for e in dict.fromkeys(events) if not unknown([self.narrator.memory([e])])]

    @torch.no_grad()
    def _grids(self, frames: Tensor) -> Tensor:
        features: Tensor = self.encoder(self.policy.prepare(frames[None])[0])
        return features if features.ndim == 4 else features[..., None, None]

    def _build(self, parts: Mapping[str, Any]) -> None:
        """Build the submodels that `parts` describes, with random weights."""
        self.hparams["parts"] = dict(parts) or None
        self.behaviours = frozen(GROOT, parts["behaviours"]) if parts else None
        self.writer = rebuilt_writer(parts, self.policy) if "language" in parts else None


def check_temperature(temperature: float) -> float:
    """Unlike the temperature of action heads, this one may be 0, for greedy decoding."""
    check_at_least(0, temperature=temperature)
    return temperature
