import json
import pickle
import re
import shutil
from dataclasses import replace

import numpy as np
import pytest
import zstandard
from hypothesis import given, settings
from hypothesis import strategies as st

import craftzoo
from craftzoo.corpus.inputs import find_sources
from craftzoo.corpus.packing import write_shards
from craftzoo.datamodules import Shards
from craftzoo.errors import InputError
from craftzoo.io.files import digest
from craftzoo.pipelines.pack import pack
from tests.datamodules.corpus import episode, source, write_corpus
from tests.paths import ROOT, STORED
from tests.synthetic import number_of, write_recording

ENCODINGS = ["exact", "compact"]
VERSION_1 = STORED / "shards_v1"


@pytest.fixture(scope="module")
def packed(tmp_path_factory):
    """A contractor recording with dots in its name, and its shards in each encoding."""
    folder = tmp_path_factory.mktemp("packed")
    video = write_recording(folder / "in/v1.2 é.mp4", 150, events={9: "mine_block:dirt"}, lines=151)
    for encoding in ENCODINGS:
        pack(video, folder / encoding, encoding=encoding)
    return folder


def original(packed):
    return craftzoo.read(packed / "in/v1.2 é.mp4")


def assert_same_steps(one, other):
    for name in ("name", "fps", "action_space", "events"):
        assert getattr(one, name) == getattr(other, name)
    assert one.warnings == tuple(re.sub(r"^/.*/", "", warning) for warning in other.warnings)
    for name in ("camera", "idle", "gui", "rewards"):
        np.testing.assert_array_equal(getattr(one, name), getattr(other, name), strict=True)
    assert one.actions.keys() == other.actions.keys()
    for head in one.actions:
        np.testing.assert_array_equal(one.actions[head], other.actions[head], strict=True)


@pytest.mark.parametrize("encoding", ENCODINGS)
def test_shards_are_sources_that_keep_all_of_an_episode(packed, encoding):
    [found] = find_sources(packed / encoding)
    stored, wanted = pickle.loads(pickle.dumps(found)).open(), original(packed)

    assert found.name == wanted.name
    assert wanted.events
    assert wanted.warnings
    assert_same_steps(stored, wanted)
    error = np.abs(stored.frames[:].astype(int) - wanted.frames[:]).mean()
    assert error == 0 if encoding == "exact" else 0 < error < 4


@pytest.mark.parametrize("encoding", ENCODINGS)
@settings(max_examples=15)
@given(steps=st.lists(st.integers(0, 149), max_size=6))
def test_any_steps_can_be_read(packed, encoding, steps):
    frames = find_sources(packed / encoding)[0].open().frames

    assert [number_of(frame) for frame in frames.stack(steps)] == steps


@pytest.mark.parametrize(("size", "read_at"), [((21, 33), (21, 33)), ("native", (32, 32))])
def test_exact_shards_give_the_frames_of_the_files(packed, tmp_path, size, read_at):
    pack(packed / "in", tmp_path, size=size)

    frames = find_sources(tmp_path)[0].open().frames.stack(range(150), read_at)
    np.testing.assert_array_equal(frames, original(packed).frames.stack(range(150), read_at))


def test_a_real_recording_packs_at_the_size_that_vpt_takes(samples, tmp_path):
    wood = samples / "recordings/wood.mp4"
    pack(wood, tmp_path)

    stored, wanted = Shards(tmp_path).read("wood.mp4"), craftzoo.read(wood)
    assert_same_steps(stored, wanted)
    steps = range(len(wanted))
    np.testing.assert_array_equal(stored.frames[:], wanted.frames.stack(steps, (128, 128)))


@pytest.mark.parametrize("encoding", ENCODINGS)
def test_the_loop_in_the_docs_reads_shards(packed, encoding, tmp_path, monkeypatch, capsys):
    page = (ROOT / "docs/shards.md").read_text()
    ours, plain, *_ = re.findall(r"```python\n(.*?)```", page, re.DOTALL)
    shutil.copytree(packed / encoding, tmp_path / "data/minecraft")
    monkeypatch.chdir(tmp_path)

    names = {}
    exec(ours + plain, names)

    assert capsys.readouterr().out.splitlines() == [
        "v1.2 é.mp4 0 (128, 48, 64, 3) ['buttons', 'camera']",
        "v1.2 é.mp4 128 (22, 48, 64, 3) ['buttons', 'camera']",
    ]
    np.testing.assert_array_equal(names["frames"], names["episode"].frames[128:])
    assert names["steps"]["actions"]["camera"] == names["episode"].actions["camera"][128:].tolist()


def test_shards_of_version_1_still_open():
    shards = Shards(VERSION_1)
    shards.check()
    exact, compact = map(shards.read, shards.names)

    assert_same_steps(exact, episode(0, 20))
    assert exact.frames[:][:, 0, 0, 1].tolist() == list(range(20))
    assert_same_steps(compact, full_episode(1, 35))
    assert np.abs(compact.frames[:][..., 1].mean(axis=(1, 2)) - np.arange(35)).mean() < 1.5


def test_a_recording_is_packed_to_the_same_bytes_as_in_version_1(tmp_path):
    stored = Shards(VERSION_1).entries["play-000.npz"]

    write_shards([source(0, 20)], tmp_path)

    assert Shards(tmp_path).entries["play-000.npz"] == stored
    assert (tmp_path / stored.shard).read_bytes() == (VERSION_1 / stored.shard).read_bytes()


