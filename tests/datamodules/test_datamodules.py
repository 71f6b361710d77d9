import pickle
import shutil
from dataclasses import replace
from itertools import pairwise
from types import SimpleNamespace

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from craftzoo.corpus.packing import write_shards
from craftzoo.datamodules import SegmentDataModule, WindowDataModule, loader
from craftzoo.datamodules.clips import clip_steps
from craftzoo.datamodules.splits import split_names
from craftzoo.errors import InputError
from craftzoo.segmentation.table import Segment, write_boundaries
from tests.datamodules.corpus import (
    all_steps,
    episode,
    source,
    steps_in,
    write_corpus,
    write_segments,
)
from tests.datamodules.probe import Probe, datamodule, trainer

pytestmark = pytest.mark.filterwarnings("ignore:.*LeafSpec")
each_kind = pytest.mark.parametrize("kind", ["windows", "segments"])


def on_rank(data, rank, ranks):
    data.trainer = SimpleNamespace(
        global_rank=rank,
        world_size=ranks,
        training=False,
        lightning_module=None,
        strategy=SimpleNamespace(root_device=torch.device("cpu")),
    )
    return data


@each_kind
@settings(max_examples=15)
@given(
    ranks=st.integers(1, 5),
    rows=st.integers(1, 9),
    seed=st.integers(0, 9),
    corpus=st.sampled_from(["uneven", "single"]),
    split=st.sampled_from(["train", "predict"]),
)
def test_ranks_share_out_every_step_with_its_action(
    corpora, kind, ranks, rows, seed, corpus, split
):
    seen, counts = [], set()
    for rank in range(ranks):
        data = on_rank(datamodule(corpora, kind, corpus, batch_size=rows, seed=seed), rank, ranks)
        batches = getattr(data, f"{split}_dataloader")()
        counts |= {len(batches), len(batches := list(batches))}
        for batch in batches:
            recording, step, action = (
                part[batch["mask"]]
                for part in (batch["recording"], batch["step"], batch["actions"]["action"])
            )
            assert steps_in(batch) == list(zip(recording.tolist(), step.tolist(), strict=True))
            assert torch.equal(action, (recording + 3 * step) % 17)
            seen += steps_in(batch)

    assert len(counts) == 1
    assert sorted(seen) == all_steps(data, split)


@pytest.mark.parametrize("split", ["train", "predict"])
def test_rows_go_on_from_the_batch_before_except_at_first(corpora, split):
    batches = list(getattr(datamodule(corpora, "windows", batch_size=3), f"{split}_dataloader")())
    recording, step, first, mask = (
        torch.cat([batch[key] for batch in batches], dim=1)
        for key in ("recording", "step", "first", "mask")
    )

    goes_on = (recording.diff() == 0) & (step.diff() == 1)
    assert first[:, 0].all()
    assert torch.equal(first[:, 1:], ~goes_on)
    assert split != "train" or (~mask).sum(dim=1).max() <= 8


@pytest.mark.parametrize(("kind", "corpus"), [("windows", "single"), ("segments", "uneven")])
def test_the_order_follows_seed_and_epoch_but_not_workers(corpora, kind, corpus):
    def epochs(**options):
        batches = datamodule(corpora, kind, corpus, **options).train_dataloader()
        return [[steps_in(batch) for batch in batches] for _ in range(2)]

    first, second = epochs()
    assert first != second
    assert epochs(seed=1)[0] not in (first, second)
    assert epochs(num_workers=2) == [first, second]


@each_kind
def test_idle_steps_can_be_masked(corpora, kind):
    data = datamodule(corpora, kind, mask_idle=True)

    seen = sorted(step for batch in data.train_dataloader() for step in steps_in(batch))
    assert seen == [pair for pair in all_steps(data, "train") if pair[1] % 5 != 4]


def test_a_datamodule_can_be_printed(corpora):
    assert str(datamodule(corpora, "segments")).startswith("SegmentDataModule('")


def test_what_a_worker_keeps_is_bounded_and_can_be_sent_to_it(corpora, monkeypatch):
    monkeypatch.setattr(loader, "_KEPT_STEPS", 300)
    batches = datamodule(corpora, "segments").predict_dataloader()
    plan, reader = pickle.loads(pickle.dumps((batches._plan(0), batches._reader)))

    for index in range(len(plan)):
        plan.read(reader, index)
        assert 1 <= len(reader._episodes) <= 2


@each_kind
def test_frames_come_at_the_size_of_the_model(corpora, kind):
    class Sizes(Probe):
        def predict_step(self, batch, index):
            return {batch[key].shape[2:] for key in ("frames", "clip") if key in batch}

    sizes = trainer().predict(Sizes(size=(3, 5)), datamodule(corpora, kind))

    assert set.union(*sizes) == {(3, 5, 3)}


@each_kind
def test_a_model_of_another_action_space_is_refused(corpora, kind):
    with pytest.raises(InputError, match="action space crafter, and the model has minecraft"):
        trainer(max_steps=1).fit(Probe("minecraft"), datamodule(corpora, kind))


def test_a_truncated_shard_is_named_at_start_up_and_by_a_worker(corpora, tmp_path):
    shutil.copytree(corpora / "uneven", tmp_path / "uneven")
    batches = datamodule(tmp_path, "windows", num_workers=1).predict_dataloader()
    shard = max(tmp_path.glob("**/*.tar"))
    shard.write_bytes(shard.read_bytes()[:1024])

    with pytest.raises(InputError, match=f"^{shard}.*truncated"):
        list(batches)
    with pytest.raises(InputError, match=f"^{shard}.*truncated"):
        datamodule(tmp_path, "windows").setup("fit")


