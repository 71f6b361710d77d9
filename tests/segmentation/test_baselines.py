from itertools import combinations, pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from craftzoo.actions import CRAFTER
from craftzoo.segmentation.detector import Signals
from craftzoo.segmentation.detectors.baselines import EventsAlone, RandomLength, Resized, Rewarded
from craftzoo.segmentation.detectors.bottom_up import Agglomerative, BytePairs
from craftzoo.segmentation.detectors.change_points import ActionChanges, FeatureChanges
from craftzoo.segmentation.detectors.ranking import choose


def signals_of(actions, events=None, **more):
    actions = np.array(actions, np.int64)
    return Signals(
        len(actions),
        np.arange(len(actions)),
        events or {},
        action_space=CRAFTER,
        actions={"action": actions},
        features=np.eye(17, dtype=np.float32)[actions],
        **more,
    )


def cuts(detector, signals, gap):
    detector.fit([signals])
    return [cut.frame for cut in detector.prepare(signals)(gap).cuts]


@given(st.lists(st.integers(-4, 4), min_size=1, max_size=9), st.integers(1, 4), st.integers(0, 4))
def test_the_chosen_cuts_are_the_best_within_the_limits(gains, shortest, spare):
    end, longest = len(gains), shortest + spare
    every = (list(c) for count in range(end) for c in combinations(range(1, end), count))
    allowed = [c for c in every if all(shortest <= n <= longest for n in np.diff([0, *c, end]))]

    chosen = choose(np.array(gains, float), shortest, longest)

    if allowed:
        assert chosen in allowed
        assert sum(gains[f] for f in chosen) == max(sum(gains[f] for f in c) for c in allowed)
    else:
        *whole, last = np.diff([0, *chosen, end])
        assert all(shortest <= length <= longest for length in whole)
        assert 0 < last < shortest


@pytest.mark.parametrize("detector", [Agglomerative(), ActionChanges(), FeatureChanges()])
def test_changes_of_habit_are_found_and_a_slip_is_not(detector):
    actions = [1] * 20 + [2] * 14 + [7] + [2] * 15 + [5] * 25

    assert cuts(detector, signals_of(actions), gap=3) == [20, 50]


def test_byte_pairs_find_the_words_that_repeat():
    words = [[1, 2, 3, 4], [5, 6, 7], [8, 9, 10, 11, 12]]
    said = [words[word] for word in np.random.default_rng(0).integers(3, size=300)]

    found = cuts(BytePairs(), signals_of(np.concatenate(said)), gap=3)

    assert found == np.cumsum(list(map(len, said)))[:-1].tolist()


@pytest.mark.parametrize("detector", [Agglomerative(), BytePairs(), Resized(EventsAlone())])
@given(st.lists(st.integers(0, 2), min_size=1, max_size=30))
def test_a_larger_gap_only_removes_cuts(detector, actions):
    signals = signals_of(actions, {frame: (str(frame),) for frame in range(0, 40, 7)})

    found = [set(cuts(detector, signals, gap)) for gap in (0.01, 0.05, 1, 3, 1024)]

    assert all(more >= fewer for more, fewer in pairwise(found))
    assert found[0] <= set(range(1, len(actions)))
    assert not found[-1]


def test_resizing_merges_the_shortest_and_halves_the_longest():
    signals = signals_of([0] * 100, {10: ("a",), 12: ("b",), 20: ("c",)})

    assert cuts(Resized(EventsAlone()), signals, gap=1) == [10, 12, 20]
    assert cuts(Resized(EventsAlone()), signals, gap=3.4) == [10, 20]
    assert cuts(Resized(EventsAlone()), signals, gap=0.4) == [10, 12, 20, 60]


def test_a_reward_ends_the_segment_that_earned_it():
    signals = signals_of([0] * 6, rewards=np.array([0, 1, 0, -1, 0, 1], np.float32))

    assert cuts(Rewarded(), signals, None) == [2]


def test_random_lengths_are_steve1s_and_depend_on_the_name_alone():
    one, other = (signals_of([0] * 30_000, name=name) for name in "ab")

    found = cuts(RandomLength(), one, RandomLength.default_gap)

    assert 15 <= np.diff(found).min() < 20
    assert 195 < np.diff(found).max() <= 200
    assert found == cuts(RandomLength(), one, 107.5) != cuts(RandomLength(), other, 107.5)
