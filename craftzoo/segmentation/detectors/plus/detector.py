"""`sbd-plus` behind the detector seam."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from craftzoo.actions.space import ActionSpace
from craftzoo.segmentation.detector import Signals
from craftzoo.segmentation.detectors.plus.clues import KINDS, Clues, picture_change
from craftzoo.segmentation.detectors.ranking import Ranker, Ranking, usual_length
from craftzoo.segmentation.events import boundary_frames

if TYPE_CHECKING:  # Plain video does not wait for Numba to load.
    from craftzoo.segmentation.detectors.plus.committee import Committee

_REASONS = {"surprise": "surprise", "pauses": "pause", "menus": "menu", "events": "event"}


@dataclass(frozen=True, kw_only=True)
class SBDPlus(Ranker):
    """Cut where a boundary is likely. The strength is -log of the chance that there is none.

    Attributes:
        length: The skills' mean length. By default, the distance between events, if that is less
            than the usual length.
        events: Whether events are evidence.
        committees: What was learnt of each game, by its action space.
    """

    length: float | None = None
    events: bool = True
    clues: Clues | None = None
    committees: Mapping[ActionSpace, "Committee"] = field(default_factory=dict)
    gap = 0.69  # as likely as not
    learns = True

    def learn(self, sample: Sequence[Signals]) -> Self:
        games: dict[ActionSpace, list[Signals]] = {}
        for signals in sample:
            if signals.action_space and signals.length:
                games.setdefault(signals.action_space, []).append(signals)
        committees = {}
        for space, played in games.items():
            from craftzoo.segmentation.detectors.plus.committee import Committee

            committees[space] = Committee.learn(played, self._clues(played), self.events)
        videos = [signals for signals in sample if not signals.action_space]
        return replace(self, clues=self._clues(videos or sample), committees=committees)

    def _clues(self, sample: Sequence[Signals]) -> Clues:
        length = usual_length(sample)
        if self.events and (marks := sum(len(boundary_frames(s.events)) for s in sample)):
            length = min(length, sum(s.length for s in sample) / (marks + len(sample)))
        return Clues.learn(sample, max(self.length or length, 1.5))

    def findings(self) -> dict[str, Any]:
        games: dict[str, Any] = {}
        for number, (space, learnt) in enumerate(self.committees.items(), start=1):
            name = f"{space.name} ({number})" if space.name in games else space.name
            games[name] = learnt.findings()
        return {"games": games}

    def rank(self, signals: Signals) -> Ranking:
        committee = signals.action_space and self.committees.get(signals.action_space)
        if not committee:
            assert self.clues
            strength = np.log1p(picture_change(signals, self.clues.length) / self.clues.changed)
            events = np.flatnonzero(self.clues.find(signals, self.events)[0]).tolist()
            strength[events] += 1
            return Ranking(strength, "change", dict.fromkeys(events, "event"))
        found = committee.clues.find(signals, self.events)
        reasons: dict[int, str] = {}
        for kind, reason in _REASONS.items():
            reasons |= dict.fromkeys(np.flatnonzero(found[KINDS.index(kind)]).tolist(), reason)
        return Ranking(-np.log1p(-0.9999 * committee.boundaries(signals, found)), "change", reasons)
