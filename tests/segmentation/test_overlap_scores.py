from itertools import groupby

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from scipy.optimize import linear_sum_assignment

from craftzoo.segmentation.chance import equal_intervals
from craftzoo.segmentation.overlap_scores import OVERLAP_SCORES, OVERLAPS, edit_distance
from craftzoo.segmentation.scores import boundary_f1, score_segments
from craftzoo.segmentation.table import Segment

quick = settings(max_examples=80, derandomize=True, deadline=None)


def spelt(frames, named=True):
    """A letter for each frame. A dot is a frame in no segment."""
    segments, start = [], 0
    for letter, run in groupby(frames):
        stop = start + len(list(run))
        segments += [Segment(start, stop - 1, label=letter if named else None)] * (letter != ".")
        start = stop
    return segments


def scores(found, truth):
    every = score_segments({"a": found}, {"a": truth})
    return {name: every[name] for name in OVERLAP_SCORES}


def levenshtein(one, other):
    table = np.add.outer(np.arange(len(one) + 1), np.arange(len(other) + 1))
    for i, j in np.ndindex(len(one), len(other)):
        swapped = table[i, j] + (one[i] != other[j])
        table[i + 1, j + 1] = min(swapped, table[i, j + 1] + 1, table[i + 1, j] + 1)
    return table[-1, -1]


def frame_by_frame(found, truth):
    """The definitions as the papers state them, on a label for each frame."""
    ours, theirs = (np.unique(list(side), return_inverse=True)[1] for side in (found, truth))
    shared = np.zeros((ours.max() + 1, theirs.max() + 1))
    np.add.at(shared, (ours, theirs), 1)
    rows, columns = linear_sum_assignment(shared, maximize=True)
    for row, column in zip(rows, columns, strict=True):  # Skip cases with two best matchings.
        barred = shared.copy()
        barred[row, column] = -1e6
        second = barred[linear_sum_assignment(barred, maximize=True)].sum()
        assume(shared[row, column] and second < shared[rows, columns].sum())
    partners = dict(zip(rows, columns, strict=True))
    ours = np.array([partners.get(kind, 100 + kind) for kind in ours])
    said, meant = (
        [(s.label, set(range(s.first, s.last + 1))) for s in spelt(map(str, side))]
        for side in (ours, theirs)
    )
    ious = np.array([[(a == b) * len(x & y) / len(x | y) for b, y in meant] for a, x in said])
    by_class = [
        np.sum((ours == k) & (theirs == k)) / np.sum((ours == k) | (theirs == k)) for k in {*theirs}
    ]
    edits = levenshtein(*([name for name, _ in side] for side in (said, meant)))
    return {
        "mof": np.mean(ours == theirs),
        "miou": np.mean(by_class),
        "edit": 1 - edits / max(ious.shape),
    } | {
        name: 2 * len({*ious.argmax(1)[ious.max(1) >= percent / 100]}) / sum(ious.shape)
        for name, percent in OVERLAPS.items()
    }


def letters(alphabet):
    runs = st.lists(st.tuples(st.sampled_from(alphabet), st.integers(1, 12)), min_size=1)
    return runs.map(lambda runs: ("".join(a * n for a, n in runs) * 50)[:50])


def test_a_worked_example():
    found, truth = spelt("xxxyxxyyyyyyzzxx"), spelt("aaaaaaaabbbbaaaa")

    assert scores(found, truth) == pytest.approx(
        {
            "mof": (7 + 4) / 16,  # x is a, y is b, and z has no partner.
            "miou": (7 / 12 + 4 / 7) / 2,
            "f1_at_10": 2 * 3 / 9,
            "f1_at_25": 2 * 3 / 9,
            "f1_at_50": 2 * 2 / 9,
            "edit": 1 - 3 / 6,
        }
    )


@quick
@given(letters("wxyz"), letters("abc"))
def test_the_scores_are_those_of_the_definitions(found, truth):
    assert scores(spelt(found), spelt(truth)) == pytest.approx(frame_by_frame(found, truth))


@quick
@given(st.lists(st.integers(0, 2), max_size=9), st.lists(st.integers(0, 2), max_size=9))
def test_the_edit_distance_is_levenshteins(one, other):
    assert edit_distance(one, other) == levenshtein(one, other)


@quick
@given(letters("abc."), st.booleans(), st.booleans())
def test_the_true_cuts_score_1_with_or_without_names(frames, ours_named, theirs_named):
    assume(frames.strip("."))

    assert {*scores(spelt(frames, ours_named), spelt(frames, theirs_named)).values()} == {1}


def test_frames_without_truth_are_left_out_and_frames_without_a_segment_are_wrong():
    assert {*scores(spelt("zxxxzzyyyz"), spelt(".aaa..bbb.")).values()} == {1}
    assert scores(spelt("xxxx...."), spelt("aaaabbbb"))["mof"] == 0.5
    assert {*scores([], spelt("aaaabbbb")).values()} == {0}


def test_neighbours_with_one_name_are_one_segment():
    found = [Segment(0, 1, label="x"), Segment(2, 3, label="x"), Segment(4, 7, label="y")]

    assert scores(found, spelt("aaaabbbb"))["edit"] == 1


@quick
@given(letters("xy."), letters("ab."), st.integers(0, 4))
def test_the_cheap_f1_is_the_same(found, truth, tolerance):
    tables = {"a": spelt(found)}, {"a": spelt(truth)}

    assert boundary_f1(*tables, tolerance) == score_segments(*tables, tolerance=tolerance)["f1"]


def test_equal_intervals_know_the_corpus_mean_length_and_no_recordings_count():
    truth = {"few": spelt("..aaaaaaaaaabb"), "many": spelt("aabbaabb")}  # 20 frames in 6

    unnamed = equal_intervals({name: [Segment(0, 7)] for name in truth}, truth)

    assert unnamed == {"few": spelt("..aaabbbaaabbb", False), "many": spelt("aaaabbbb", False)}
    assert equal_intervals(truth, truth)["few"] == spelt("..aaabbbaaabbb")