def test_recordings_without_actions_are_left_out(tmp_path):
    def plain(number, length):
        return replace(episode(number, length), actions={}, action_space=None)

    write_shards([source(0, 5, plain)], tmp_path)
    with pytest.raises(InputError, match="no recording with actions"):
        WindowDataModule(tmp_path).setup("fit")
    write_shards([source(1, 5)], tmp_path)
    with pytest.warns(UserWarning, match="leaving out 1 recordings"):
        WindowDataModule(tmp_path).setup("fit")
    assert WindowDataModule(tmp_path).names("train") == ["play-001.npz"]


@each_kind
def test_one_recording_trains_without_validation(corpora, kind):
    model, data = Probe(), datamodule(corpora, kind, "single")

    with pytest.warns(UserWarning, match="none is validated"):
        trainer(max_epochs=1).fit(model, data)
    assert (sum(map(len, model.trained)), model.scored) == (37, [])
    with pytest.raises(InputError, match="those that it trained on are never scored"):
        trainer().validate(model, data, verbose=False)
    with pytest.warns(UserWarning, match="all of them are scored"):
        trainer().validate(other := Probe(), data, verbose=False)
    assert len(other.scored) == 37


@given(names=st.lists(st.text("abc."), min_size=1, max_size=12, unique=True), val=st.floats(0, 0.5))
def test_splits_divide_any_corpus_and_always_leave_some_to_train_on(names, val):
    splits = split_names(names, val, 0.2)

    assert sorted(splits["train"] + splits["val"] + splits["test"]) == sorted(names)
    assert splits["train"]


def test_splits_hold_as_the_corpus_grows():
    names = [f"{number}.mp4" for number in range(2000)]
    small, large = split_names(names[:200], 0.1, 0.2), split_names(names, 0.1, 0.2)

    assert all(set(small[split]) < set(large[split]) for split in small)
    assert (len(large["val"]), len(large["test"])) == pytest.approx((200, 400), rel=0.15)


def test_a_release_does_not_move_recordings_between_splits():
    splits = split_names([f"{number}.mp4" for number in range(12)], 0.25, 0.25)

    assert (splits["val"], splits["test"]) == (
        ["0.mp4", "3.mp4", "4.mp4"],
        ["11.mp4", "2.mp4", "5.mp4", "6.mp4", "9.mp4"],
    )


def rows_of(data):
    """The steps of each row and of its clip."""
    return sorted(
        (frames[mask][:, 0, 0, 1].tolist(), clip[clip_mask][:, 0, 0, 1].tolist())
        for batch in data.train_dataloader()
        for frames, mask, clip, clip_mask in zip(
            *(batch[key] for key in ("frames", "mask", "clip", "clip_mask")), strict=True
        )
    )


def test_short_segments_are_kept_and_long_ones_share_their_clip(corpora, tmp_path):
    table = {"play-000.npz": [Segment(2, 2), Segment(10, 18), Segment(35, 36)]}
    write_boundaries(tmp_path / "boundaries.jsonl", table | {"elsewhere.mp4": [Segment(0, 9)]})
    data = SegmentDataModule(
        corpora / "single", tmp_path / "boundaries.jsonl", max_length=8, clip_length=4
    )

    with pytest.warns(UserWarning, match="using the 1 recordings"):
        rows = rows_of(data)
    assert rows == [
        ([2], [2, 3]),
        ([10, 11, 12, 13], [10, 13, 16, 19]),
        ([14, 15, 16, 17, 18], [10, 13, 16, 19]),
        ([35, 36], [35, 36]),
    ]


def test_without_a_table_segments_have_a_fixed_length(corpora):
    with pytest.warns(UserWarning, match="cut every 16 steps"):
        rows = rows_of(SegmentDataModule(corpora / "single", max_length=16))

    assert [len(steps) for steps, _ in rows] == [16, 16, 5]


@given(first=st.integers(0, 9), steps=st.integers(1, 300), count=st.integers(2, 40))
def test_a_clip_runs_evenly_to_the_result_of_the_last_action(first, steps, count):
    clip = clip_steps(first, first + steps - 1, 1000, count)

    gaps = {after - before for before, after in pairwise(clip)}
    assert (clip[0], clip[-1], len(clip)) == (first, first + steps, min(count, steps + 1))
    assert 1 <= min(gaps) >= max(gaps) - 1


def test_batches_of_segments_have_little_padding(tmp_path):
    write_segments(tmp_path / "table.jsonl", [250] * 20)
    data = SegmentDataModule(write_corpus(tmp_path, [250] * 20), tmp_path / "table.jsonl")

    masks = torch.cat([batch["mask"].flatten() for batch in data.train_dataloader()])
    assert masks.float().mean() > 0.88


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ({"play-000.npz": [Segment(30, 37)]}, "ends at step 37.*has 37 steps"),
        ({"wood.mp4": [Segment(0, 3)]}, "like 'wood.mp4', and theirs like 'play-000.npz'"),
        ({}, "no segments"),
    ],
)
def test_a_table_of_other_recordings_is_refused(corpora, tmp_path, table, message):
    write_boundaries(tmp_path / "other.jsonl", table)
    data = datamodule(corpora, "segments", "single")
    before = rows_of(data)

    with pytest.raises(InputError, match=message):
        data.use_table(tmp_path / "other.jsonl")
    assert rows_of(data) == before
