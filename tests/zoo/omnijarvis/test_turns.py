from collections import Counter
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import craftzoo
from craftzoo.datamodules import Shards, TurnDataModule
from craftzoo.pipelines.record import record
from craftzoo.segmentation.table import read_table
from craftzoo.segmentation.words.captions import plain_words
from craftzoo.segmentation.words.narration import Narrator, final_goal
from craftzoo.zoo.omnijarvis import OmniJARVIS
from tests.zoo.omnijarvis import tiny


def served(data, *, turns=3, rank=0, ranks=1, training=False, text=None):
    """A loader over all the recordings."""
    model = OmniJARVIS(turns=turns, horizon=4, text=text)
    model.attach(tiny.groot())
    module = TurnDataModule(data, data / "truth.jsonl", batch_size=4, val_fraction=1 - training)
    module.trainer = SimpleNamespace(
        lightning_module=model,
        global_rank=rank,
        world_size=ranks,
        training=False,
        state=SimpleNamespace(fn=None),
        strategy=SimpleNamespace(root_device=model.device),
    )
    module.setup("fit")
    return module.train_dataloader() if training else module.test_dataloader()


def places(batches):
    counted = (b for b in batches if b["counted"].all())
    return [
        p for b in counted for p in zip(b["recording"].tolist(), b["step"].tolist(), strict=True)
    ]


def test_a_recording_with_a_goal_stops_on_the_frame_that_shows_it(data):
    shards = Shards(data)
    episodes = [shards.read(name) for name in shards.names]

    ends = [final_goal(episode.events) for episode in episodes if len(episode) <= 40]

    assert [step + 1 for step, _ in ends] == [len(e) for e in episodes if len(e) <= 40]
    assert {goal for _, goal in ends} == set(tiny.GOALS)


def test_an_unknown_goal_is_refused(tmp_path):
    with pytest.raises(craftzoo.InputError, match="Unknown skill 'fly'"):
        record("crafter", tmp_path, episodes=1, goals=["fly"])


def test_the_goal_is_the_last_novelty_and_not_the_last_event():
    assert final_goal({9: ("wood",), 2: ("wood",), 5: ("table", "wood")}) == (5, "table")
    assert final_goal({}) is None


def test_the_memory_names_each_event_once_and_drops_the_oldest():
    narrator = Narrator(memory="did {event}", memory_length=2)

    assert narrator.memory(["a_b", "c", "a_b", "d"]) == "did c, did d"
    assert Narrator(memory_length=0).memory(["c"]) == ""


@pytest.mark.parametrize(
    "text",
    [{"thought": "{what}"}, {"instructions": ["x"]}, {"instructions": {"x": 1}}, {"colour": 1}],
)
def test_bad_templates_are_refused(text):
    with pytest.raises(craftzoo.InputError):
        OmniJARVIS(text=text)


def test_texts_and_frames_are_those_of_each_turn(data):
    shards, table = Shards(data), read_table(data / "truth.jsonl")
    remembered = 0
    for batch in served(data, turns=2):
        firsts = (batch["turns"].cumsum(0) - batch["turns"]).tolist()
        for turn, (recording, step) in enumerate(places([batch])):
            episode = shards.read(shards.names[recording])
            log = [
                (at, plain_words(e)) for at in sorted(episode.events) for e in episode.events[at]
            ]
            span = next(s for s in table[episode.name] if s.first <= step <= s.last)
            ends = [span.first, min(span.last + 1, len(episode) - 1)]

            clip = batch["clip"][turn][batch["clip_mask"][turn]]
            np.testing.assert_array_equal(clip[[0, -1]], episode.frames.stack(ends))
            np.testing.assert_array_equal(batch["frames"][turn], episode.frames.stack([step])[0])
            assert batch["thoughts"][turn] == next(words for at, words in log if at > step)
            if turn in firsts:
                row, past = firsts.index(turn), {words for at, words in log if at <= step}
                assert set(filter(None, batch["memories"][row].split(", "))) == past
                assert batch["instructions"][row] == plain_words(final_goal(episode.events)[1])
                remembered += bool(past)
    assert remembered


@given(st.integers(1, 5), st.sampled_from([1, 2, 7]), st.booleans())
@settings(max_examples=6, deadline=None, derandomize=True)
def test_ranks_share_out_each_turn_once(data, turns, ranks, training):
    loaders = [
        served(data, turns=turns, rank=rank, ranks=ranks, training=training)
        for rank in range(ranks)
    ]

    found = Counter(place for loader in loaders for place in places(loader))

    assert found == Counter(set(places(served(data))))
    assert len({len(loader) for loader in loaders}) == 1


def test_epochs_differ_in_their_rows_and_wordings(data):
    loader = served(
        data, training=True, text={"instructions": {"templates": ["{event}", "{verb}"]}}
    )

    def rows():
        return {
            (*places([batch])[first], text)
            for batch in loader
            for first, text in zip(
                batch["turns"].cumsum(0) - batch["turns"], batch["instructions"], strict=True
            )
        }

    epochs = [rows() for _ in range(4)]

    assert len({len(epoch) for epoch in epochs}) == 1
    assert len({row[:2] for epoch in epochs for row in epoch}) > len(epochs[0])
    assert {"make", "make wood pickaxe"} <= {row[2] for epoch in epochs for row in epoch}
