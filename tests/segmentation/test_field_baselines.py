"""The baselines from other fields, and how every baseline treats long and continuous signals."""

from dataclasses import replace
from importlib.util import find_spec

import numpy as np
import pytest
import ruptures
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.signal import argrelmax
from scipy.sparse import eye_array
from scipy.spatial.distance import cdist
from sklearn.cluster import ward_tree

import craftzoo
from craftzoo.errors import InputError
from craftzoo.segmentation.detector import Signals, as_detection
from craftzoo.segmentation.detectors import change_points, clasp, tw_finch
from craftzoo.segmentation.detectors.bottom_up import ward_levels
from craftzoo.segmentation.detectors.uvd import UVD
from craftzoo.segmentation.detectors.windows import in_windows
from craftzoo.segmentation.methods import make_detector
from craftzoo.segmentation.scores import count_matches
from craftzoo.testing import check_detector

quick = settings(max_examples=25, derandomize=True, deadline=None)
seeds = st.integers(0, 10_000)
needs_claspy = pytest.mark.skipif(
    not find_spec("claspy"), reason="the extra clasp is not installed"
)


def signals_of(**rows):
    (length,) = {len(values) for values in rows.values()}
    return Signals(length, np.arange(length), {}, **rows)


def cuts(detector, signals, **settings):
    found = as_detection(detector.configured(**settings).detect(signals), signals)
    return [cut.frame for cut in found.cuts]


def postures(count, width=6, noise=0.05):
    """Noisy rows that hold still for 15 to 45 steps, and the steps at which they change."""
    random = np.random.default_rng(0)
    lengths = random.integers(15, 46, count)
    rows = np.repeat(random.normal(size=(count, width)), lengths, axis=0)
    noisy = (rows + random.normal(0, noise, rows.shape)).astype(np.float32)
    return noisy, np.cumsum(lengths)[:-1].tolist()


def write_game(folder, rows, settings):
    (folder / "game.yaml").write_text(f"name: made_up\nfps: 10\n{settings}\n")
    np.savetxt(folder / "a.csv", rows, delimiter=",", header="x,y", comments="")
    return folder


@quick
@given(st.sets(st.integers(1, 499), max_size=40), st.integers(8, 600))
def test_windows_find_each_cut_once_and_see_each_step_about_twice_at_most(true, size):
    seen = []

    def search(start, stop):
        seen.append(stop - start)
        return [cut - start for cut in true if start < cut < stop]

    assert in_windows(500, search, size) == sorted(true)
    assert max(seen) <= size
    assert sum(seen) <= 2 * 500 + size


def test_change_points_in_windows_are_those_of_the_whole_recording(monkeypatch):
    rows, _ = postures(40, noise=0.7)
    whole = ruptures.KernelCPD("linear", min_size=1).fit(rows).predict(pen=12)[:-1]
    monkeypatch.setattr(change_points, "WINDOW", 200)

    assert cuts(change_points.FeatureChanges(), signals_of(features=rows), gap=12) == whole


@quick
@given(seeds, st.integers(2, 40), st.booleans())
def test_ward_levels_are_scikit_learns(seed, count, with_ties):
    random = np.random.default_rng(seed)
    rows = np.eye(3)[random.integers(3, size=count)] if with_ties else random.random((count, 3))
    chain = eye_array(count, k=1, format="csr")
    pairs, *_, costs = ward_tree(rows, connectivity=chain, return_distance=True)
    firsts, heights, expected = list(range(count)), [0.0] * count, np.zeros(count)
    for (one, other), cost in zip(pairs, costs, strict=True):
        firsts.append(min(firsts[one], firsts[other]))
        heights.append(max(cost, heights[one], heights[other]))
        expected[max(firsts[one], firsts[other])] = heights[-1]

    assert ward_levels(rows) == pytest.approx(expected)


@pytest.mark.parametrize("method", ["ruptures-state", "tw-finch"])
def test_the_methods_of_state_keep_the_contract(method):
    signals = signals_of(state=postures(8)[0])

    check_detector(method, [signals, signals.head(2), signals.head(1)])


@pytest.mark.parametrize("method", ["ruptures-state", "tw-finch"])
def test_changes_of_state_are_found_in_any_units(method):
    state, true = postures(12)
    state = np.c_[state * [1, 1e4, 1e-4, 1, 1, 1] + [0, 0, 0, 500, 0, 0], np.full(len(state), 0.1)]
    told = {"gap": 1} if method == "ruptures-state" else {"mean_length": len(state) / 12}

    assert cuts(make_detector(method), signals_of(state=state), **told) == true


@pytest.mark.parametrize("method", ["ruptures-state", "tw-finch", "fixed"])
@pytest.mark.parametrize("length", [None, 12, 80])
def test_a_table_of_state_is_cut_with_or_without_a_length(method, length, tmp_path):
    game = write_game(tmp_path, postures(90, width=2, noise=0.3)[0], "state: [x, y]")
    options = {"backbone": "pixels"} if method == "tw-finch" else {}

    summary = craftzoo.segment(game, method=method, mean_length=length, **options).summary

    usual = 128 if method == "fixed" else 30  # 3 seconds
    assert summary["mean_length"] == pytest.approx(length or usual, rel=0.1)


@pytest.mark.parametrize("method", ["uvd", "buds", "ruptures-features"])
def test_a_visual_method_refuses_a_table_without_video(method, tmp_path):
    game = write_game(tmp_path, postures(3, width=2)[0], "state: [x, y]")

    with pytest.raises(InputError, match=r"no (frames|video)"):
        craftzoo.segment(game, method=method, backbone="pixels")


