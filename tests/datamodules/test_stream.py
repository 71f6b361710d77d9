import pickle
import random
import subprocess
from dataclasses import replace

import pytest
import webdataset

from craftzoo.corpus.packing import write_shards
from craftzoo.datamodules import Shards
from craftzoo.errors import InputError
from tests.datamodules.corpus import LENGTHS, episode, source, steps_in, write_corpus
from tests.datamodules.shard_server import serving

EVERY_STEP = [(number, step) for number, length in enumerate(LENGTHS) for step in range(length)]


@pytest.fixture
def shards(corpora):
    return Shards(corpora / "uneven")


def test_an_extended_stream_serves_each_step_once_with_its_action(shards):
    stream = shards.stream(window=16).shuffle(5).map(lambda sample: sample | {"one": 1}).batched(3)

    batches = list(stream)

    assert isinstance(stream, webdataset.WebDataset)
    assert batches[0]["frames"].shape == (3, 16, 6, 8, 3)
    assert batches[0]["one"].tolist() == [1, 1, 1]
    assert sorted(step for batch in batches for step in steps_in(batch)) == EVERY_STEP
    for batch in batches:
        wanted = [(number + 3 * step) % 17 for number, step in steps_in(batch)]
        assert batch["actions.action"][batch["mask"]].tolist() == wanted
        assert batch["first"].tolist() == batch["frames"][:, 0, 0, 0, 1].tolist()


def test_ranks_and_workers_divide_the_recordings(shards, monkeypatch):
    stream, seen = pickle.loads(pickle.dumps(shards.stream(shuffle=True))), []
    monkeypatch.setenv("WORLD_SIZE", "3")
    for rank in "012":
        monkeypatch.setenv("RANK", rank)
        for sample in webdataset.WebLoader(stream, batch_size=None, num_workers=2):
            seen += steps_in(sample)

    assert sorted(seen) == EVERY_STEP


def test_each_shuffled_pass_has_a_new_order_that_a_seed_repeats(shards):
    stream = shards.stream(window=200, shuffle=True).to_tuple("name")
    random.seed(0)
    first, second = list(stream), list(stream)
    random.seed(0)

    assert list(stream) == first != second


def test_chosen_videos_without_actions_stream_at_a_chosen_size(tmp_path):
    def plain(number, length):
        return replace(episode(number, length), actions={}, action_space=None)

    write_shards([source(0, 5, plain), source(1, 5)], tmp_path, workers=1)

    [sample] = Shards(tmp_path).stream(["play-000.npz"], window=7, size=(3, 4))

    assert sample.keys() == {"__key__", "name", "first", "frames", "mask"}
    assert sample["frames"].shape == (7, 3, 4, 3)


def test_no_folder_or_url_starts_a_process(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(
        subprocess.Popen, "__init__", lambda *_, **__: pytest.fail("It started one.")
    )
    folder = write_corpus("pipe:true {a,b}", [9])

    with serving(tmp_path / folder) as server:
        for root in (folder, server.protected("SECRET", "sig=SECRET")):
            [sample] = Shards(root).stream()
            assert len(steps_in(sample)) == 9
            assert "SECRET" not in repr(sample)


def test_a_damaged_shard_is_named(tmp_path):
    [shard] = write_corpus(tmp_path, [100]).glob("**/*.tar")
    data = bytearray(shard.read_bytes())
    data[Shards(tmp_path).entries["play-000.npz"].index[0] - 1500] ^= 1
    shard.write_bytes(data)

    with pytest.raises(InputError, match=f"{shard.name}.*damaged"):
        list(Shards(tmp_path).stream())


@pytest.mark.parametrize(
    ("options", "message"),
    [({"names": []}, "no recording to"), ({"names": ["a"]}, "named 'a'"), ({"window": 0}, "is 0")],
)
def test_bad_settings_are_refused_at_once(shards, options, message):
    with pytest.raises(InputError, match=message):
        shards.stream(**options)
