import json

import numpy as np
import pytest
import zarr
from hypothesis import given
from hypothesis import strategies as st

from craftzoo.recordings.datasets.chunks import ChunkedRows
from craftzoo.recordings.video.writing import write_video
from tests.recordings.datasets import made
from tests.recordings.datasets.made import failures, opened, replay_buffer, shown

ROWS = np.arange(sum(made.LENGTHS))


@pytest.mark.parametrize(("name", "zarr_format"), [("a.zarr", 2), ("b", 3), ("c.zarr.zip", 2)])
def test_the_arrays_are_cut_at_the_episodes_ends(tmp_path, name, zarr_format):
    extra = {"reward": ROWS / 10, "timestamp": 1e9 + ROWS / 8, "task": np.array(["push"] * 20, "T")}
    replay_buffer(tmp_path / name, zarr_format, **extra)

    for episode, rows in zip(opened(tmp_path), made.rows_of(), strict=True):
        assert shown(episode) == rows.tolist()
        np.testing.assert_array_equal(episode.actions["action.0"], rows)
        assert episode.state_names == ("observation.0", "observation.1")
        np.testing.assert_array_equal(episode.state, made.pairs(rows) + 0.5)
        np.testing.assert_allclose(episode.rewards, rows / 10, rtol=1e-6)
        assert (episode.fps, episode.instructions) == (8, ((0, len(rows) - 1, "push"),))


def test_pictures_may_have_their_channels_first_and_run_to_one(tmp_path):
    pixels = made.pictures(ROWS)
    replay_buffer(tmp_path / "a.zarr", img=pixels.transpose(0, 3, 1, 2) / 255, state=None)

    episode = opened(tmp_path)[1]

    np.testing.assert_array_equal(episode.frames[:], pixels[6:15])
    assert episode.state_names == tuple(f"keypoint.{n}" for n in range(18))


def test_a_real_robots_videos_are_placed_by_time(tmp_path):
    replay_buffer(tmp_path / "replay_buffer.zarr", img=None, timestamp=1e9 + ROWS / 10)
    for number in (0, 1):
        (tmp_path / f"videos/{number}").mkdir(parents=True)
        write_video(tmp_path / f"videos/{number}/0.mp4", made.pictures(range(30)), 30)

    first, second, third = failures(tmp_path)

    assert first is second is None
    assert "videos/2/0.mp4: it is missing" in third
    assert shown(made.find_sources(tmp_path)[1].open()) == list(range(0, 27, 3))


def test_bad_episodes_fail_alone(tmp_path):
    action = made.pairs(ROWS)
    action[2, 0] = np.nan
    replay_buffer(tmp_path / "a.zarr", action=action, state=made.pairs(ROWS[:-1]))

    first, second, third = failures(tmp_path)

    assert "episode 0: the recording has the value nan in the action action.0 at step 2" in first
    assert second is None
    assert "it ends at row 20, and data/state has 19 rows" in third


@pytest.mark.parametrize(
    ("codec", "message"), [("pickle", "never unpickles"), ("unheard_of", "unheard_of")]
)
def test_a_codec_that_cannot_be_used_is_named(tmp_path, codec, message):
    described = replay_buffer(tmp_path / "a.zarr") / "data/action/.zarray"
    as_text = {"dtype": "|O", "filters": [{"id": "vlen-utf8"}], "fill_value": None}
    changed = json.loads(described.read_text()) | as_text | {"compressor": {"id": codec}}
    described.write_text(json.dumps(changed))

    (found,) = failures(tmp_path)

    assert message in found


def test_a_chunk_of_many_episodes_is_unpacked_once(tmp_path, monkeypatch):
    replay_buffer(tmp_path / "a.zarr", lengths=[5] * 40, chunk=100, img=None)
    reads, read = [], zarr.Array.__getitem__
    monkeypatch.setattr(
        zarr.Array, "__getitem__", lambda a, at: reads.append(a.name) or read(a, at)
    )

    assert len(opened(tmp_path)) == 40
    assert reads.count("/data/action") == 2


class Chunked(np.ndarray):
    name = "rows"


@given(st.integers(1, 40), st.lists(st.tuples(st.integers(0, 29), st.integers(1, 30))))
def test_rows_are_those_of_a_slice_in_any_order(size, ranges):
    array = np.arange(60).reshape(30, 2).view(Chunked)
    array.chunks = (size, 2)
    rows = ChunkedRows(array)

    for start, count in ranges:
        stop = min(start + count, 30)
        np.testing.assert_array_equal(rows.between(start, stop), array[start:stop])
