"""The `Detector` of `sbd-plus`."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from craftzoo.actions.space import ActionSpace
from craftzoo.segmentation.detector import Signals
from craftzoo.segmentation.detectors.plus.indicators import KINDS, Indicators, picture_change
from craftzoo.segmentation.detectors.ranking import Ranker, Ranking, usual_length
from craftzoo.segmentation.events import boundary_frames

if TYPE_CHECKING:  # Plain video does not wait for Numba to load.
    from craftzoo.segmentation.detectors.plus.ensemble import Ensemble

_REASONS = {"surprise": "surprise", "pauses": "pause", "menus": "menu", "events": "event"}


class SBDPlus(Ranker):
    """Cut where hidden Markov models of the corpus's skills find a boundary likely.

    A frame's strength is -log of the probability that it is no boundary. Without `mean_length`,
    a skill is taken to last 3 seconds, or the mean distance between events if that is less.
    """

    uses = ("predictor", "actions", "events", "features")
    default_gap = 0.69  # as likely as not
    reads_mean_length = True

    def fit(self, sample: Sequence[Signals]) -> None:
        games: dict[ActionSpace, list[Signals]] = {}
        for signals in sample:
            if signals.action_space and signals.length:
                games.setdefault(signals.action_space, []).append(signals)
        self.ensembles: dict[ActionSpace, Ensemble] = {}
        for space, played in games.items():
            from craftzoo.segmentation.detectors.plus import ensemble

            indicators, events = self._indicators(played), self.settings.events
            self.ensembles[space] = ensemble.Ensemble.learn(played, indicators, events)
        videos = [signals for signals in sample if not signals.action_space]
        self.indicators, self.has_videos = self._indicators(videos or sample), bool(videos)

    def _indicators(self, sample: Sequence[Signals]) -> Indicators:
        length = usual_length([signals.fps for signals in sample])
        if self.settings.events and (marks := sum(len(boundary_frames(s.events)) for s in sample)):
            length = min(length, sum(s.length for s in sample) / (marks + len(sample)))
        return Indicators.learn(sample, max(self.settings.mean_length or length, 1.5))

    def findings(self) -> dict[str, Any]:
        games: dict[str, Any] = {}
        for number, (space, learnt) in enumerate(self.ensembles.items(), start=1):
            name = f"{space.name} ({number})" if space.name in games else space.name
            games[name] = learnt.findings()
        notes = {name: _in_words(found) for name, found in games.items()}
        if self.has_videos:
            notes["no log"] = "Videos without a log are cut where the picture changes."
        return {"games": games, "notes": notes}

    def rank(self, signals: Signals) -> Ranking:
        ensemble = signals.action_space and self.ensembles.get(signals.action_space)
        if not ensemble:
            strength = np.log1p(
                picture_change(signals, self.indicators.length) / self.indicators.changed
            )
            events = np.flatnonzero(self.indicators.find(signals, self.settings.events)[0]).tolist()
            strength[events] += 1
            return Ranking(strength, "change", dict.fromkeys(events, "event"))
        found = ensemble.indicators.find(signals, self.settings.events)
        reasons: dict[int, str] = {}
        for kind, reason in _REASONS.items():
            reasons |= dict.fromkeys(np.flatnonzero(found[KINDS.index(kind)]).tolist(), reason)
        return Ranking(-np.log1p(-0.9999 * ensemble.boundaries(signals, found)), "change", reasons)


def _in_words(found: Mapping[str, Any]) -> str:
    basis = (
        "a cycle of actions that repeats" if found["cyclic"] >= 0.5 else "changes in the actions"
    )
    shares = ", ".join(f"{kind} {share:.0%}" for kind, share in found["precision"].items())
    also = f" Other signs of a boundary, and how often the actions confirm them: {shares}."
    return f"Cuts are based on {basis}.{also if shares else ''}"
