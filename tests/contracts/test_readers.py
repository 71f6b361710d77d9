from dataclasses import replace
from functools import partial
from pathlib import Path
from uuid import uuid4

import numpy as np
import pytest

import craftzoo
from craftzoo import InputError
from craftzoo.corpus.inputs import find_sources
from craftzoo.datamodules import Shards
from craftzoo.io.files import fingerprint, stamp
from craftzoo.pipelines.pack import pack
from craftzoo.plugins import import_class
from craftzoo.recordings.episode import Episode, Source
from craftzoo.recordings.frames import ArrayFrames
from craftzoo.recordings.readers import READERS, FileReader, RecordingReader
from craftzoo.testing import check_reader
from tests.recordings.datasets.made import EXAMPLES
from tests.recordings.game import toy
from tests.synthetic import numbered_frames, write_recording

FRAMES = np.stack(list(numbered_frames(12)))


class Arrays(FileReader):
    """A recording in each `.npy` file."""

    suffixes = (".npy",)

    def read(self, path):
        return Episode(path.name, ArrayFrames(np.load(path), fingerprint(path)), 10)


class Dataset(RecordingReader):
    """A folder with all frames in `frames.bin`, and the length of each episode in `lengths.txt`."""

    def recognises(self, path):
        return Path(path, "lengths.txt").is_file()

    def sources(self, path):
        file, first = Path(path, "frames.bin"), 0
        if not file.exists():
            raise InputError(f"{path}: it has no frames.bin.")
        for number, length in enumerate(map(int, Path(path, "lengths.txt").read_text().split())):
            name, steps = f"episode_{number}", slice(first, first := first + length)
            yield Source(
                name, str(file), stamp(file), length, partial(self.open, file, name, steps)
            )

    def open(self, file, name, steps):
        frames = np.fromfile(file, np.uint8).reshape(FRAMES.shape)[steps]
        return Episode(name, ArrayFrames(frames, fingerprint(file) + name), 10)


def write_dataset(folder):
    (folder / "videos").mkdir(parents=True)
    (folder / "videos/preview.mp4").touch()
    (folder / "lengths.txt").write_text("5 7")
    FRAMES.tofile(folder / "frames.bin")
    return folder


@pytest.fixture
def plugged_in(tmp_path_factory, monkeypatch):
    """The two readers above, as an installed package would add them."""
    site = tmp_path_factory.mktemp("site")
    (package := site / "mine-1.dist-info").mkdir()
    (package / "METADATA").write_text("Name: mine\nVersion: 1\n")
    (package / "entry_points.txt").write_text(
        f"[craftzoo.readers]\narrays = {__name__}:Arrays\ndataset = {__name__}:Dataset\n"
    )
    monkeypatch.syspath_prepend(site)


def crafter(folder):
    np.savez(folder / "a.npz", image=FRAMES, action=np.arange(12))
    return [folder / "a.npz"]


def video(folder):
    toy.write_run(folder / "plain.mp4", 12)
    (game := folder / "game").mkdir()
    (game / "game.yaml").write_text(toy.GAME)
    toy.write_run(game / "run.mp4", 12)
    return [folder / "plain.mp4", game / "run.mp4", write_recording(folder / "logged.mp4", 12)]


def shards(folder):
    pack(crafter(folder), folder / "shards", workers=1)
    return [folder / "shards"]


def table(folder):
    (folder / "game.yaml").write_text("{fps: 30, state: [x, y]}")
    (folder / "walk.csv").write_text("x,y\n0,1\n2,3\n")
    return [folder / "walk.csv"]


@pytest.mark.parametrize("name", READERS)
def test_a_built_in_reader_keeps_the_contract(tmp_path, name):
    examples = {"crafter": crafter, "video": video, "table": table, "shards": shards, **EXAMPLES}
    for path in examples[name](tmp_path):
        check_reader(import_class(READERS[name], RecordingReader)(), path)


def test_readers_of_ones_own_keep_the_contract(tmp_path):
    np.save(tmp_path / "a.npy", FRAMES)

    check_reader(Arrays(), tmp_path / "a.npy")
    check_reader(Dataset(), write_dataset(tmp_path / "set"))


def with_rewards(source):
    return replace(source.open(), rewards=np.zeros(1))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda source: {"name": "same"}, "a name of its own"),
        (lambda source: {"name": f"../{source.name}"}, "a relative path"),
        (lambda source: {"stamp": uuid4().hex}, "stay the same"),
        (lambda source: {"open": lambda: source.open()}, "pickled"),
        (lambda source: {"open": partial(with_rewards, source)}, "1 steps of rewards"),
    ],
)
def test_a_broken_reader_is_told_what_is_wrong(tmp_path, change, message):
    class Broken(Dataset):
        def sources(self, path):
            return [replace(source, **change(source)) for source in Dataset().sources(path)]

    with pytest.raises(AssertionError, match=message):
        check_reader(Broken(), write_dataset(tmp_path))


def test_a_reader_may_not_recognise_everything(tmp_path):
    class Greedy(Dataset):
        def recognises(self, path):
            return True

    with pytest.raises(AssertionError, match="not in its format"):
        check_reader(Greedy(), write_dataset(tmp_path))


def test_a_dataset_gives_its_episodes_and_is_not_searched_for_videos(plugged_in, tmp_path):
    write_dataset(tmp_path / "set")
    np.save(tmp_path / "a.npy", FRAMES)

    found = {
        source.name: len(source.open()) for source in find_sources([tmp_path, tmp_path / "set"])
    }

    assert found == {"a.npy": 12, "episode_0": 5, "episode_1": 7}


def test_episodes_of_two_datasets_are_named_apart_and_packed(plugged_in, tmp_path):
    write_dataset(tmp_path / "in/monday")
    (~FRAMES).tofile(write_dataset(tmp_path / "in/tuesday") / "frames.bin")
    names = [f"{day}/episode_{number}" for day in ("monday", "tuesday") for number in (0, 1)]

    for _ in ("first", "again"):
        pack(tmp_path / "in", tmp_path / "out", workers=1)

        assert Shards(tmp_path / "out").names == names
        np.testing.assert_array_equal(
            Shards(tmp_path / "out").read(names[3]).frames[:], ~FRAMES[5:]
        )


def test_a_dataset_that_cannot_be_listed_fails_alone(plugged_in, tmp_path):
    (write_dataset(tmp_path / "set") / "frames.bin").unlink()
    crafter(tmp_path)

    good, bad = find_sources(tmp_path)

    assert len(good.open()) == 12
    with pytest.raises(InputError, match=r"set: it has no frames\.bin"):
        bad.open()


def test_read_takes_a_reader_and_one_name_of_several(tmp_path):
    write_dataset(tmp_path)

    assert len(craftzoo.read(tmp_path, name="episode_1", reader=Dataset)) == 7
    with pytest.raises(InputError, match=r"holds 2 recordings.*`name`.*episode_0, episode_1"):
        craftzoo.read(tmp_path, reader=f"{__name__}.Dataset")


def test_shards_are_read_when_named_and_skipped_in_a_search(tmp_path):
    (folder,) = shards(tmp_path)

    np.testing.assert_array_equal(craftzoo.read(folder).frames[:], FRAMES)
    assert [source.location for source in find_sources(tmp_path)] == [str(tmp_path / "a.npz")]