@pytest.mark.parametrize("method", ["ruptures-actions", "bpe"])
def test_continuous_actions_that_never_repeat_are_cut_between_habits(method, tmp_path):
    random = np.random.default_rng(0)
    stops = 100 * np.array([(x, y) for x in range(4) for y in range(4)])
    if method == "bpe":
        words = np.split(stops, 4)
    else:
        words = [np.tile(stop, (4, 1)) for stop in stops[[0, 3, 12, 15]]]
    order = np.cumsum(random.integers(1, 4, 150)) % 4
    rows = np.concatenate([words[word] for word in order]) + random.normal(size=(600, 2))
    game = write_game(tmp_path, rows, "heads: {x: number, y: number}")

    found = craftzoo.segment(game, method=method, mean_length=4).segments["a.csv"]

    assert [segment.first for segment in found] == list(range(0, 600, 4))


@quick
@given(seeds, st.integers(1, 400), st.sampled_from([0.0, 0.3]))
def test_uvd_finds_the_goals_of_a_search_over_the_whole_past(seed, count, drift):
    features = np.random.default_rng(seed).normal(drift, 1, (count, 3)).cumsum(axis=0)
    goals = [count - 1]
    while True:
        times = np.arange(goals[-1] + 1)
        apart = np.subtract.outer(times, times)
        weights = np.exp(-0.08 * apart**2) * (abs(apart) <= 10)
        distances = np.linalg.norm(features[times] - features[goals[-1]], axis=1)
        (peaks,) = argrelmax(weights @ distances / weights.sum(axis=1))
        if not (allowed := [peak for peak in peaks if 18 < peak < goals[-1] - 18]):
            break
        goals.append(allowed[-1])

    assert cuts(UVD(), signals_of(features=features)) == [goal + 1 for goal in goals[:0:-1]]


def test_uvd_cuts_where_a_movement_turns_back_and_never_in_a_still():
    path = np.interp(np.arange(200), [0, 50, 120, 199], [0, 1, 0, 1])[:, None]

    found = cuts(UVD(), signals_of(features=path))

    assert count_matches(found, [51, 121], 1) == len(found) == 2
    assert not cuts(UVD(), signals_of(features=np.r_[np.full((300, 2), 0.3), [[0.3, 0.3]]]))


def weighted_distances(rows, partition):
    names = np.unique(partition)
    means = np.array([rows[partition == name].mean(axis=0) for name in names])
    times = np.array([np.flatnonzero(partition == name).mean() for name in names])
    distances = cdist(means, means, "cosine") * abs(np.subtract.outer(times, times))
    return names, distances + np.diag(np.full(len(names), np.inf))


@quick
@given(seeds, st.integers(2, 12))
def test_tw_finch_links_first_neighbours_and_then_merges_the_nearest(seed, count):
    rows = np.random.default_rng(seed).normal(size=(40, 4))
    singles, first, *_, last = tw_finch.hierarchy(rows)
    expected = singles.copy()
    for _ in range(40 - count):
        names, distances = weighted_distances(rows, expected)
        one, other = names[list(np.unravel_index(distances.argmin(), distances.shape))]
        expected[expected == other] = one

    refined = tw_finch.refined(rows, singles, count)

    nearest = weighted_distances(rows, singles)[1].argmin(axis=1)
    assert (first[nearest] == first).all()
    assert first.max() + 1 == np.sum(nearest[nearest] == singles) / 2  # a mutual pair in each
    assert not last.any()
    assert (np.equal.outer(refined, refined) == np.equal.outer(expected, expected)).all()


def test_tw_finch_gives_segments_that_are_longer_than_a_window():
    state = np.repeat(np.eye(3), [3000, 2400, 3600], axis=0)

    assert cuts(tw_finch.TWFinch(), signals_of(state=state), mean_length=3000) == [3000, 5400]


def test_clasp_names_its_missing_extra(monkeypatch):
    monkeypatch.setattr(clasp, "find_spec", lambda name: None)

    with pytest.raises(InputError, match=r"craftzoo\[clasp\]"):
        make_detector("clasp")


def rhythms():
    times = np.arange(1500)
    wave = np.sin(2 * np.pi * times / np.array([12, 30, 19])[times // 500])
    return (wave + np.random.default_rng(0).normal(0, 0.05, 1500))[:, None]


@needs_claspy
@pytest.mark.parametrize("length", [None, 500])
def test_clasp_finds_changes_of_rhythm_and_leaves_the_global_generator(length):
    np.random.seed(1)

    found = cuts(clasp.ClaSP(), signals_of(state=rhythms()), mean_length=length)

    assert count_matches(found, [500, 1000], 30) == len(found) == 2
    assert np.random.random() == np.random.RandomState(1).random()


@needs_claspy
def test_clasp_takes_wide_still_and_short_signals():
    wide = signals_of(features=rhythms() * np.arange(40))

    assert count_matches(cuts(clasp.ClaSP(), wide), [500, 1000], 30) == 2
    check_detector(
        "clasp", [replace(wide, features=np.ones((1500, 3))), wide.head(31), wide.head(1)]
    )


@needs_claspy
@pytest.mark.parametrize("length", [8, 100])
def test_clasp_keeps_to_a_mean_length(length, tmp_path):
    game = write_game(tmp_path, postures(30, width=2)[0], "state: [x, y]")

    summary = craftzoo.segment(game, method="clasp", mean_length=length, backbone="pixels").summary

    assert summary["mean_length"] == pytest.approx(length, rel=0.1)