def full_episode(number, length):
    steps = np.arange(length)
    return replace(
        episode(number, length),
        camera=np.stack([steps / 3, -steps / 7], axis=1),
        gui=steps > 30,
        rewards=(steps / 10).astype(np.float32),
        events={33: ("collect_wood", "wake_up")},
        warnings=("odd",),
    )


def test_a_shard_that_is_cut_anywhere_or_missing_is_named(tmp_path):
    [shard] = write_corpus(tmp_path, [200]).glob("**/*.tar")
    whole, opened = shard.read_bytes(), Shards(tmp_path).read("play-000.npz")

    for length in (len(whole) - 1, *range(0, len(whole), 1536), 1024):
        shard.write_bytes(whole[:length])
        with pytest.raises(InputError, match=f"{shard.name}.*truncated"):
            Shards(tmp_path).check()
    with pytest.raises(InputError, match=f"{shard.name}.*truncated"):
        opened.frames[:]
    shard.unlink()
    with pytest.raises(InputError, match=f"{shard.name}.*missing"):
        find_sources(tmp_path)[0].open()


@pytest.mark.parametrize("before_index", [-5, 1500])
def test_a_changed_byte_is_noticed(tmp_path, before_index):
    [shard] = write_corpus(tmp_path, [100]).glob("**/*.tar")
    data = bytearray(shard.read_bytes())
    data[Shards(tmp_path).entries["play-000.npz"].index[0] - before_index] ^= 1
    shard.write_bytes(data)

    with pytest.raises(InputError, match=f"{shard.name}.*damaged"):
        Shards(tmp_path).read("play-000.npz").frames[:]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"shard": "../other.tar"}, "inside this folder"),
        ({"shard": "/other.tar"}, "inside this folder"),
        ({"shard": "pipe:true a.tar"}, "inside this folder"),
        ({"shard": "memory://a.tar"}, "inside this folder"),
        ({"steps": "3"}, "impossible value"),
        ({"steps": 10**9}, "steps is 1,000,000,000, and the limit"),
        ({"steps": 10**6}, "does not fit its shard's size"),
        ({"size": [10**5, 10**5]}, "pixels in a frame"),
        ({"bytes": 10**12}, "does not fit its shard's size"),
        ({"index": [1, 10**12]}, "size of the index"),
        ({"action_space": "minecraft"}, "describes it wrongly"),
        ({"game": 0}, "not a manifest"),
        ({"steps": 2}, "describes it wrongly"),
        ({"encoding": "av1"}, "Upgrade craftzoo"),
        ({"format": 4}, "Upgrade craftzoo"),
    ],
)
def test_a_wrong_manifest_is_refused(tmp_path, change, message):
    path = write_corpus(tmp_path, [3]) / "manifest.json"
    manifest = json.loads(path.read_text())
    (manifest if "format" in change else manifest["recordings"][0]).update(change)
    path.write_text(json.dumps(manifest))

    with pytest.raises(InputError, match=message):
        find_sources(tmp_path)[0].open()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"declared": 2**40}, "size of its index is 1,099,511,627,776"),
        ({"block": 10**9}, "not those of its steps"),
        ({"blocks": []}, "not those of its steps"),
        ({"blocks": [[512, 2**40, 0]]}, "do not follow one another"),
        ({"actions": {"action": [0, 99, 0]}}, "outside 0 to 16"),
        ({"actions": {"action": [0]}}, "3 frames and 1 steps"),
        ({"events": [[-1, ["a"]]]}, "at step -1"),
        ({"fps": 0}, "0 frames a second"),
        ({"actions": None}, "damaged"),
    ],
)
def test_a_wrong_index_is_refused_even_with_the_right_digest(tmp_path, change, message):
    path = write_corpus(tmp_path, [3]) / "manifest.json"
    manifest = json.loads(path.read_text())
    (entry,) = manifest["recordings"]
    data, (offset, length) = (tmp_path / entry["shard"]).read_bytes(), entry["index"]
    row = json.loads(zstandard.decompress(data[offset : offset + length]))
    index = zstandard.compress(json.dumps(row | change).encode())
    if "declared" in change:  # Zstandard's mark, and a header with 8 bytes for the size
        index = index[:4] + b"\xc0\x00" + change["declared"].to_bytes(8, "little")
    (tmp_path / entry["shard"]).write_bytes(data[:offset] + index)
    entry.update(index=[offset, len(index)], bytes=offset + len(index), digest=digest(index))
    path.write_text(json.dumps(manifest))

    with pytest.raises(InputError, match=message):
        Shards(tmp_path).read(entry["name"])


def test_shards_without_a_manifest_are_called_unfinished(tmp_path):
    (write_corpus(tmp_path, [3]) / "manifest.json").unlink()

    with pytest.raises(InputError, match="not finished shards"):
        find_sources(tmp_path)


def test_a_folder_can_have_any_name(tmp_path):
    folder = write_corpus(tmp_path / "a#b?[c]::d* e", [3])

    assert len(find_sources([folder, str(folder) + "/"])[0].open().frames[:]) == 3


def test_one_name_in_two_inputs_is_refused(packed):
    with pytest.raises(InputError, match="both hold a recording named"):
        find_sources([packed / "in", packed / "exact"])


def test_a_recording_whose_parts_differ_in_length_is_not_packed(tmp_path):
    def uneven(number, length):
        return replace(episode(number, length), idle=np.zeros(2, bool))

    with pytest.raises(InputError, match="5 frames and 2 steps of idle"):
        write_shards([source(0, 5, uneven)], tmp_path)
