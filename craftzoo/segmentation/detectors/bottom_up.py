"""The bottom-up methods of the SBD paper's Table 1: clustering, and byte-pair encoding."""

from collections.abc import Sequence
from math import log

import numpy as np
from numpy.typing import NDArray

from craftzoo.segmentation.detector import Signals
from craftzoo.segmentation.detectors.baselines import merging_lengths
from craftzoo.segmentation.detectors.ranking import Ranker, Ranking

_MOST_MERGES = 1024
_MOST_STEPS = 100_000  # to learn the merges from
_BASE = 2**31  # Tokens are below it, so that a pair of them is one number.

Tokens = NDArray[np.int64]


class Agglomerative(Ranker):
    """Merge the neighbours whose features are most alike, as BUDS does (Zhu et al. 2022).

    The distance is Ward's, and the gap is the largest at which two segments still merge.
    """

    needs = ("features",)

    def rank(self, signals: Signals) -> Ranking:
        from scipy.sparse import eye_array
        from sklearn.cluster import ward_tree

        strength, count = np.zeros(signals.length), len(signals.steps)
        if signals.features is not None and count > 1:
            chain = eye_array(count, k=1, format="csr")
            pairs, *_, costs = ward_tree(signals.features, connectivity=chain, return_distance=True)
            firsts, levels = list(range(count)), [0.0] * count
            for (one, other), cost in zip(pairs.tolist(), costs.tolist(), strict=True):
                earlier, later = sorted((firsts[one], firsts[other]))
                firsts.append(earlier)
                levels.append(max(cost, levels[one], levels[other]))  # never below its parts'
                strength[signals.steps[later]] = levels[-1]
        return Ranking(strength, "change")


class BytePairs(Ranker):
    """Merge the commonest pair of neighbouring actions into a token, again and again (Gage 1994).

    A segment is a token. The gap is in nats: pairs merge if they come once in e^gap steps or more.
    When no pair repeats any longer, larger gaps merge the shortest neighbours.

    Attributes:
        letters: The token of each action.
        merges: Each pair, with its rarity, in order. Their tokens follow those of the letters.
        rarest: The rarity of a pair that was seen once.
    """

    needs = ("actions",)

    def fit(self, sample: Sequence[Signals]) -> None:
        seen = sorted({action for signals in sample for action in _actions(signals)})
        self.letters = {action: token for token, action in enumerate(seen)}
        parts = [part for signals in sample for part in (self._spell(signals), [-1])]
        tokens = np.concatenate([[-1], *parts])[:_MOST_STEPS]
        steps, merges = len(tokens), list[tuple[int, float]]()
        while len(merges) < _MOST_MERGES:
            known = (tokens[:-1] >= 0) & (tokens[1:] >= 0)
            pairs, counts = np.unique(_pairs(tokens)[known], return_counts=True)
            if counts.max(initial=0) < 2:
                break
            pair = int(pairs[counts.argmax()])
            tokens, _ = _merge(tokens, pair, len(seen) + len(merges))
            earlier = merges[-1][1] if merges else 0.0
            merges.append((pair, max(log(steps / counts.max()), earlier + 1e-4)))
        self.merges, self.rarest = merges, max([log(steps), *(rarity for _, rarity in merges)])

    def rank(self, signals: Signals) -> Ranking:
        tokens, firsts = self._spell(signals), np.arange(signals.length)
        strength = np.zeros(signals.length)
        for token, (pair, rarity) in enumerate(self.merges, start=len(self.letters)):
            tokens, gone = _merge(tokens, pair, token)
            if len(gone):
                strength[firsts[gone]], firsts = rarity, np.delete(firsts, gone)
        lengths = merging_lengths([*firsts.tolist(), signals.length])
        strength[firsts[1:]] = self.rarest + lengths[firsts[1:]] ** 0.5
        return Ranking(strength, "change")

    def _spell(self, signals: Signals) -> Tokens:
        return np.array([self.letters.get(action, -1) for action in _actions(signals)], np.int64)


def _actions(signals: Signals) -> list[tuple[int, ...]]:
    return list(zip(*(indices.tolist() for indices in signals.actions.values()), strict=True))


def _pairs(tokens: Tokens) -> Tokens:
    return (tokens[:-1] + 1) * _BASE + tokens[1:] + 1


def _merge(tokens: Tokens, pair: int, token: int) -> tuple[Tokens, NDArray[np.int64]]:
    """Put `token` in place of each `pair`, from the left. Also returns the places that went."""
    found = np.flatnonzero(_pairs(tokens) == pair)
    if not len(found):
        return tokens, found
    run_starts = np.maximum.accumulate(found * (np.diff(found, prepend=-2) > 1))
    found = found[(found - run_starts) % 2 == 0]  # In a run of one token, pairs overlap.
    tokens = tokens.copy()
    tokens[found] = token
    return np.delete(tokens, found + 1), found + 1
