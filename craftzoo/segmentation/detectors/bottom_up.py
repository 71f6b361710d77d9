"""The bottom-up methods of the SBD paper's Table 1: clustering, and byte-pair encoding."""

import heapq
from collections.abc import Sequence
from math import log, sqrt
from typing import Any

import numpy as np
from numpy.typing import NDArray

from craftzoo.segmentation.detector import Signals
from craftzoo.segmentation.detectors.baselines import merging_lengths
from craftzoo.segmentation.detectors.ranking import Floats, Ranker, Ranking
from craftzoo.segmentation.detectors.rows import continuous_actions, feature_rows

_MOST_MERGES = 1024
_MOST_STEPS = 100_000  # to learn the merges from
_CODES = 16  # for continuous actions
_BASE = 2**31  # Tokens are below it, so that a pair of them is one number.

Tokens = NDArray[np.int64]


class Agglomerative(Ranker):
    """Merge the neighbours whose features are most alike, as BUDS does (Zhu et al. 2022).

    The distance is Ward's, and the gap is the largest at which two segments still merge.
    """

    needs = ("features",)

    def rank(self, signals: Signals) -> Ranking:
        (features, frames), strength = feature_rows(signals), np.zeros(signals.length)
        strength[frames] = ward_levels(features)
        return Ranking(strength, "change")


def ward_levels(rows: NDArray[np.floating[Any]]) -> Floats:
    """The distance at which each row's cluster joins the one before it, and 0 for the first.

    scikit-learn's `ward_tree` gives the same on a chain, but takes quadratic time.
    """
    count, sums = len(rows), rows.astype(np.float64)
    # A cluster goes by its first row. The queue holds each pair's edges, to tell if it is stale.
    after, before = list(range(1, count + 1)), list(range(-1, count))
    ages, heights, levels = list(range(count)), [0.0] * count, np.zeros(count)

    def pair(edge: int) -> tuple[float, int, int, int, int, int]:
        start, stop = before[edge], after[edge]
        left, right = edge - start, stop - edge
        apart = sums[start] / left - sums[edge] / right
        older, newer = sorted((ages[start], ages[edge]))
        return left * right / (left + right) * float(apart @ apart), newer, older, start, edge, stop

    queue, age = sorted(map(pair, range(1, count))), count
    while queue:
        cost, _, _, start, edge, stop = heapq.heappop(queue)
        if (after[start], after[edge]) != (edge, stop):
            continue
        # A cluster's level is never below those of its parts.
        levels[edge] = heights[start] = max(sqrt(2 * cost), heights[start], heights[edge])
        sums[start] += sums[edge]
        after[start], after[edge], before[stop] = stop, -1, start
        ages[start], age = age, age + 1
        for neighbour in (start, stop):
            if 0 < neighbour < count:
                heapq.heappush(queue, pair(neighbour))
    return levels


class BytePairs(Ranker):
    """Merge the commonest pair of neighbouring actions into a token, again and again (Gage 1994).

    A segment is a token. The gap is in nats: pairs merge if they come once in e^gap steps or more.
    When no pair repeats any longer, larger gaps merge the shortest neighbours. Continuous actions
    hardly ever repeat, so each is first replaced by its cluster among `_CODES`, found by k-means.

    Attributes:
        codebooks: For each set of continuous heads, what finds an action's cluster.
        letters: The token of each action.
        merges: Each pair, with its rarity, in order. Their tokens follow those of the letters.
        rarest: The rarity of a pair that was seen once.
    """

    needs = ("actions",)

    def fit(self, sample: Sequence[Signals]) -> None:
        self.codebooks = {
            heads: _codebook([signals for signals in sample if _numbers(signals) == heads])
            for heads in {_numbers(signals) for signals in sample if signals.length} - {()}
        }
        seen = sorted({action for signals in sample for action in self._actions(signals)})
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
        return np.array([self.letters.get(one, -1) for one in self._actions(signals)], np.int64)

    def _actions(self, signals: Signals) -> list[tuple[int, ...]]:
        heads = _numbers(signals)
        columns = [values for head, values in signals.actions.items() if head not in heads]
        if heads in self.codebooks and signals.length:
            columns.append(self.codebooks[heads].predict(continuous_actions(signals)))
        elif heads:  # The sample had no recording of this game.
            columns.append(np.full(signals.length, -1))
        return list(zip(*(indices.tolist() for indices in columns), strict=True))


def _numbers(signals: Signals) -> tuple[str, ...]:
    return signals.action_space.numbers if signals.action_space else ()


def _codebook(sample: Sequence[Signals]) -> Any:
    from sklearn.cluster import KMeans
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

    actions = np.concatenate([continuous_actions(signals) for signals in sample])
    codes = min(_CODES, len(np.unique(actions, axis=0)))
    return make_pipeline(StandardScaler(), KMeans(codes, random_state=0)).fit(actions)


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
