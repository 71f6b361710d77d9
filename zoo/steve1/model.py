"""The STEVE-1 policy."""

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, Self, cast

import torch
from torch import Tensor, nn

from craftzoo.errors import InputError
from craftzoo.recordings.observations import Observations, ObservationSpace
from craftzoo.zoo.attached import check_attachable, frozen
from craftzoo.zoo.layers.heads import ActionDistribution, check_temperature, mixture_of
from craftzoo.zoo.layers.linear import LinearUnit
from craftzoo.zoo.layers.readout import Readout
from craftzoo.zoo.layers.settings import build_component, check_at_least
from craftzoo.zoo.layers.transformer_xl import Memory
from craftzoo.zoo.mineclip import MineCLIP, Prior
from craftzoo.zoo.model import Model
from craftzoo.zoo.policy import Prediction, check_guidance
from craftzoo.zoo.vpt import VPT


class STEVE1(VPT):
    """VPT with a goal, a MineCLIP video feature, added to the embedding of every frame.

    An all-zero goal means none. The goal's layers start at zero, so a policy that is given VPT's
    weights acts as that VPT until it is trained.

    Args:
        goal_width: The length of a goal.
        film: Adds convolutions over the encoder's grid that the goal modulates (FiLM). Give their
            `channels`, output `features` and `focus`. The published model has none.
        freeze_encoder: Whether the encoder's weights stay fixed in training.
        guidance: The scale of guidance to play with, unless another is asked for.
        play_temperature: Below 1, the likelier actions are sampled more often in play.
        mineclip: The settings of the MineCLIP that it holds. `attach` fills them in.
        prior: The settings of the prior that it holds.
        embedded_by: The fingerprint of the MineCLIP that made its goals. A fit fills it in.
        **settings: The sizes and the training settings. See `VPT`.
    """

    family = "steve1"
    takes_goal = takes_text = True
    datamodule_class = "craftzoo.datamodules.GoalDataModule"
    batch_keys = ("goal", *VPT.batch_keys)
    attached_families: ClassVar[Mapping[str, str]] = {
        "mineclip": "mineclip",
        "prior": "steve1_prior",
    }

    def __init__(
        self,
        *,
        goal_width: int = 512,
        film: dict[str, Any] | None = None,
        freeze_encoder: bool = False,
        guidance: float = 6.0,
        play_temperature: float = 1.0,
        mineclip: dict[str, Any] | None = None,
        prior: dict[str, Any] | None = None,
        embedded_by: str | None = None,
        **settings: Any,
    ) -> None:
        super().__init__(**settings)
        check_at_least(1, goal_width=goal_width)
        self.goal_width, self.guidance = goal_width, check_guidance(guidance)
        self.play_temperature = check_temperature(play_temperature)
        self.encoder.requires_grad_(not freeze_encoder)
        width = self.embed.layer.out_features
        self.film: Readout | None = None
        if film is not None:
            kinds = {"STEVE-1": _film}
            self.film = build_component("film", kinds, film, self.encoder.shape, goal_width)
            self.embed = LinearUnit(self.film.dense.out_features, width)
        self.goal = nn.Linear(goal_width, width)
        _zero(self.goal)
        self.mineclip: MineCLIP | None = None
        self.prior: Prior | None = None
        self._hold(
            mineclip=None if mineclip is None else frozen(MineCLIP, mineclip),
            prior=None if prior is None else frozen(Prior, prior),
        )

    @property
    def architecture(self) -> dict[str, Any]:
        """Its own settings, without those of the attached models."""
        own = super().architecture
        return {name: own[name] for name in own if name not in self.attached_families}

    @property
    def goal_observations(self) -> ObservationSpace:
        return (self.mineclip or self).encoder.observations

    def attach(self, *, mineclip: MineCLIP | None = None, prior: Prior | None = None) -> None:
        """Attach the models that `encode_goal` needs. They are frozen, and saved with it."""
        self._hold(mineclip=mineclip, prior=prior)
        self._check_same_mineclip()

    def resume_from(self, earlier: Model) -> None:
        before = cast(STEVE1, earlier)
        self.attach(mineclip=self.mineclip or before.mineclip, prior=self.prior or before.prior)

    def setup(self, stage: str) -> None:
        super().setup(stage)
        self._check_same_mineclip()

    def _check_same_mineclip(self) -> None:
        """Refuse to mix MineCLIPs. Goals from another one have the right shape but mean nothing."""
        learnt = {"policy": self.hparams["embedded_by"]}
        learnt["prior"] = self.prior and self.prior.hparams["embedded_by"]
        keys = {role: key for role, key in learnt.items() if key}  # Published weights have none.
        if keys and self.mineclip is not None:
            keys["MineCLIP"] = self.mineclip.fingerprint()
        if len(set(keys.values())) > 1:
            found = ", ".join(f"the {role} has {key[:8]}" for role, key in keys.items())
            raise InputError(
                f"STEVE-1's models come from different MineCLIPs ({found}). Give the "
                "`mineclip` and the `prior` that it was trained with."
            )

    def _hold(self, *, mineclip: MineCLIP | None, prior: Prior | None) -> None:
        for role, attached in (("mineclip", mineclip), ("prior", prior)):
            if attached is None:
                continue
            check_attachable(attached)
            if attached.width != self.goal_width:
                raise InputError(
                    f"The {role} makes goals of {attached.width} numbers, and this STEVE-1 takes "
                    f"{self.goal_width}. Give the one that it was trained with."
                )
            setattr(self, role, attached.requires_grad_(False).eval().to(self.device))
            self.hparams[role] = attached.architecture

    def train(self, mode: bool = True) -> Self:
        super().train(mode)
        for attached in filter(None, (self.mineclip, self.prior)):
            attached.eval()
        return self

    def encode_goal(
        self,
        *,
        video: Observations = None,
        text: Sequence[str] | Tensor | None = None,
        generator: torch.Generator | None = None,
    ) -> Tensor:
        """The goal of each clip or of each text, `(B, G)`.

        Args:
            video: `(B, T, H, W, 3)` uint8 RGB, of any size. MineCLIP sees its last frames, so end
                it on the frame that shows the result.
            text: B instructions, or their token ids. The prior turns them into video features.
                A MineCLIP that knows only its captions' words reads the nearest caption instead.
            generator: Draws the prior's latent, as the paper does. Without one, it is zero.
        """
        if (video is None) == (text is None):
            raise InputError("Give encode_goal either a video or text.")
        needed = {"mineclip": self.mineclip} | ({} if text is None else {"prior": self.prior})
        if missing := [role for role, attached in needed.items() if attached is None]:
            raise InputError(
                f"This STEVE-1 cannot read {'a video' if text is None else 'text'}: it holds no "
                f"{' and no '.join(missing)}. Give what it was trained with, as "
                f"{' and '.join(f'`{role}`' for role in missing)}, when you load it."
            )
        mineclip, prior = cast(MineCLIP, self.mineclip), cast(Prior, self.prior)
        if text is None:
            return mineclip.encode_video(video)
        texts = [text] if isinstance(text, str) else text
        in_words = isinstance(texts, Sequence) and all(isinstance(one, str) for one in texts)
        features = mineclip.encode_text(mineclip.as_captions([*texts]) if in_words else texts)
        return prior.sample(features, generator=generator, deterministic=generator is None)

    def knows(self, text: str) -> bool:
        return self.mineclip is None or self.mineclip.knows(text)

    def predict(
        self,
        features: Tensor,
        first: Tensor | None = None,
        memory: Memory | None = None,
        goal: Tensor | None = None,
    ) -> Prediction:
        """As `Policy.predict`. The goal may also differ from step to step, `(B, T, G)`."""
        goals, seen = self._each_step(goal, features), features
        if self.film is not None:
            seen = self.film(features.flatten(0, 1), goals.flatten(0, 1))
            seen = seen.unflatten(0, goals.shape[:2])
        embedded = self.input_norm(self.embed(seen.flatten(2)) + self.goal(goals))
        latent, memory = self.transformer(embedded, first, memory)
        return Prediction(self.heads(latent, features), latent, memory)

    def guided(
        self,
        frames: Observations,
        first: Tensor | None = None,
        memory: Memory | None = None,
        *,
        goal: Tensor,
        scale: float,
    ) -> Prediction:
        """Push each head away from what it would do with no goal (Ho and Salimans 2022).

        The scores are `(1 + scale) * with_goal - scale * without`, normalised. Frames are encoded
        once. Both streams then run in one batch, so the memory has 2B rows: first those with the
        goal, which also give the latent.
        """
        check_guidance(scale)
        features = self.encoder(self.prepare(frames))
        goals = self._each_step(goal, features)
        log_probs, latent, memory = self.predict(
            torch.cat([features, features]),
            None if first is None else torch.cat([first, first]),
            memory,
            torch.cat([goals, torch.zeros_like(goals)]),
        )
        rows = len(features)
        scores = {
            head: ((1 + scale) * both[:rows] - scale * both[rows:]).log_softmax(dim=-1)
            for head, both in log_probs.items()
        }
        both = mixture_of(log_probs)
        numbers = both and both[:rows].guided(both[rows:], scale)
        return Prediction(ActionDistribution.of(scores, numbers), latent[:rows], memory)

    def _each_step(self, goal: Tensor | None, features: Tensor) -> Tensor:
        """`goal` as `(B, T, G)`."""
        shape = (rows, steps, width) = (*features.shape[:2], self.goal_width)
        if goal is None:
            return self.goal.weight.new_zeros(shape)
        goal = torch.as_tensor(goal)
        if goal.shape not in (shape, (rows, width), (1, width)):
            raise InputError(
                f"STEVE-1 needs a goal of shape {(rows, width)} or {(rows, steps, width)}, not "
                f"{tuple(goal.shape)}. Make one with encode_goal."
            )
        return (goal if goal.ndim == 3 else goal[:, None]).to(self.goal.weight).expand(shape)


def _film(
    shape: tuple[int, ...],
    goal_width: int,
    *,
    features: int = 128,
    channels: Sequence[int] = (32,),
    focus: Sequence[int] | None = None,
) -> Readout:
    if len(shape) != 3:
        raise InputError(
            "`film` needs an encoder that gives a grid, such as patch with no features."
        )
    readout = Readout(shape, features, goal_width, channels=channels, focus=focus)
    _zero(readout.films, readout.shift)
    return readout


def _zero(*layers: nn.Module) -> None:
    for weight in nn.ModuleList(layers).parameters():
        nn.init.zeros_(weight)
