from dataclasses import replace
from itertools import product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from craftzoo.actions import CRAFTER
from craftzoo.actions.custom import CustomSpace
from craftzoo.segmentation.detector import Signals
from craftzoo.segmentation.detectors.plus import ensemble, indicators
from craftzoo.segmentation.detectors.plus.chains import Posteriors, forward_backward
from craftzoo.segmentation.detectors.plus.detector import SBDPlus
from craftzoo.segmentation.scores import count_matches


def played(skill, count, seed=0):
    """`skill(kind, random)` gives actions, and the event that each brings about or None."""
    random, steps, truth, kind = np.random.default_rng(seed), [], [], 0
    for _ in range(count):
        truth.append(len(steps))
        kind = (kind + random.integers(1, 4)) % 4
        steps += skill(kind, random)
    actions = {"action": np.array([action for action, _ in steps])}
    events = {frame + 1: (event,) for frame, (_, event) in enumerate(steps) if event}
    signals = Signals(len(steps), np.arange(len(steps)), events, "", 5, CRAFTER, actions)
    return signals, truth[1:]


def errand(kind, random):
    """All walk alike. Only the event at the end tells them apart."""
    return [(move, None) for move in random.integers(1, 5, random.integers(2, 14))] + [
        (5, f"got_{kind}")
    ]


def habit(kind, random):
    """Each has its own action, slips now and then, and meets events by chance."""
    return [
        (
            random.integers(17) if random.random() < 0.1 else kind + 1,
            f"met_{random.integers(5)}" if random.random() < 0.07 else None,
        )
        for _ in range(random.integers(8, 23))
    ]


def drag(kind, random):
    """Two halves that look the same: only counting tells which pause ends it."""
    halves = ([1] * random.integers(9, 15) + [5] + [0] * 4 for _ in range(2))
    return [(action, None) for half in halves for action in half]


def cuts(signals, **settings):
    detector = SBDPlus().configured(**settings)
    detector.fit([signals])
    return [cut.frame for cut in detector.prepare(signals)(SBDPlus.default_gap).cuts], detector


def f1(found, truth):
    return 2 * count_matches(found, truth, 2) / (len(found) + len(truth))


def test_the_sums_are_those_over_every_path():
    random, steps, columns, repeat = np.random.default_rng(0), 4, np.array([[0, 1], [2, 2]]), 0.4
    inside, first, hazard = (random.uniform(0.1, 0.9, (steps, size)) for size in (3, 2, 3))
    entry = random.dirichlet(np.ones(4)).reshape(2, 2)
    expected = Posteriors(
        np.zeros((steps, 3)), np.zeros((steps, 2)), np.zeros((steps, 3)), 0 * entry, 0
    )
    total = repeats = 0
    for path in product(product((0, 1), (0, 1), (True, False)), repeat=steps):
        kind, stage, is_first = path[0]
        weight, left = is_first * entry[kind, stage] * first[0, kind], []
        for t, (k, r, is_first) in enumerate(path[1:], start=1):
            chance = hazard[t - 1, columns[kind, stage]]
            if is_first:
                odds = entry * np.where(np.arange(2) == kind, repeat, 1)[:, None]
                weight *= (stage == 0) * chance * odds[k, r] / odds.sum() * first[t, k]
            else:
                moves = {stage: 1 - chance, stage - 1: chance}
                weight *= (k == kind) * moves.get(r, 0) * inside[t, columns[k, r]]
            left.append(is_first or r != stage)
            kind, stage = k, r
        total += weight
        for t, (k, r, is_first) in enumerate(path):
            expected.first[t, k] += weight * is_first
            expected.entries[k, r] += weight * is_first
            expected.inside[t, columns[k, r]] += weight * (not is_first)
            expected.leaving[t, columns[k, r]] += weight * [*left, hazard[t, columns[k, r]]][t]
            repeats += weight * (t > 0 and is_first and k == path[t - 1][0])

    found = forward_backward(inside, first, hazard, columns, entry, repeat, np.arange(steps) == 0)

    for one, other in zip(found, expected._replace(repeats=repeats), strict=True):
        np.testing.assert_allclose(one, other / total, atol=1e-12)


