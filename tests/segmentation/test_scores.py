from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import linear_sum_assignment

from craftzoo.errors import InputError
from craftzoo.segmentation.metrics import SegmentScores
from craftzoo.segmentation.scores import count_matches, intervals, score_segments, tally_table
from craftzoo.segmentation.table import Segment

quick = settings(max_examples=60, derandomize=True, deadline=None)
cut_lists = st.sets(st.integers(1, 39), max_size=15).map(sorted)


def cut_at(cuts, end=40, labels=None):
    spans = list(pairwise([0, *cuts, end]))
    labels = labels or [None] * len(spans)
    return [Segment(a, b - 1, label=label) for (a, b), label in zip(spans, labels, strict=True)]


def test_a_worked_example():
    found, truth = cut_at([9, 11, 30]), cut_at([10, 20])

    scores = score_segments({"a": found}, {"a": truth}, tolerance=1)

    assert scores == pytest.approx(
        {
            "precision": 1 / 3,  # 9 and 11 cannot both match 10.
            "recall": 1 / 2,
            "f1": 2 / 5,
            "iou": (9 / 10 + 9 / 20 + 10 / 20) / 3,
            "over_segmentation": 1 / 2,
            "purity": (9 + 1 + 10 + 10) / 40,
            "coverage": (9 + 9 + 10) / 40,
            "mof": (9 + 9 + 10) / 40,
            "miou": (9 / 10 + 9 / 20 + 10 / 20) / 3,
            "f1_at_10": 2 * 3 / 7,
            "f1_at_25": 2 * 3 / 7,
            "f1_at_50": 2 * 2 / 7,
            "edit": 1 - 1 / 4,
        }
    )


@quick
@given(cut_lists, cut_lists, st.integers(0, 5))
def test_matching_is_as_large_as_the_best_assignment(found, true, tolerance):
    near = np.abs(np.subtract.outer(found, true)) <= tolerance

    assert count_matches(found, true, tolerance) == near[linear_sum_assignment(-1 * near)].sum()


@quick
@given(cut_lists, cut_lists)
def test_swapping_found_and_true_swaps_the_dual_scores(first, second):
    one, other = {"a": cut_at(first)}, {"a": cut_at(second)[::-1]}

    forth, back = score_segments(one, other), score_segments(other, one)

    assert (forth["precision"], forth["purity"]) == (back["recall"], back["coverage"])
    assert forth["f1"] == back["f1"]
    assert (forth["iou"] == 1) == (first == second)


def test_purity_counts_a_skill_that_returns_as_one():
    truth = {"a": cut_at([15, 25], labels=["wood", "stone", "wood"])}

    assert score_segments({"a": cut_at([])}, truth)["purity"] == 30 / 40


def test_frames_outside_the_truth_are_left_out():
    truth = {"a": [Segment(10, 19), Segment(20, 29)]}

    scores = score_segments({"a": cut_at([3, 20, 35])}, truth, tolerance=0)

    assert scores["f1"] == scores["iou"] == scores["purity"] == 1


def test_the_metric_gathers_what_the_function_gives():
    found = {"a": cut_at([9, 11, 30]), "b": cut_at([5], 12)}
    truth = {"a": cut_at([10, 20]), "b": cut_at([2, 8], 12)}
    metric, other_rank = SegmentScores(tolerance=3), SegmentScores(tolerance=3)

    metric.update(found["a"], truth["a"])
    other_rank.update(found["b"], truth["b"])
    metric.merge_state(other_rank)

    gathered = {name: value.item() for name, value in metric.compute().items()}
    assert gathered == pytest.approx(score_segments(found, truth, tolerance=3))


def test_intervals_narrow_with_more_recordings():
    def width(count):
        found = {str(n): cut_at([10 + 10 * (n % 2)]) for n in range(count)}
        low, high = intervals(tally_table(found, dict.fromkeys(found, cut_at([10]))))["f1"]
        assert low < 0.5 < high
        return high - low

    assert width(100) == pytest.approx(2 * 1.96 * 0.05, abs=0.03)
    assert width(10) > 2 * width(100)


def test_a_recording_without_truth_is_refused():
    with pytest.raises(InputError, match="no recording b"):
        score_segments({"b": cut_at([])}, {"a": cut_at([])})
