import gzip
import io
import tarfile

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from craftzoo.corpus.inputs import find_sources
from craftzoo.pipelines.pack import pack
from tests.recordings.datasets import made
from tests.recordings.datasets.made import failures, opened, shard, shown

ROWS = np.arange(3)


@pytest.fixture(scope="module")
def written(tmp_path_factory):
    return made.samples(tmp_path_factory.mktemp("videos"))


@pytest.fixture
def samples(written):
    return [dict(sample) for sample in written]


@pytest.fixture(scope="module")
def video(tmp_path_factory):
    return made.video_bytes(tmp_path_factory.mktemp("video"), ROWS)


def parquet(columns):
    pq.write_table(pa.table(columns), content := io.BytesIO())
    return content.getvalue()


def test_each_sample_is_an_episode_also_in_a_folder_called_shards(tmp_path, samples):
    (tmp_path / "shards").mkdir()
    shard(tmp_path / "shards/train-0.tar", [*samples[:2], {"__key__": "README", "md": b"Hello"}])
    shard(tmp_path / "shards/train-1.tar", samples[2:])

    for number, (episode, rows) in enumerate(zip(opened(tmp_path), made.rows_of(), strict=True)):
        assert (episode.name, episode.fps) == (f"run{number}", 10)
        assert shown(episode) == rows.tolist()
        np.testing.assert_array_equal(episode.actions["action.1"], -rows)
        assert episode.state_names == ("observation.0", "observation.1")
        np.testing.assert_allclose(episode.rewards, rows / 10, rtol=1e-6)
        assert episode.instructions == ((0, len(rows) - 1, "Open the drawer."),)


@pytest.mark.parametrize(
    ("members", "heads"),
    [
        ({"npy": made.pairs(ROWS)}, ("action.0", "action.1")),
        ({"npz": {"actions": made.pairs(ROWS), "flow": np.zeros(9)}}, ("action.0", "action.1")),
        ({"json": {"actions": [0.0, 1.0, 2.0], "tags": ["a"]}}, ("action.0",)),
        ({"actions.json": [{"steer": n + 0.0} for n in range(3)]}, ("steer",)),
        ({"csv": b"time,steer,brake\n0,0.0,1\n1,1,0\n2,2,0\n"}, ("steer", "brake")),
        ({"csv": b"speed,action_x\n5,0\n6,1\n7,2\n"}, ("action_x",)),
        ({"actions.csv": b"0,5\n1,5\n2,5\n"}, ("action.0", "action.1")),
        ({"jsonl": b'{"move": 0}\n{"move": 1}\n{"move": 2}\n'}, ("move",)),
        ({"parquet": parquet({"action": made.pairs(ROWS).tolist()})}, ("action.0", "action.1")),
    ],
)
def test_actions_may_be_an_array_or_a_table(tmp_path, video, members, heads):
    (episode,) = opened(shard(tmp_path / "0.tar", [{"__key__": "./a/b", "mp4": video, **members}]))

    assert (episode.name, episode.action_space.names) == ("a/b", heads)
    np.testing.assert_array_equal(episode.actions[heads[0]], ROWS)


def test_a_last_observation_is_dropped_and_a_samples_rate_is_used(tmp_path, video):
    sample = {"mp4": video, "actions.npy": ROWS[:2], "obs.npy": ROWS, "json": {"fps": 4}}

    (episode,) = opened(shard(tmp_path / "0.tar", [{"__key__": "a", **sample}]))

    assert shown(episode) == episode.state.ravel().tolist() == [0, 1]
    assert episode.times.tolist() == [0, 0.25, 0.5]


def test_the_tars_of_a_folder_share_their_choices_and_are_named_apart(tmp_path, video):
    for name, actions in {"train": ROWS * 3, "val": ROWS}.items():
        shard(tmp_path / f"{name}.tar", [{"__key__": "0", "mp4": video, "actions.npy": actions}])

    assert [source.name for source in find_sources(tmp_path)] == ["train.tar/0", "val.tar/0"]
    assert dict(opened(tmp_path / "val.tar")[0].action_space.heads) == {"action.0": 7}


def test_a_camera_is_named_by_its_extension(tmp_path, video):
    wrist = made.video_bytes(tmp_path, ROWS, camera=1)
    shard(tmp_path / "0.tar", [{"__key__": "a", "wrist.mp4": wrist, "zed.mp4": video, "npy": ROWS}])

    assert shown(opened(tmp_path)[0]) == [0, 1, 2]
    assert shown(opened(tmp_path, "wrist")[0]) == [255, 254, 253]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"mp4": None}, "its video (video) is missing"),
        ({"mp4": b"not a video"}, "run0.mp4: "),
        ({"actions.npy": None}, "it lacks actions"),
        ({"actions.npy": np.zeros((6, 3))}, "has 3 columns, and the dataset's has 2"),
        ({"actions.npy": np.zeros((4, 2))}, "actions has 4, state has 6"),
        ({"actions.npy": np.full((6, 2), np.nan)}, "the value nan"),
        ({"actions.npy": np.array([None] * 6)}, "allow_pickle=False"),
        ({"actions.npy": None, "actions.pyd": np.zeros((6, 2))}, "never unpickles"),
    ],
)
def test_a_bad_sample_fails_alone(tmp_path, samples, change, message):
    samples[0] = {key: value for key, value in (samples[0] | change).items() if value is not None}

    first, *rest = failures(shard(tmp_path / "0.tar", samples))

    assert first.startswith(str(tmp_path / "0.tar"))
    assert message in first
    assert rest == [None, None]


@pytest.mark.parametrize("into_member", [0, 600])
def test_a_tar_that_breaks_off_keeps_its_whole_samples(tmp_path, samples, into_member):
    path = shard(tmp_path / "shard.tar", samples)
    with tarfile.open(path) as tar:
        end = tar.getmember("run2.actions.npy").offset + into_member
    path.write_bytes(path.read_bytes()[:end])

    first, second, *_, broken = failures(tmp_path)

    assert first is second is None
    assert broken.startswith(f"{path}: it cannot be read")


def test_a_compressed_tar_is_refused_and_other_archives_are_passed_over(tmp_path, samples):
    plain = shard(tmp_path / "notes.tar", samples)
    (tmp_path / "0.tar.gz").write_bytes(gzip.compress(plain.read_bytes()))
    shard(plain, [{"__key__": "a", "txt": "one", "json": {}}])

    (message,) = failures(tmp_path)

    assert "Decompress it" in message


def test_craftzoos_own_shards_are_not_taken_for_these(tmp_path, samples):
    shard(tmp_path / "0.tar", samples)
    pack(tmp_path / "0.tar", tmp_path / "packed", encoding="compact", workers=1)

    assert {source.location for source in find_sources(tmp_path)} == {str(tmp_path / "0.tar")}
    assert shown(opened(tmp_path / "packed")[1]) == list(range(6, 15))
    assert "Give their folder" in failures(next(tmp_path.glob("packed/shards/*.tar")))[0]
