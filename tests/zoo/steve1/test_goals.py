from itertools import pairwise

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

import craftzoo
from craftzoo.datamodules import GoalDataModule
from craftzoo.datamodules.goal_sources import ClipGoals
from craftzoo.datamodules.goals import pruned_segments, random_segments
from craftzoo.segmentation.table import Segment, write_table
from tests.datamodules.corpus import LENGTHS, write_corpus, write_segments

pytestmark = pytest.mark.filterwarnings("ignore:.*(held out|using the)")


class Signposts:
    """Embeddings that say which recording and frame they are of, counted from 1."""

    width = 2

    def video(self, name, steps):
        return np.array([(int(name[5:8]) + 1, step + 1) for step in steps], np.float32)


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    return write_corpus(tmp_path_factory.mktemp("corpus"))


def module(corpus, table=None, **changes):
    options = {"window": 7, "batch_size": 3, "val_fraction": 0.0, "goal_dropout": 0.0} | changes
    data = GoalDataModule(corpus, "unused", table, **options)
    data._source = ClipGoals(Signposts())
    return data


def goals(loader):
    """The goal's frame at each (recording, step) that counts, or None where it is withheld."""
    found = {}
    for batch in loader:
        rows = (batch[name][batch["mask"]].tolist() for name in ("recording", "step", "goal"))
        for recording, step, (source, frame) in zip(*rows, strict=True):
            assert source in (0, recording + 1)
            found[recording, step] = int(frame) - 1 if source else None
    return found


def test_a_steps_goal_is_the_frame_after_its_segment(corpus, tmp_path):
    table = write_segments(tmp_path / "segments.jsonl")

    found = goals(module(corpus, tmp_path, min_length=1).train_dataloader())

    assert found == {
        (number, step): min(segment.last + 1, LENGTHS[number] - 1)
        for number, segments in enumerate(table.values())
        for segment in segments
        for step in range(segment.first, segment.last + 1)
    }


def test_steps_outside_the_table_do_not_count(corpus, tmp_path):
    write_table(tmp_path / "segments.jsonl", {"play-000.npz": [Segment(3, 4), Segment(9, 9)]})

    found = goals(module(corpus, tmp_path).train_dataloader())

    assert found == {(0, 3): 5, (0, 4): 5, (0, 9): 10}


def test_segments_are_pruned_as_in_the_papers_example():
    spans = list(pairwise(np.cumsum([0, 12, 12, 6, 196, 37]).tolist()))

    assert np.diff(pruned_segments(spans, 15, 200))[:, 0].tolist() == [24, 200, 39]


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.integers(1, 900), st.integers(1, 20), st.integers(0, 200), st.integers(0, 99))
def test_random_segments_tile_a_recording_within_the_limits(steps, shortest, extra, seed):
    longest = shortest + extra

    pairs = random_segments(steps, shortest, longest, np.random.default_rng(seed))

    assert [0, *pairs[:, 1]] == [*pairs[:, 0], steps]
    lengths = np.diff(pairs)[:, 0]
    assert lengths.min() >= min(shortest, steps)
    assert lengths[:-1].max(initial=0) <= longest
    assert lengths[-1] < longest + shortest


def test_random_goals_change_with_the_epoch_but_not_with_the_batches(corpus):
    loader = module(corpus, max_length=30).train_dataloader()

    first, second = goals(loader), goals(loader)

    assert first != second
    assert all(step <= frame <= step + 44 for (_, step), frame in first.items())
    assert goals(module(corpus, max_length=30, window=5, batch_size=2).train_dataloader()) == first


def test_goals_are_dropped_at_the_stated_rate_in_training_alone(corpus):
    data = module(corpus, goal_dropout=0.25, dropout_span=1)
    loader = data.train_dataloader()

    dropped = [frame is None for _ in range(5) for frame in goals(loader).values()]

    assert np.mean(dropped) == pytest.approx(0.25, abs=0.04)
    assert None not in goals(data.test_dataloader()).values()


def test_goals_are_dropped_for_whole_spans(corpus):
    found = goals(module(corpus, goal_dropout=0.5, dropout_span=10).train_dataloader())

    withheld = torch.tensor([found[4, step] is None for step in range(LENGTHS[4])])
    runs = withheld.unique_consecutive(return_counts=True)[1]
    assert len(runs) > 2
    assert not (runs[1:-1] % 10).any()


@pytest.mark.parametrize("changes", [{"goal_dropout": 1.5}, {"max_length": 9}, {"dropout_span": 0}])
def test_bad_settings_are_refused(corpus, changes):
    with pytest.raises(craftzoo.InputError, match=next(iter(changes))):
        module(corpus, **changes)