@pytest.mark.parametrize(
    ("skill", "precision", "cyclic"),
    [(errand, (0.5, 1), 0), (habit, (0, 0.35), 0), (drag, None, 1)],
)
def test_one_set_of_defaults_finds_skills_of_three_kinds(skill, precision, cyclic):
    signals, truth = played(skill, 80)

    found, detector = cuts(signals, mean_length=signals.length / 80)

    learnt = detector.findings()["games"]["crafter"]
    assert f1(found, truth) > 0.9
    assert learnt["cyclic"] == pytest.approx(cyclic, abs=0.4)
    assert precision is None or precision[0] < learnt["precision"]["events"] < precision[1]


def test_two_games_of_one_name_are_learnt_apart():
    signals, _ = played(errand, 10)
    sample = [
        replace(signals, action_space=space, actions={head: signals.actions["action"] % 2})
        for head in ("jump", "fire")
        for space in [CustomSpace.parse({"name": "game", "heads": {head: ["off", "held"]}})]
    ]

    detector = SBDPlus()
    detector.fit(sample)

    assert list(detector.findings()["games"]) == ["game", "game (2)"]
    one, other = (detector.rank(signals).strength for signals in sample)
    assert np.array_equal(one, other)


def test_without_events_they_leave_no_trace():
    signals, _ = played(errand, 40)

    assert cuts(signals, events=False)[0] == cuts(replace(signals, events={}))[0]


def test_where_the_models_disagree_events_and_menus_cut_and_only_once():
    actions = {"action": np.random.default_rng(0).integers(1, 5, 400).repeat(2)}
    gui = (np.arange(800) >= 300) & (np.arange(800) < 452)
    signals = Signals(800, np.arange(800), {100: ("a",), 450: ("b",)}, "", 20, CRAFTER, actions)

    found, detector = cuts(replace(signals, gui=gui))

    assert detector.findings()["games"]["crafter"]["agreement"] < 0.55
    assert [cut for cut in found if min(abs(cut - np.array([100, 300, 450]))) < 6] == [
        100,
        300,
        450,
    ]


def test_a_long_recording_is_cut_in_blocks_as_it_is_whole(monkeypatch):
    signals, _ = played(habit, 80)
    whole, detector = cuts(signals)
    monkeypatch.setattr(ensemble, "_BLOCK", 200)

    assert [cut.frame for cut in detector.prepare(signals)(SBDPlus.default_gap).cuts] == whole


@pytest.mark.parametrize("block", [4096, 70])
def test_still_scenes_are_cut_where_they_change_and_not_at_a_flicker(block, monkeypatch):
    monkeypatch.setattr(indicators, "_BLOCK", block)
    features = np.eye(8, dtype=np.float32)[np.repeat([0, 1, 2], [400, 350, 500])]
    features += np.random.default_rng(0).normal(0, 0.02, features.shape)
    video = Signals(1250, np.arange(1250), {}, features=features)

    assert cuts(video)[0] == [400, 750]
    assert cuts(replace(video, features=np.ones_like(features)))[0] == []


@settings(max_examples=15)
@given(
    st.lists(st.integers(0, 2), min_size=1, max_size=60),
    st.sampled_from([None, 1, 4, 12, 10_000]),
    st.integers(1, 3),
)
@pytest.mark.filterwarnings("error")
def test_any_play_is_cut_within_the_limits(actions, length, shortest):
    count, events = len(actions), {3: ("a",), 59: ("kill_entity:cow",)}
    signals = Signals(
        count, np.arange(count), events, "", 5, CRAFTER, {"action": np.array(actions)}
    )

    found, _ = cuts(signals, mean_length=length, min_length=shortest, max_length=7)

    assert all(min(shortest, count) <= size <= 7 for size in np.diff([0, *found, count]))
