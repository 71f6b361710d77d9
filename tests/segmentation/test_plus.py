from dataclasses import replace
from itertools import combinations, pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from craftzoo.actions import CRAFTER
from craftzoo.segmentation.detector import Signals
from craftzoo.segmentation.detectors.plus.detector import SBDPlus
from craftzoo.segmentation.detectors.plus.partition import Partition
from craftzoo.segmentation.scores import count_matches
from tests.reaching import reaches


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


def of_state(state, fps=30):
    return Signals(len(state), np.arange(len(state)), {}, fps=fps, state=np.float32(state))


def reaching():
    episode, truth = reaches(0, 30)
    return of_state(episode.state), [segment.first for segment in truth[1:]]


def gripping():
    """A noisy arm of seven joints. Its gripper, in other units, moves just as the arm stops."""
    random, rows, truth = np.random.default_rng(0), [], []
    for number, (start, goal) in enumerate(pairwise(random.normal(0, 0.5, (31, 7)))):
        time = np.linspace(0, 1, random.integers(40, 90))[:, None]
        grip = 255 * np.abs(number % 2 - ((time - 0.85) / 0.15).clip(0, 1))
        truth.append(len(rows))
        rows += [*np.hstack([start + (goal - start) * time**2 * (3 - 2 * time), grip])]
    return of_state(rows + random.normal(0, 0.002, np.shape(rows))), truth[1:]


def swaying():
    """Each activity swings other joints, and none ever rests."""
    random, lengths = np.random.default_rng(0), np.random.default_rng(1).integers(150, 400, 12)
    swings = np.eye(4)[np.repeat(np.arange(12) % 4, lengths)]
    phases = np.cumsum(0.4 * swings + 0.02, axis=0) + random.normal(0, 0.01, swings.shape)
    return of_state(np.hstack([np.sin(phases), np.cos(phases)])), lengths.cumsum()[:-1].tolist()


def fetching():
    """A walker who often hesitates, and ends each errand with an action that moves nothing."""

    def skill(kind, random):
        return [(move, None) for move in [*random.choice([0, 0, 1, 2, 3, 4], 5 + 3 * kind), 5]]

    signals, truth = played(skill, 80)
    taken = signals.actions["action"]
    moves = np.array([[0, 0], [1, 0], [-1, 0], [0, 1], [0, -1], [0, 0]], np.float32)[taken]
    return replace(signals, state=moves.cumsum(axis=0) - moves, idle=taken == 0), truth


def dragging():
    """Each skill is a quick stroke and a slow one. Only every second pause ends it."""
    random = np.random.default_rng(0)
    strokes = [
        np.r_[np.full(random.integers(9, 15), 1 + 2 * (n % 2)), np.zeros(6)] for n in range(80)
    ]
    edges = np.cumsum([len(stroke) for stroke in strokes])
    return of_state(np.r_[0, *strokes].cumsum()[:, None], 20), edges[1:-1:2].tolist()


def cuts(signals, **settings):
    detector = SBDPlus().configured(**settings)
    detector.fit([signals])
    return [cut.frame for cut in detector.prepare(signals)(SBDPlus.default_gap).cuts], detector


def f1(found, truth):
    return 2 * count_matches(found, truth, 3) / (len(found) + len(truth))


@settings(max_examples=30)
@given(st.integers(0, 1000), st.integers(2, 8), st.floats(0, 3))
def test_the_partition_is_the_cheapest_of_all(seed, length, gap):
    random = np.random.default_rng(seed)
    rows, bonus = random.normal(size=(length, 2)).astype(np.float32), random.uniform(0, 1, length)

    def cost(cuts):
        total = sum(gap - bonus[cut] for cut in cuts)
        for a, b in pairwise([0, *cuts, length]):
            is_free = (a == 0 or b == length) and b - a < 3
            total += (b - a) * rows[a:b].var(axis=0).sum() + 0.25 * np.log((b - a) / 3) ** 2 * (
                not is_free
            )
        return total

    partition = Partition(rows, bonus, 3.0, 0.25)
    found = partition.cuts(gap)

    every = (cuts for count in range(length) for cuts in combinations(range(1, length), count))
    assert cost(found) == pytest.approx(min(map(cost, every)), abs=1e-4)
    assert set(np.flatnonzero(partition.strengths(found) > gap + 1e-6)) <= set(found)


@pytest.mark.parametrize(
    ("make", "leader", "reason"),
    [
        (lambda: played(errand, 80), "event", "event"),
        (lambda: played(habit, 80), "change", "actions"),
        (swaying, "change", "state"),
        (reaching, "pause", "pause"),
        (gripping, "pause", "pause"),
        (fetching, "action", "action"),
        (dragging, "pause", "pause"),
    ],
)
def test_one_set_of_defaults_finds_each_kind_of_boundary_at_its_own_scale(make, leader, reason):
    signals, truth = make()

    found, detector = cuts(signals)

    explained = detector.detect(signals).cuts
    assert f1(found, truth) > 0.85
    assert detector.findings()["weights"][0]["leader"] == leader
    assert np.mean([cut.reason == reason for cut in explained]) > 0.8
    assert all(0.5 <= cut.confidence <= 1 for cut in explained)


@pytest.mark.parametrize("columns", [1, 7])
def test_a_sensor_at_rest_is_not_cut(columns):
    noise = np.random.default_rng(0).normal(1, 0.002, (600, columns))

    assert cuts(of_state(noise))[0] == []


def test_the_units_of_the_state_do_not_matter():
    signals, _ = swaying()

    assert cuts(replace(signals, state=signals.state * 1024))[0] == cuts(signals)[0]


def test_without_events_they_leave_no_trace():
    signals, _ = played(errand, 40)

    assert cuts(signals, events=False)[0] == cuts(replace(signals, events={}))[0]


def test_a_few_events_and_menus_cut_in_play_that_has_no_other_structure():
    actions = {"action": np.random.default_rng(0).integers(1, 5, 400).repeat(2)}
    gui = (np.arange(800) >= 300) & (np.arange(800) < 600)
    signals = Signals(800, np.arange(800), {100: ("a",), 450: ("b",)}, "", 20, CRAFTER, actions)

    assert {100, 300, 450, 600} <= {*cuts(replace(signals, gui=gui))[0]}


def test_still_scenes_are_cut_on_the_frame_where_they_change_and_not_at_a_flicker():
    features = np.eye(8, dtype=np.float32)[np.repeat([0, 1, 2], [401, 350, 499])]
    flicker = np.random.default_rng(0).normal(0, 0.02, features.shape).astype(np.float32)
    video = Signals(1250, np.arange(1250), {}, features=features + flicker)

    assert cuts(video)[0] == [401, 751]
    assert cuts(replace(video, features=1 + flicker))[0] == []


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
