"""The `Detector` of `sbd-plus`."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from craftzoo.errors import InputError
from craftzoo.segmentation.detector import Cut, Detection, Detector, Signals
from craftzoo.segmentation.detectors.ranking import Floats, choose

if TYPE_CHECKING:  # Listing the methods does not wait for Numba to load.
    from craftzoo.segmentation.detectors.plus.model import Model
    from craftzoo.segmentation.examples.learning import Learnt

_IN_WORDS = {
    "change": "changes in the behaviour",
    "event": "events",
    "menu": "menus",
    "action": "actions that are done on the spot",
    "pause": "pauses between movements",
    "scene": "changes of scene",
    "surprise": "the predictor's surprise",
}


class SBDPlus(Detector):
    """Cut where the behaviour changes, or where a cue that suits the corpus ends a skill.

    It needs no labels and no length, and learns from marked recordings if it is given some. The gap
    is the cost of a cut, as a multiple of the cost that it learnt.

    Attributes:
        models: What it learnt without labels, for each `layout` of signals.
        learnt: What it learnt from examples, for each `layout` that has any.
        is_frozen: Whether these were read from a file, and are used as they are.
    """

    uses = ("predictor", "actions", "events", "state", "motion", "features", "labels")
    has_gap = True
    default_gap = 1.0
    reads_mean_length = True
    is_frozen = False

    @property
    def learns(self) -> bool:
        return not self.is_frozen

    def fit(self, sample: Sequence[Signals]) -> None:
        alike = defaultdict(list)
        for signals in (signals for signals in sample if signals.length > 1):
            alike[layout(signals)].append(signals)
        self.models: dict[str, Model] = {key: self._fit_model(some) for key, some in alike.items()}
        self.learnt: dict[str, Learnt] = {}
        for key, some in alike.items():
            if marked := [signals for signals in some if signals.labels]:
                from craftzoo.segmentation.examples import learning

                self.learnt[key] = learning.Learnt.fit(self.models[key], marked)

    def findings(self) -> dict[str, Any]:
        found = [vars(model.weights) for model in self.models.values()]
        examples, notes = [learnt.scores for learnt in self.learnt.values()], {}
        for number, (key, model) in enumerate(self.models.items(), start=1):
            suffix, learnt = f" ({number})" * (number > 1), self.learnt.get(key)
            if not (learnt and learnt.trees):
                notes[f"cuts{suffix}"] = _weights_in_words(vars(model.weights))
            if learnt:
                earlier = "From the earlier run. " * self.is_frozen
                notes[f"examples{suffix}"] = earlier + _scores_in_words(learnt.scores)
            if len(self.models) > 1:
                notes[f"signals{suffix}"] = key
        return {"weights": found, "notes": notes} | ({"examples": examples} if examples else {})

    def warnings(self, signals: Signals) -> list[str]:
        if self.learnt and signals.length > 1 and layout(signals) not in self.learnt:
            return [f"{signals.name}: no example has the same signals, so it was cut without any."]
        return []

    def detect(self, signals: Signals) -> Detection:
        return self.prepare(signals)(self.gap_in_use)

    def prepare(self, signals: Signals) -> Callable[[float], Detection]:
        if signals.length < 2:
            return lambda gap: Detection([], signals.length, signals.events)
        key = layout(signals)
        if self.is_frozen and key not in self.models:
            raise InputError(
                f"it has {key}, and `learnt` is for recordings with {' or '.join(self.models)}. "
                "Give `examples` of this kind."
            )
        model, learnt = self.models.get(key) or self._fit_model([signals]), self.learnt.get(key)
        if self.is_frozen and (difference := model.difference(signals)):
            raise InputError(
                f"unlike the recordings that `learnt` comes from, it has {difference}. Convert it, "
                "or give `examples` of this kind."
            )
        evidence = model.evidence(signals)
        limits = self.settings.min_length, self.settings.max_length
        ranked = learnt.strength(model, signals, evidence) if learnt and learnt.trees else None
        unit = learnt.threshold if learnt else 1.0

        def detect(gap: float) -> Detection:
            if ranked is None:
                cuts, strength = evidence.cut(gap * unit, *limits)
                strength = strength.clip(min=0) / unit
            else:
                cuts, strength = _strongest(ranked, gap, *limits), ranked
            trace = np.column_stack([strength, np.full_like(strength, gap)]).astype(np.float32)
            if not learnt:
                return Detection(cuts, signals.length, signals.events, trace)
            cuts = learnt.keep_marked(cuts, signals)
            names = [*learnt.name(model, signals, evidence, cuts), *signals.labels]
            return Detection(
                cuts, signals.length, signals.events, trace, names, bool(signals.labels)
            )

        return detect

    def _fit_model(self, sample: Sequence[Signals]) -> "Model":
        from craftzoo.segmentation.detectors.plus.model import Model

        return Model.fit(sample, self.settings.mean_length, self.settings.events)


def layout(signals: Signals) -> str:
    """The signals that a recording has, in words. Those that share them are described alike."""
    space, parts = signals.action_space, []
    if space:
        heads = (f"{head}: {space.heads.get(head, 'number')}" for head in space.names)
        game = f" of {space.name}" * bool(space.heads)  # A choice's number means nothing elsewhere.
        parts.append(f"the actions{game} ({', '.join(heads)})")
    if signals.state is not None:
        parts.append(f"the state ({', '.join(signals.state_names) or signals.state.shape[1]})")
    if signals.motion is not None:
        parts.append("a video")
    if signals.features is not None and len(signals.steps):
        parts.append(f"{signals.features.shape[1]} features")
    return " and ".join(parts) or "no signals"


def _strongest(
    strength: Floats, gap: float, shortest: int | None, longest: int | None
) -> list[Cut]:
    gains = np.where(strength > 0, strength - gap, -gap - 1e-9)
    return [
        Cut(f, "examples" if gains[f] >= 0 else "length", None, 0.5 + 0.5 * np.tanh(gains[f]))
        for f in choose(gains, shortest, longest)
    ]


def _weights_in_words(weights: Mapping[str, Any]) -> str:
    leader, every = weights["leader"], "every second one of the " * weights["alternates"]
    others = [
        f"{_IN_WORDS[kind]} {weight:.0%}"
        for kind, weight in weights["cues"].items()
        if kind != leader and weight >= 0.1
    ]
    also = f" Other cues, and their estimated precision: {', '.join(others)}." * bool(others)
    return f"Based on {every}{_IN_WORDS[leader]}.{also}"


def _scores_in_words(scores: Mapping[str, Any]) -> str:
    used = "The cuts without examples are" if scores["used"] == "no examples" else "The former is"
    text = (
        f"On {scores['boundaries']:,} held-out boundaries, F1 is {scores['f1']:.2f} when learning "
        f"from the others, and {scores['f1_without']:.2f} without examples (within "
        f"{scores['tolerance']} frames). {used} used."
    )
    accuracy = scores.get("name_accuracy")
    return text if accuracy is None else f"{text} Held-out names are {accuracy:.0%} right."
