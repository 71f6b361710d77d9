import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.metrics import adjusted_rand_score

from craftzoo.recordings.episode import Episode
from craftzoo.recordings.frames import ArrayFrames
from craftzoo.recordings.observations import ObservationSpace
from craftzoo.segmentation.table import Segment
from craftzoo.skills.clusters import cluster, names
from craftzoo.skills.model_describer import read_clips
from craftzoo.skills.sequences import recurring


def labelled(labels, gap=0):
    return [Segment(n * (1 + gap), n * (1 + gap), label=label) for n, label in enumerate(labels)]


def test_planted_clusters_are_found_and_numbered_by_size():
    planted = np.repeat([2, 0, 1, 3], [8, 40, 20, 4])
    points = np.eye(4)[planted] + np.random.default_rng(0).normal(0, 0.03, (72, 4))

    labels, distances = cluster([points], None, seed=0)

    assert labels.tolist() == planted.tolist()
    assert adjusted_rand_score(cluster([points], 2, seed=0)[0], planted) < 1
    assert distances.max() < 0.2


def test_too_few_different_rows_give_fewer_clusters():
    assert cluster([np.zeros((5, 3))], 9, seed=0)[0].tolist() == [0] * 5
    assert cluster([np.ones((1, 3))], None, seed=0)[0].tolist() == [0]


def test_names_come_from_the_events_that_most_segments_have():
    def group(*events):
        return [Segment(0, 0, events=names) for names in events]

    wood, axe = "mine_block:oak_log", "use_item:axe"
    groups = [group((wood,), (wood, axe), (wood,)), group((wood,)), group((), (), (axe,))]

    assert names([*groups, group((wood, axe))]) == [
        "mine oak log",
        "mine oak log 2",
        "unnamed 1",
        "mine oak log + use axe",
    ]


def test_a_planted_sequence_comes_first_and_its_parts_are_not_listed():
    random = np.random.default_rng(0)
    table = {
        str(n): labelled([*random.choice([*"pqrs"], 9), *"abbc", *random.choice([*"pqrs"], 9)])
        for n in range(30)
    }

    found = recurring(table)

    assert found[0][:3] == (("a", "b", "c"), 30, 30)
    assert ("a", "b") not in [run.skills for run in found]
    assert recurring({name: labelled("abc", gap=1) for name in table}) == []


def test_nothing_recurs_in_random_play():
    random = np.random.default_rng(0)

    assert recurring({str(n): labelled(random.choice([*"pqrstu"], 30)) for n in range(40)}) == []


@settings(max_examples=40)
@given(st.lists(st.lists(st.integers(0, 19), min_size=1, max_size=5), max_size=6))
def test_clips_in_any_order_get_their_own_frames(clips):
    frames = ArrayFrames(np.arange(20, dtype=np.uint8).repeat(3).reshape(20, 1, 1, 3), "")

    found = read_clips(Episode(frames=frames), clips, ObservationSpace((1, 1)))

    assert [clip[:, 0, 0, 0].tolist() for clip in found] == clips
